"""Telling two shots from a tripod apart by their sensor noise, which an edit keeps."""

import cv2
import numpy as np

from comosearch.images.encoding import Encoding
from comosearch.matching.registration import registered
from comosearch.matching.resamplers import USUAL
from comosearch.matching.windows import Window

_WINDOW = 288
_USUAL_STEP = 6  # Of an encoder that does not say.


def have_their_own_noise(first: np.ndarray, second: np.ndarray, encoding: Encoding) -> bool:
    """Whether RGB pictures of one shape and encoding share their edges, but not their grain."""
    top, left = (max(0, (side - _WINDOW) // 2) for side in first.shape[:2])
    part = np.s_[top : top + _WINDOW, left : left + _WINDOW]
    window = Window.whole(first[part], second[part])
    if _differ_in_noise(window.source, window.target, encoding):
        return True
    steadied = registered(window)
    return steadied is not window and _differ_in_noise(USUAL(steadied), window.target, encoding)


def _differ_in_noise(first: np.ndarray, second: np.ndarray, encoding: Encoding) -> bool:
    greys = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (first, second)]
    if greys[0].size < 10_000:
        return False
    smooth = [cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 1) for grey in greys]
    grain = [grey - blurred for grey, blurred in zip(greys, smooth, strict=True)]
    shapes = [blurred - cv2.blur(blurred, (7, 7)) for blurred in smooth]
    busy = cv2.blur(np.abs(shapes[0]) + np.abs(shapes[1]), (9, 9))
    unclipped = (np.minimum(*greys) > 10) & (np.maximum(*greys) < 245)
    if np.count_nonzero(unclipped) < 5000:
        return False
    low, high = np.quantile(busy[::4, ::4][unclipped[::4, ::4]], (0.25, 0.9))
    plain, edges = unclipped & (busy <= low), unclipped & (busy >= high)
    strengths = [_typical(each[edges]) + 1e-3 for each in shapes]
    gain = strengths[0] / strengths[1]
    difference = shapes[0] - gain * shapes[1]
    noise, mismatch = _typical(difference[plain]), _typical(difference[edges])

    step = _USUAL_STEP if encoding.steps is None else encoding.steps[0, :3, :3].mean()
    if noise < 0.045 * (1 + (2 if encoding.lossless else step)):
        return False
    one, other = grain[0][plain], gain * grain[1][plain]
    unshared = (one - other).var()
    if abs(one.var() - other.var()) > 0.4 * unshared:  # One has all the other's grain, and more.
        return False
    # An edit changes edges most. So does a tripod that shook, but then little grain is shared.
    is_lined_up = high < 3 * low or mismatch < 0.26 * strengths[0]
    return bool(mismatch < 1.5 * noise or (is_lined_up and unshared > 0.44 * one.var()))


def _typical(values: np.ndarray) -> float:
    return float(np.median(np.abs(values[::2])))
