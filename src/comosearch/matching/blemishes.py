"""Finding a spot where two pictures differ far more than they do in others like it.

An encoder errs about equally wherever a picture is equally busy, whatever its steps are. A faint
mark, a speck or a mended eye stands out from that, at the scale of its own size.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

_SPREAD = np.array([1, 6, 1], np.float32) / 8  # What a decoder's interpolation does to chroma.
_LUMA_IN_COLOUR = 0.08  # An edge in brightness disturbs the colour around it too.
_FLOOR = 0.8  # Grey levels.
_BANDS = 8
_SAMPLES = 6000
_SPOT = 6  # Its radius, at the scale where it shows.
_RIVALS = 6
_LEAST_SIDE = 16
SMALLEST = 4 * _LEAST_SIDE
"""The side of the smallest picture that has enough places to compare."""


class _Limits(NamedTuple):
    """Together they leave about one plain copy in 70 as an edit."""

    over_usual: float
    """Of the worst spot's error, over what is usual at its contrast."""
    over_rivals: float
    """Of that in turn, over the same for the next worst spots."""


# From half the size down to a sixteenth.
_IN_LUMA = _Limits(2.3, 1.27), _Limits(1.6, 1.45), _Limits(1.4, 1.4), _Limits(0.92, 1.75)
_IN_DETAIL = _Limits(3.2, 1.45), _Limits(1.2, 1.45), None, None
_IN_CHROMA = None, _Limits(2.3, 1.9), _Limits(1.6, 1.23), _Limits(1.1, 1.8)


def worst_blemish(predicted: np.ndarray, target: np.ndarray) -> float:
    """Of two RGB pictures: the worst spot's difference, over what is tolerated there."""
    return max(_prominence(*each) for each in _errors(_halved(predicted), _halved(target)))


def _halved(rgb: np.ndarray) -> list[np.ndarray]:
    even = rgb[: len(rgb) // 2 * 2, : rgb.shape[1] // 2 * 2]
    half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return list(cv2.split(cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb)))


def _errors(
    expected: list[np.ndarray], found: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray, _Limits]]:
    """Each kind at each scale, with the contrast where it lies."""
    edges = [cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3))) for plane in expected]
    contrasts = [edges[0], cv2.addWeighted(cv2.max(*edges[1:]), 1, edges[0], _LUMA_IN_COLOUR, 0)]
    luma: np.ndarray = expected[0].astype(np.float32)
    made = luma, *(cv2.sepFilter2D(plane, cv2.CV_32F, _SPREAD, _SPREAD) for plane in expected[1:])
    errors = [cv2.subtract(a, b, dtype=cv2.CV_32F) for a, b in zip(found, made, strict=True)]
    for error in errors:
        error -= np.median(_sample(error))

    scales = zip(_IN_LUMA, _IN_DETAIL, _IN_CHROMA, strict=True)
    for scale, (in_luma, in_detail, in_chroma) in enumerate(scales):
        contrast = cv2.blur(contrasts[0], (3, 3))
        if in_detail:
            yield _lost_detail(luma, errors[0]), contrast, in_detail
        if not scale:
            errors = [cv2.GaussianBlur(error, (3, 3), 0) for error in errors]
        yield np.abs(errors[0]), contrast, in_luma
        if in_chroma:
            yield cv2.magnitude(*errors[1:]), cv2.blur(contrasts[1], (3, 3)), in_chroma
        if min(luma.shape) < 2 * _LEAST_SIDE:
            return
        luma = cv2.pyrDown(luma)
        errors, contrasts = ([cv2.pyrDown(each) for each in some] for some in (errors, contrasts))


def _lost_detail(luma: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The part of the error that undoes the detail around each place, as smoothing does."""
    detail = luma - cv2.GaussianBlur(luma, (7, 7), 1.1)
    energy, gained = (cv2.GaussianBlur(detail * each, (7, 7), 1.3) for each in (detail, error))
    return cv2.divide(gained, cv2.sqrt(energy + 0.1), scale=-1)


def _sample(plane: np.ndarray) -> np.ndarray:
    step = max(1, round((plane.size / _SAMPLES) ** 0.5))
    return plane[::step, ::step].ravel()


def _prominence(errors: np.ndarray, contrast: np.ndarray, limits: _Limits) -> float:
    """The usual error is that which nine in ten places of like contrast stay within."""
    some, theirs = _sample(errors), _sample(contrast)
    bands = np.argsort(theirs, kind="stable")[len(theirs) % _BANDS :].reshape(_BANDS, -1)
    usual = np.maximum.accumulate(np.sort(some[bands])[:, bands.shape[1] * 9 // 10].clip(0))
    usual_at = np.interp(range(256), theirs[bands[:, bands.shape[1] // 2]], usual)
    tolerated = (_FLOOR + usual_at + 0.3 * usual[-1]).astype(np.float32)
    worst, _, *rivals = _peaks((errors / cv2.LUT(contrast, tolerated))[1:-1, 1:-1])
    return worst / min(limits.over_usual, limits.over_rivals * (float(np.mean(rivals)) + 0.25))


def _peaks(heights: np.ndarray) -> Iterator[float]:
    """The highest few that lie apart, which it clears."""
    of_rows = heights.max(axis=1)
    for _ in range(1 + _RIVALS):
        column = heights[row := of_rows.argmax()].argmax()
        yield float(heights[row, column])
        rows = slice(max(row - _SPOT, 0), row + _SPOT + 1)
        heights[rows, max(column - _SPOT, 0) : column + _SPOT + 1] = 0
        of_rows[rows] = heights[rows].max(axis=1)
