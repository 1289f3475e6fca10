"""Finding a spot where two pictures differ far more than they do in others like it.

An encoder errs about equally wherever a picture is equally busy, whatever its steps are. A faint
mark, a speck or a mended eye stands out from that, at the scale of its own size.
"""

import cv2
import numpy as np

# What is tolerated in luma, then in chroma, from half the size down to a sixteenth: so many grey
# levels, so many times the usual error at that contrast, and so many times that at the highest.
_TOLERATED = (
    ((1.5, 1.5, 3), None),
    ((1.4, 1.4, 0.7), (3.9, 1.5, 0.6)),
    ((0.9, 1.4, 0.4), (1.9, 1.3, 0.4)),
    ((0.6, 2, 0), (0.8, 1.5, 0)),
)
_LUMA_IN_COLOUR = 0.08  # An edge in brightness disturbs the colour around it too.
_BANDS = 8
_SAMPLES = 6000
_LEAST_SIDE = 16
SMALLEST = 4 * _LEAST_SIDE
"""The side of the smallest picture that has enough places to compare."""


def worst_blemish(predicted: np.ndarray, target: np.ndarray) -> float:
    """Of two RGB pictures: the worst spot's difference, over what is tolerated there."""
    expected, found = (_halved(rgb) for rgb in (predicted, target))
    errors = cv2.blur(cv2.subtract(found, expected, dtype=cv2.CV_32F), (2, 2))
    luma, red, blue = cv2.split(cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, np.ones((3, 3))))
    colour = cv2.addWeighted(cv2.max(red, blue), 1, luma, _LUMA_IN_COLOUR, 0)
    contrasts, worst = cv2.merge([luma, colour, colour]), 0.0
    for level, (in_luma, in_chroma) in enumerate(_TOLERATED):
        if level:
            errors, contrasts = cv2.pyrDown(errors), cv2.pyrDown(contrasts)
        for channel, tolerated in enumerate((in_luma, in_chroma, in_chroma)):
            if tolerated and min(errors.shape[:2]) >= _LEAST_SIDE:
                error, contrast = (
                    cv2.extractChannel(each, channel) for each in (errors, contrasts)
                )
                worst = max(worst, _prominence(error, cv2.blur(contrast, (3, 3)), *tolerated))
    return worst


def _halved(rgb: np.ndarray) -> np.ndarray:
    even = rgb[: len(rgb) // 2 * 2, : rgb.shape[1] // 2 * 2]
    half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb)


def _prominence(
    errors: np.ndarray, contrast: np.ndarray, floor: float, times: float, times_highest: float
) -> float:
    """The usual error is that which nine in ten places of like contrast stay within."""
    step = max(1, round((errors.size / _SAMPLES) ** 0.5))
    errors = cv2.absdiff(errors, np.median(errors[::step, ::step]).item())
    some, theirs = errors[::step, ::step].ravel(), contrast[::step, ::step].ravel()
    bands = np.argsort(theirs, kind="stable")[len(theirs) % _BANDS :].reshape(_BANDS, -1)
    usual = np.maximum.accumulate(np.sort(some[bands])[:, bands.shape[1] * 9 // 10])
    usual_at = np.interp(range(256), theirs[bands[:, bands.shape[1] // 2]], usual)
    tolerated = (floor + times * usual_at + times_highest * usual[-1]).astype(np.float32)
    return float((errors / cv2.LUT(contrast, tolerated))[1:-1, 1:-1].max())
