"""Laying one picture exactly over another, from a rough placement or from the eight turns."""

from typing import NamedTuple

import cv2
import numpy as np

from comosearch.common.arrays import resized
from comosearch.matching.convolution import AREA, convolved

CORNERS = np.array([(-0.5, -0.5, 1), (0.5, -0.5, 1), (0.5, 0.5, 1), (-0.5, 0.5, 1)]).T
TURNS = [
    np.array([[a, b, 0], [c, d, 0], [0, 0, 1]], float)
    for a, b, c, d in (
        *((1, 0, 0, 1), (-1, 0, 0, 1), (-1, 0, 0, -1), (1, 0, 0, -1)),
        *((0, 1, 1, 0), (0, -1, 1, 0), (0, -1, -1, 0), (0, 1, -1, 0)),
    )
]
"""The placements of a whole frame. Number n sets a picture of EXIF orientation n + 1 upright."""

_TILE = 16
_LEAST_TEXTURE = 1.5


class Overlay(NamedTuple):
    """Two pictures at one scale, in the frame of the one that shows less."""

    pictures: tuple[np.ndarray, np.ndarray]
    """The first and the second, as RGB."""
    valid: np.ndarray
    """Where both have pixels."""
    placement: np.ndarray
    correlations: np.ndarray
    """Of the detail in each tile where both pictures have some."""
    misses: np.ndarray
    """How far, in pixels, each of those tiles is from lining up."""


