"""Finding a spot where two pictures differ far more than they do in others like it.

An encoder errs about equally wherever a picture is equally busy, whatever its steps are. A faint
mark, a speck or a mended eye stands out from that, at the scale of its own size.
"""

import cv2
import numpy as np

# Tolerated in Y, Cr and Cb: so many grey levels at a quarter, an eighth and a sixteenth of the
# size, and so many times the usual error.
_FLOORS = np.array([(2.1, 3.9, 3.9), (1.0, 2.1, 2.1), (0.45, 0.8, 0.8)])
_TIMES_USUAL = (2.0, 1.5, 1.5)
_LUMA_IN_COLOUR = 0.08  # An edge in brightness disturbs the colour around it too.
_BANDS = 8
_SAMPLES = 6000
_LEAST_SIDE = 16


def worst_blemish(predicted: np.ndarray, target: np.ndarray) -> float:
    """Of two RGB pictures: the worst spot's difference, over what is tolerated there."""
    if min(target.shape[:2]) < 4 * _LEAST_SIDE:
        return 0.0
    expected, found = (_halved(rgb) for rgb in (predicted, target))
    errors = cv2.blur(cv2.subtract(found, expected, dtype=cv2.CV_32F), (2, 2))
    luma, red, blue = cv2.split(cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, np.ones((3, 3))))
    colour = cv2.addWeighted(cv2.max(red, blue), 1, luma, _LUMA_IN_COLOUR, 0)
    contrasts, worst = cv2.merge([luma, colour, colour]), 0.0
    for floors in _FLOORS:
        errors, contrasts = cv2.pyrDown(errors), cv2.pyrDown(contrasts)
        if min(errors.shape[:2]) >= _LEAST_SIDE:
            planes = cv2.split(errors), cv2.split(cv2.blur(contrasts, (3, 3)))
            worst = max(worst, *map(_prominence, *planes, floors, _TIMES_USUAL))
    return worst


def _halved(rgb: np.ndarray) -> np.ndarray:
    even = rgb[: len(rgb) // 2 * 2, : rgb.shape[1] // 2 * 2]
    half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb)


def _prominence(errors: np.ndarray, contrast: np.ndarray, floor: float, times: float) -> float:
    """The usual error is that which nine in ten places of like contrast stay within."""
    step = max(1, round((errors.size / _SAMPLES) ** 0.5))
    errors = np.abs(errors - np.median(errors[::step, ::step]))
    some, theirs = errors[::step, ::step].ravel(), contrast[::step, ::step].ravel()
    bands = np.argsort(theirs, kind="stable")[len(theirs) % _BANDS :].reshape(_BANDS, -1)
    usual = np.maximum.accumulate(np.sort(some[bands])[:, bands.shape[1] * 9 // 10])
    tolerated = floor + times * np.interp(range(256), theirs[bands[:, bands.shape[1] // 2]], usual)
    return float((errors / cv2.LUT(contrast, tolerated.astype(np.float32)))[1:-1, 1:-1].max())
