"""Telling two shots from a tripod apart by their sensor noise, which an edit keeps."""

import cv2
import numpy as np

_WINDOW = 400
_LEAST_NOISE = 0.6


def have_their_own_noise(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether RGB pictures of one shape share their edges, but not the grain in between."""
    top, left = (max(0, (side - _WINDOW) // 2) for side in first.shape[:2])
    greys = [
        cv2.cvtColor(rgb[top : top + _WINDOW, left : left + _WINDOW], cv2.COLOR_RGB2GRAY)
        for rgb in (first, second)
    ]
    if greys[0].size < 10_000:
        return False
    smooth = [cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 1) for grey in greys]
    grain = [grey - blurred for grey, blurred in zip(greys, smooth, strict=True)]
    shapes = [blurred - cv2.blur(blurred, (7, 7)) for blurred in smooth]
    busy = cv2.blur(np.abs(shapes[0]) + np.abs(shapes[1]), (9, 9))
    unclipped = (np.minimum(*greys) > 10) & (np.maximum(*greys) < 245)
    if np.count_nonzero(unclipped) < 5000:
        return False
    low, high = np.quantile(busy[::4, ::4][unclipped[::4, ::4]], (0.15, 0.9))
    plain, edges = unclipped & (busy <= low), unclipped & (busy >= high)
    # Where there are edges, they must line up, or the grain could not.
    one, other = (each[edges] for each in shapes)
    if high > 3 * low and np.median(np.abs(one - other)) > 0.13 * np.median(np.abs(one + other)):
        return False
    one, other = (each[plain] for each in grain)
    weaker, stronger = sorted((one.std(), other.std()))
    correlation = (one * other).mean() / (weaker * stronger + 1e-9)
    return weaker > max(_LEAST_NOISE, 0.7 * stronger) and correlation < 0.78
