"""Whether two pictures that are not copies come from one exposure, and what was done to which."""

from typing import NamedTuple

import cv2
import numpy as np

from comosearch.common.arrays import fitted, halved, least_squares
from comosearch.matching.alignment import (
    CORNERS,
    Overlay,
    covered,
    nearest_turn,
    overlay,
    to_pixels,
    warped,
)

_SIDE = 440
_SIDE_FOR_GRAPHICS = 800
_LEAST_TILES = 4
_LEAST_CROP = 0.02  # Shares of the outer picture's area.
_LEAST_FRAMED = 0.1
_MOST_RETOUCHED = 0.02


class Change(NamedTuple):
    """One sign that a picture was made from the other."""

    changed: int
    """Which picture, 0 or 1."""
    weight: float
    done: str
    """What was done to it, if that is worth a word."""
    merit: str
    """What the other has for it."""


class OtherShot(Exception):
    """The two are different pictures, however alike."""


class Ingredient(OtherShot):
    """One is a logo on the other, or one part of a collage."""


def find_changes(
    first: np.ndarray, second: np.ndarray, placement: np.ndarray
) -> tuple[np.ndarray, list[Change]]:
    """The exact placement, and the changes.

    Raises `OtherShot` unless one of the RGB pictures was made from the other.
    """
    graphic = is_graphic(first) and is_graphic(second)
    laid = overlay(first, second, placement, _SIDE_FOR_GRAPHICS if graphic else _SIDE)
    _require_agreement(laid)
    found = _framing((first, second), laid)
    marks = _marks(laid, graphic=graphic)
    return laid.placement, [*found, *_toning(laid), *marks]


def is_graphic(rgb: np.ndarray) -> bool:
    """Whether it is mostly a few flat colours, as a page, a slide or a night sky is."""
    step = max(1, max(rgb.shape) // 200)
    if _share_of_commonest(rgb[::step, ::step].reshape(-1, 3), 3) <= 0.8:
        return False
    return bool(_plain(halved(rgb, 384)).mean() > 0.55)


def _plain(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3))) <= 5


def _share_of_commonest(colours: np.ndarray, count: int) -> float:
    return float(np.sort(_histogram(colours, 11, (-8, 256)))[-count:].sum())


def _require_agreement(laid: Overlay) -> None:
    """A second shot has parallax and perspective, which no affine map takes away."""
    alike = laid.correlations > 0.5
    if np.count_nonzero(alike) < _LEAST_TILES or np.median(laid.correlations) < 0.9:
        raise OtherShot
    if np.quantile(laid.misses[alike], 0.8) > 0.3:
        raise OtherShot


def _framing(pictures: tuple[np.ndarray, np.ndarray], laid: Overlay) -> list[Change]:
    """One frame lies in the other, or is turned about its centre. Otherwise the camera moved."""
    pixel = 1 / min(laid.valid.shape)
    if nearest_turn(laid.placement, 0.6 * pixel) is not None:
        return []
    inner = int(abs(np.linalg.det(laid.placement)) > 1)
    ways = laid.placement, np.linalg.inv(laid.placement)
    inward, outer = ways[inner], fitted(pictures[1 - inner], 512, 16)
    linear = (to_pixels(pictures[1 - inner].shape) @ inward)[:2, :2]
    if abs(linear[:, 0] @ linear[:, 1]) > 0.004 * np.linalg.norm(linear, axis=0).prod():
        raise OtherShot  # No editor shears.
    if np.abs(inward @ CORNERS)[:2].max() > 0.5 + 0.6 * pixel:
        # Turning a picture within its frame leaves blank corners.
        blank = [_is_blank_outside(pictures[at], ways[at]) for at in (0, 1)]
        if np.abs(inward[:2, 2]).max() > 1.5 * pixel or not any(blank):
            raise OtherShot
        if all(blank):  # The picture has a plain ground, which breaks off at the corners of one.
            blank = [_has_seam(fitted(pictures[at], 512, 16), ways[1 - at]) for at in (0, 1)]
        return [Change(at, 8 * blank[at], "tilted", "the whole frame") for at in (0, 1)]
    area = abs(np.linalg.det(inward))
    if _has_seam(outer, inward):
        around = ~covered(np.linalg.inv(inward), outer.shape)
        if area < _LEAST_FRAMED or (area < 0.6 and _plain(outer)[around].mean() < 0.6):
            raise Ingredient
        return [Change(1 - inner, 8, "framed", "the picture without a frame")]
    if area < _LEAST_CROP:
        raise Ingredient
    return [Change(inner, 8 if area < 0.97 else 3, "cropped", "the whole frame")]


def _is_blank_outside(rgb: np.ndarray, placement: np.ndarray) -> bool:
    small = fitted(rgb, 512, 16)
    outside = small[~covered(placement, small.shape, -0.003)]
    return len(outside) > 20 and _share_of_commonest(outside, 1) > 0.9


def _has_seam(outer: np.ndarray, placement: np.ndarray) -> bool:
    """Whether the outer picture breaks off along the inner frame, as it never does at a crop."""
    sides = np.linalg.norm((to_pixels(outer.shape) @ placement)[:2, :2], axis=0).round().clip(4)
    width, height = (sides + 12).astype(int)
    widened = placement @ np.diag([width / sides[0], height / sides[1], 1])
    pixels = warped(outer, widened, (height, width)).astype(np.float32)
    inside = covered(widened, (height, width))
    breaks = []
    for quarter in range(4):
        rows = np.rot90(pixels, quarter)[[1, 4, 7, 10], 6:-6]
        beyond, across, within = np.abs(np.diff(rows, axis=0)).max(axis=2)
        known = np.rot90(inside, quarter)[4, 6:-6]
        # Along a plain stretch there is nothing to tell by.
        telling = known & (np.maximum(across, within) > 4)
        if np.count_nonzero(telling) > 0.1 * len(known):
            breaks.append((across > 2 * np.maximum(beyond, within) + 3)[telling].mean())
    return bool(breaks) and bool(np.mean(breaks) > 0.4)


