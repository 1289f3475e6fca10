"""Lining up a window to a small part of a pixel.

Programs that resize disagree on where a pixel's centre is, and on how to round a size. Half a pixel
out, every edge would seem to have new detail.
"""

import cv2
import numpy as np

from comosearch.common.arrays import least_squares
from comosearch.matching.convolution import CATMULL_ROM, convolved
from comosearch.matching.filters import blurred
from comosearch.matching.windows import Box, Window

_STRIPES, _STRIPE, _RIM = 4, 64, 5
_LEAST, _MOST = 0.08, 1.5  # In the smaller picture's pixels.


def registered(window: Window) -> Window:
    """An RGB window with the box where its target really lies, or itself if that is in line."""
    return _moved(window, _displacement(window))


def with_rounded_size(whole: Window) -> Window:
    """As `registered`, if a program kept to its factor, from the top left or from the centre.

    Any other shift may be that of a camera, between two shots.
    """
    start, end = (moved := _displacement(whole)).reshape(2, 2)
    is_anchored = min(np.abs(start).max(), np.abs(start + end).max()) < _LEAST
    is_rounding = np.abs(end - start).max() < 1 + _LEAST
    return _moved(whole, moved * (is_anchored and is_rounding))


def _scale(window: Window) -> float:
    """The source's pixels to one of the smaller picture's."""
    return max((window.box[2] - window.box[0]) / window.target.shape[1], 1)


def _moved(window: Window, by: np.ndarray) -> Window:
    if not by.any():
        return window
    rim = int(_MOST * (scale := _scale(window))) + 1
    padded = cv2.copyMakeBorder(window.source, rim, rim, rim, rim, cv2.BORDER_REPLICATE)
    return Window(padded, window.target, tuple(window.box + scale * by + rim))


def _displacement(window: Window) -> np.ndarray:
    """Of the box's four sides, or zeros unless it is clear and small."""
    left, top, right, bottom = box = np.array(window.box)
    scale = _scale(window)
    size = round((right - left) / scale), round((bottom - top) / scale)
    if min(size) < _STRIPE:
        return np.zeros(4)
    lines = _stripes(size[0]), _stripes(size[1])

    def sample(rgb: np.ndarray, box: Box | None = None) -> np.ndarray:
        grey = cv2.cvtColor(convolved(rgb, size, CATMULL_ROM, box, lines), cv2.COLOR_RGB2GRAY)
        return blurred(grey.astype(np.float32), 1)

    wanted, moved = sample(window.target), np.zeros(4)
    plain = made = sample(window.source, window.box)
    for _ in range(2):
        moved += _step(made, wanted, lines[0] / size[0], lines[1] / size[1])
        if not _LEAST < np.abs(moved).max() < _MOST:
            return np.zeros(4)
        made = sample(window.source, tuple(box + scale * moved))
    return moved * ((made - wanted).std() < 0.9 * (plain - wanted).std())


def _stripes(length: int) -> np.ndarray:
    """Places along a side. Their crossings say as much as a large picture's whole."""
    starts = np.linspace(0, length - _STRIPE, min(length // _STRIPE, _STRIPES)).astype(np.intp)
    return (starts[:, None] + np.arange(_STRIPE)).ravel()


def _step(one: np.ndarray, other: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far the left, top, right and bottom must move, by Lucas and Kanade's method."""
    rows, columns = (
        np.arange(side).reshape(-1, _STRIPE)[:, _RIM:-_RIM:2].ravel() for side in one.shape
    )
    slopes = (cv2.Sobel(one + other, -1, *order, scale=1 / 16) for order in ((1, 0), (0, 1)))
    across, down, change = (each[rows][:, columns] for each in (*slopes, other - one))
    x, y = x[columns], y[rows, None]
    terms = np.array([across * (1 - x), down * (1 - y), across * x, down * y])
    return least_squares(terms.reshape(4, -1).T, change.ravel())
