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

_RIM = 6
_LEAST = 0.08  # In the smaller picture's pixels.


def registered(window: Window, at_most: float = 1.5) -> Window:
    """An RGB window with the box where its target really lies, if that is only so far out.

    Otherwise, or if it is in line already, the very same window.
    """
    left, top, right, bottom = box = np.array(window.box)
    scale = max((right - left) / window.target.shape[1], 1)
    size = round((right - left) / scale), round((bottom - top) / scale)
    if min(size) < 8 * _RIM:
        return window
    source, target = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in window[:2])
    wanted, moved = _smooth(target, size), np.zeros(4)
    plain = made = _smooth(source, size, window.box)
    for _ in range(2):
        moved += _step(made, wanted)
        if not _LEAST < np.abs(moved).max() < at_most:
            return window
        made = _smooth(source, size, tuple(box + scale * moved))
    if (made - wanted).std() > 0.9 * (plain - wanted).std():
        return window
    rim = int(at_most * scale) + 1
    padded = cv2.copyMakeBorder(window.source, rim, rim, rim, rim, cv2.BORDER_REPLICATE)
    return Window(padded, window.target, tuple(box + scale * moved + rim))


def _smooth(grey: np.ndarray, size: tuple[int, int], box: Box | None = None) -> np.ndarray:
    return blurred(convolved(grey, size, CATMULL_ROM, box).astype(np.float32), 1)


def _step(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How far the left, top, right and bottom must move, by Lucas and Kanade's method."""
    inner = np.s_[_RIM:-_RIM:2, _RIM:-_RIM:2]
    across, down = (
        cv2.Sobel(one + other, -1, *order, scale=1 / 16)[inner] for order in ((1, 0), (0, 1))
    )
    y, x = (np.linspace(0, 1, side)[some] for side, some in zip(one.shape, inner, strict=True))
    terms = [across * (1 - x), down * (1 - y[:, None]), across * x, down * y[:, None]]
    return least_squares(np.array(terms).reshape(4, -1).T, (other - one)[inner].ravel())