def _toning(laid: Overlay) -> list[Change]:
    samples = [rgb[::5, ::5][laid.valid[::5, ::5]].astype(np.float32) for rgb in laid.pictures]
    # Averaged over all that has one brightness in a channel, which encoding leaves as it was.
    bands = ((samples[0] + samples[1]) // 64 + (0, 8, 16)).astype(np.intp).ravel()
    if np.abs(np.bincount(bands, (samples[0] - samples[1]).ravel())).sum() < 1.5 * len(bands):
        return []
    hues = [_spread_of_hues(colours) for colours in samples]
    greyer = int(hues[1] < hues[0])
    if hues[greyer] < min(1.5, 0.4 * hues[1 - greyer]):
        return [Change(greyer, 6, "in black and white, or one tint", "in colour")]
    clipped = [float(((colours < 2) | (colours > 253)).mean()) for colours in samples]
    harsher = int(clipped[1] > clipped[0])
    weight = 1.5 if clipped[harsher] > 1.5 * clipped[1 - harsher] + 0.003 else 0.0
    return [
        Change(harsher, weight, "recoloured", "the fuller range of tones"),
        Change(1 - harsher, 0, "recoloured", ""),
    ]


def _spread_of_hues(colours: np.ndarray) -> float:
    """How far the colours are from following their brightness, as sepia does."""
    grey = colours.mean(axis=1, keepdims=True)
    return float(_unexplained((grey / 255) ** np.arange(4), colours - grey).std())


def _unexplained(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - terms @ least_squares(terms, values)


def differing(laid: Overlay, least: float = 10) -> np.ndarray:
    """Where neither picture follows from the other by a change of tone."""
    smooth = [cv2.GaussianBlur(rgb, (5, 5), 1) for rgb in laid.pictures]
    greys = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in smooth]
    contrast = np.maximum(
        *(cv2.morphologyEx(g, cv2.MORPH_GRADIENT, np.ones((3, 3))) for g in greys)
    )
    errors = []
    for source, grey in zip(smooth, greys[::-1], strict=True):
        sample = np.s_[::5, ::5]
        terms = _tone_terms(source[sample])[:, laid.valid[sample]].T
        wanted = grey[sample][laid.valid[sample]].astype(np.float32)
        left = np.abs(_unexplained(terms, wanted))
        close = left <= 3 * np.median(left) + 2
        weights = least_squares(terms[close], wanted[close]).astype(np.float32)
        errors.append(np.abs(grey - np.einsum("i,iyx->yx", weights, _tone_terms(source))))
    # The way that fits better says how much is usual. A mark must show that way too.
    error = min(errors, key=lambda each: float(np.median(each[::5, ::5])))
    usual = np.quantile(error[::5, ::5][laid.valid[::5, ::5]], 0.75)
    inside = cv2.erode(laid.valid.astype(np.uint8), np.ones((5, 5)), borderValue=0) > 0
    if np.median(cv2.absdiff(*greys)[::5, ::5]) > 2:  # Brightening burns the highlights out.
        inside &= ~((np.maximum(*smooth) > 240) & (np.minimum(*smooth) > 150)).any(axis=2)
    return (error > least + 3 * usual + 0.25 * contrast) & inside


def _tone_terms(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = (plane.astype(np.float32) / 255 for plane in cv2.split(rgb))
    grey = (red + 2 * green + blue) / 4
    return np.array([np.ones_like(grey), red, green, blue, grey * grey, grey * grey * grey])


def _marks(laid: Overlay, *, graphic: bool) -> list[Change]:
    """Captions and retouching. On a page, other words make another page."""
    changed = differing(laid)
    if np.count_nonzero(changed) < 4:
        return []
    if graphic:
        raise OtherShot
    # What is drawn on a photo stands out from the colours around it.
    near = cv2.dilate(changed.astype(np.uint8), np.ones((9, 9))) > 0
    around = near & ~changed if (near & ~changed).any() else near
    own = [_histogram(rgb[changed]) for rgb in laid.pictures]
    if changed.mean() > _MOST_RETOUCHED / 2 and np.minimum(*own).sum() > 0.45:
        raise OtherShot  # The same colours in other places: something has moved.
    foreign = [(own[at] - 3 * _histogram(laid.pictures[at][around])).clip(0).sum() for at in (0, 1)]
    marked = int(foreign[1] > foreign[0])
    if foreign[marked] > 0.15 and foreign[1 - marked] < 0.3 * foreign[marked]:
        return [Change(marked, 3, "written or drawn on", "nothing written or drawn on it")]
    if changed.mean() > _MOST_RETOUCHED:
        raise OtherShot
    return [Change(at, 0, "retouched", "") for at in (0, 1)]


def _histogram(colours: np.ndarray, bins: int = 6, span: tuple[int, int] = (0, 258)) -> np.ndarray:
    counts = cv2.calcHist([colours[:, None]], [0, 1, 2], None, [bins] * 3, span * 3)
    return counts.ravel() / len(colours)
