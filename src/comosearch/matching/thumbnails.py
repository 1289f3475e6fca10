"""Tiny thumbnails, compared as wholes, or where geometry has laid one over the other."""

from functools import cache

import cv2
import numpy as np

from comosearch.common.arrays import resized

THUMBNAIL_SIDE = 32
_CHROMA_SIDE = 4
THUMBNAIL = np.dtype(
    [
        ("plain", "<u2"),  # Flat, colourless or tiny: CoMo has little to go on.
        ("luma", "u1", (THUMBNAIL_SIDE, THUMBNAIL_SIDE)),
        ("chroma", "u1", (_CHROMA_SIDE, _CHROMA_SIDE, 2)),
    ]
)

_PLAIN_SHARE = 0.7
_LEAST_COLOUR = 4
_TILE = 4
_FINENESS = 4
_MIDDLE = (THUMBNAIL_SIDE - 1) / 2
_TO_PIXELS = np.array([[THUMBNAIL_SIDE, 0, _MIDDLE], [0, THUMBNAIL_SIDE, _MIDDLE], [0, 0, 1]])


def make_thumbnail(rgb: np.ndarray, small: np.ndarray) -> np.ndarray:
    """A `THUMBNAIL` record, from a picture and a reduced copy of it."""
    thumbnail = np.zeros((), THUMBNAIL)
    pixels = cv2.cvtColor(resized(small, (THUMBNAIL_SIDE,) * 2), cv2.COLOR_RGB2YCrCb)
    thumbnail["luma"] = pixels[..., 0]
    thumbnail["chroma"] = resized(pixels, (_CHROMA_SIDE,) * 2)[..., 1:]
    green = rgb[::7, :, 1]
    flat = np.count_nonzero(green[:, 1:] == green[:, :-1]) >= _PLAIN_SHARE * green.size
    colourless = cv2.absdiff(small, small[..., [1, 2, 0]]).max() <= _LEAST_COLOUR
    thumbnail["plain"] = flat or colourless or min(rgb.shape[:2]) < 80
    return thumbnail


def thumbnail_similarity(query: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """From 0 to 1, how nearly each candidate's thumbnail is the query's, however it is turned.

    This is what tells flat pictures and sparse drawings apart.
    """
    luma, chroma = (
        _least_mean_squares(query[name], candidates[name]) for name in ("luma", "chroma")
    )
    allowance = 1.5 + 0.06 * query["luma"].std() + 0.06 * candidates["luma"].std(axis=(1, 2))
    return 1 / (1 + (luma / allowance**2 + chroma / 3**2) ** 2)


def _least_mean_squares(one: np.ndarray, many: np.ndarray) -> np.ndarray:
    # Sums of these products stay below 2**24, so float32 holds them exactly.
    a = one.reshape(-1)[_turns(one.shape)].astype(np.float32) - 128
    b = many.reshape(len(many), one.size).astype(np.float32) - 128
    products = np.vecdot(b[:, None], a).max(axis=1).astype(np.float64)
    return (np.vecdot(b, b) - 2 * products + a[0] @ a[0]) / one.size


@cache
def _turns(shape: tuple[int, ...]) -> np.ndarray:
    """The order of a square's values in each of its eight turns and flips."""
    places = np.arange(np.prod(shape)).reshape(shape)
    turns = [np.rot90(side, quarter) for side in (places, places[::-1]) for quarter in range(4)]
    return np.array(turns).reshape(8, -1)


def overlay(first: np.ndarray, second: np.ndarray, placement: np.ndarray) -> float:
    """Lay one thumbnail over another, where a `placement` puts it.

    Returns the share of their overlap's textured tiles that show the same pattern.
    """
    mapping = _TO_PIXELS @ placement @ np.linalg.inv(_TO_PIXELS)
    if abs(np.linalg.det(mapping)) > 1:
        first, second, mapping = second, first, np.linalg.inv(mapping)
    # Warped finely and then averaged, the smaller picture gets the larger one's blur.
    finer = np.array([[_FINENESS, 0, (_FINENESS - 1) / 2], [0, _FINENESS, (_FINENESS - 1) / 2]])
    layers = np.dstack([first["luma"], np.ones_like(first["luma"])]).astype(np.float32)
    fine = cv2.warpAffine(
        layers, finer @ mapping, (_FINENESS * THUMBNAIL_SIDE,) * 2, flags=cv2.INTER_NEAREST
    )
    laid, covered = cv2.split(cv2.resize(fine, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA))
    under = second["luma"].astype(np.float32)

    def tile_means(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (_TILE, _TILE), borderType=cv2.BORDER_CONSTANT)

    mean_laid, mean_under = tile_means(laid), tile_means(under)
    variance_laid = tile_means(laid * laid) - mean_laid**2
    variance_under = tile_means(under * under) - mean_under**2
    covariance = tile_means(laid * under) - mean_laid * mean_under
    textured = (tile_means(covered) > 0.999) & (np.maximum(variance_laid, variance_under) > 4**2)
    same = covariance > 0.85 * np.sqrt((variance_laid * variance_under).clip(1))
    return float(same[textured].mean()) if textured.any() else 1.0