def turned(pixels: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Apply one of `TURNS`."""
    if turn[0, 1]:
        pixels = cv2.transpose(pixels)
    across, down = turn[:2].sum(axis=1) < 0
    return cv2.flip(pixels, -1 if across and down else int(across)) if across or down else pixels


def nearest_turn(placement: np.ndarray, within: float) -> np.ndarray | None:
    """The turn that puts every corner within this share of a side of where `placement` does."""
    turn = placement.round()
    is_near = np.abs((placement - turn) @ CORNERS).max() <= within
    return turn + 0.0 if is_near and any((turn == each).all() for each in TURNS) else None


def shrunk(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """To a width and height, by halves for as long as that is exact, since halving is quick."""
    height, width = pixels.shape[:2]
    if width >= 2.5 * size[0] and height >= 2.5 * size[1] and not (width % 2 or height % 2):
        return shrunk(resized(pixels, (width // 2, height // 2)), size)
    is_larger = width > size[0] or height > size[1]
    return convolved(pixels, size, AREA) if is_larger else resized(pixels, size)


def best_turn(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The turn that makes one whole picture most like another. Among equals, the least."""
    one, other = (shrunk(rgb, (48, 48)).astype(np.float32) for rgb in (first, second))
    errors = np.array([np.abs(turned(one, turn) - other).mean() for turn in TURNS])
    errors += 0.05 * np.array([0, 2, 1, 2, 2, 1, 2, 1])
    # A picture of one colour looks the same every way, but still has a shape.
    shape = np.log(first.shape[1] / first.shape[0]), np.log(second.shape[1] / second.shape[0])
    errors += 0.3 * (np.abs(np.repeat([shape[0], -shape[0]], 4) - shape[1]) > 0.02)
    return TURNS[int(errors.argmin())]


def to_pixels(shape: tuple[int, ...]) -> np.ndarray:
    """From a placement's coordinates to those of a picture's pixels."""
    height, width = shape[:2]
    return np.array([[width, 0, (width - 1) / 2], [0, height, (height - 1) / 2], [0, 0, 1]])


def warped(pixels: np.ndarray, placement: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """What lies in `pixels` under a frame of this `shape`, which `placement` puts on them."""
    mapping = to_pixels(pixels.shape) @ placement @ np.linalg.inv(to_pixels(shape))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = shape[1], shape[0]
    return cv2.warpAffine(pixels, mapping[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def covered(placement: np.ndarray, shape: tuple[int, ...], margin: float = 0) -> np.ndarray:
    """The pixels of a frame that `placement` puts inside the other, by `margin` of its sides."""
    corners = to_pixels(shape) @ np.linalg.inv(placement) @ np.diag([1 - 2 * margin] * 2 + [1])
    points = ((corners @ CORNERS)[:2].T * 16).round().clip(-(2**24), 2**24).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(shape[:2], np.uint8), points, (1,), shift=4) > 0


def overlay(first: np.ndarray, second: np.ndarray, placement: np.ndarray, side: int) -> Overlay:
    """Refine a placement that is right to a few pixels in `side`, by Lucas and Kanade's method."""
    if abs(np.linalg.det(placement)) > 1:
        found = overlay(second, first, np.linalg.inv(placement), side)
        inverse = np.linalg.inv(found.placement)
        return found._replace(pictures=found.pictures[::-1], placement=inverse)
    inner, outer = _at_one_scale(first, second, placement, side)
    greys = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (inner, outer)]
    greys[1] = _with_tones_of(greys[0], greys[1], placement)
    halves = [shrunk(grey, (-(-grey.shape[1] // 2), -(-len(grey) // 2))) for grey in greys]
    for pair, rounds in ((halves, 3), (greys, 2)):
        own, other = map(_detail, pair)
        for _ in range(rounds):
            valid = covered(placement, own.shape, 2 / min(other.shape))
            tiles = _tiles(own, warped(other, placement, own.shape), valid)
            step = _affine_step(tiles, own.shape)
            placement = placement @ step
            if np.abs(to_pixels(own.shape) @ (step @ CORNERS - CORNERS)).max() < 0.06:
                break
    pictures = inner, warped(outer, placement, inner.shape)
    return Overlay(pictures, valid, placement, tiles.correlations, tiles.misses)


def _at_one_scale(
    inner: np.ndarray, outer: np.ndarray, placement: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    linear = (to_pixels(outer.shape) @ placement)[:2, :2]
    # The inner frame's sides, in the pixels of whichever picture has fewer along each.
    size = np.minimum(np.linalg.norm(linear, axis=0), inner.shape[1::-1])
    size = (size * min(1, side / np.sqrt(size.prod()))).round().clip(1)
    spare = np.linalg.norm(linear / size, axis=1).clip(1)
    outer_size = (outer.shape[1::-1] / spare).round().clip(1)
    return tuple(  # type: ignore[return-value]
        shrunk(rgb, (int(width), int(height)))
        for rgb, (width, height) in ((inner, size), (outer, outer_size))
    )


def _with_tones_of(inner: np.ndarray, outer: np.ndarray, placement: np.ndarray) -> np.ndarray:
    """Match the histograms where they overlap, since a change of tone seems to move edges."""
    shared = covered(placement, inner.shape)[::2, ::2]
    own, other = (
        np.bincount(grey[::2, ::2][shared], minlength=256)
        for grey in (inner, warped(outer, placement, inner.shape))
    )
    curve = np.interp(other.cumsum() - other / 2, own.cumsum() - own / 2, np.arange(256.0))
    levels = np.flatnonzero(other)
    if len(levels) < 16:
        return outer
    # A caption adds to one histogram only, which must not make the curve steep.
    smooth = np.polynomial.Polynomial.fit(levels, curve[levels], 5, w=np.sqrt(other[levels]))
    return cv2.LUT(
        outer, smooth(np.arange(256).clip(levels[0], levels[-1])).clip(0, 255).astype(np.uint8)
    )


def _detail(grey: np.ndarray) -> np.ndarray:
    fine = cv2.GaussianBlur(grey.astype(np.float32), (7, 7), 1.1)
    return fine - cv2.blur(fine, (9, 9))


class _Tiles(NamedTuple):
    centres: np.ndarray
    tensors: np.ndarray
    """(n, 2, 2): how well a shift in each direction would show."""
    pulls: np.ndarray
    correlations: np.ndarray
    misses: np.ndarray


def _tiles(own: np.ndarray, other: np.ndarray, valid: np.ndarray) -> _Tiles:
    rows, columns = max(1, len(own) // _TILE), max(1, own.shape[1] // _TILE)
    top, left = len(own) % _TILE // 2 * (rows > 1), own.shape[1] % _TILE // 2 * (columns > 1)
    part = np.s_[top : top + rows * _TILE, left : left + columns * _TILE]

    def means(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values[part], (columns, rows), interpolation=cv2.INTER_AREA).ravel()

    across, down = (cv2.Sobel(own, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    energies = means(own * own), means(other * other)
    kept = (np.minimum(*energies) > _LEAST_TEXTURE**2) & (means(valid.astype(np.float32)) > 0.99)
    own_energy, other_energy = (energy[kept].astype(float) for energy in energies)
    both = np.sqrt(own_energy * other_energy)
    xx, xy, yy = (means(p)[kept] / own_energy for p in (across**2, across * down, down**2))
    tensors = np.array([[xx, xy], [xy, yy]]).transpose(2, 0, 1)
    pulls = np.column_stack(
        [means(g * own)[kept] / own_energy - means(g * other)[kept] / both for g in (across, down)]
    )
    # Along a straight edge no shift shows, and none is assumed.
    steadied = tensors + 0.15 * (xx + yy + 1e-6)[:, None, None] * np.eye(2)
    misses = np.linalg.norm(np.linalg.solve(steadied, pulls[..., None])[..., 0], axis=1)
    y, x = np.divmod(np.flatnonzero(kept), columns)
    centres = np.column_stack([left + (x + 0.5) * _TILE - 0.5, top + (y + 0.5) * _TILE - 0.5])
    return _Tiles(centres, tensors, pulls, means(own * other)[kept] / both, misses)


def _affine_step(tiles: _Tiles, shape: tuple[int, ...]) -> np.ndarray:
    """The small map that best moves the tiles where they pull, whatever a few strays say."""
    pixels = to_pixels(shape)
    places = np.column_stack([tiles.centres, np.ones(len(tiles.centres))]) @ np.linalg.inv(pixels).T
    trust = tiles.correlations.clip(0) ** 2
    tensors = np.einsum("nij,nk,nl->nikjl", tiles.tensors, places, places).reshape(-1, 36)
    pulls = np.einsum("ni,nk->nik", tiles.pulls, places).reshape(-1, 6)
    weights, step = trust, np.zeros((2, 3))
    for _ in range(3):
        normal = (weights @ tensors).reshape(6, 6) + 0.01 * np.eye(6)
        step = np.linalg.solve(normal, weights @ pulls).reshape(2, 3)
        left = tiles.pulls - np.einsum("nij,nj->ni", tiles.tensors, places @ step.T)
        weights = trust / (1 + (left**2).sum(axis=1) / 0.05**2)
    return np.eye(3) + np.vstack([step / pixels.diagonal()[:2, None], np.zeros(3)])
