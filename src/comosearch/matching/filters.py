"""What any resampler, filter and change of tone can make of a frame, found by least squares."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from comosearch.common.arrays import least_squares
from comosearch.images.encoding import Encoding
from comosearch.matching.blocks import blocks_of
from comosearch.matching.residuals import Residual, residual
from comosearch.matching.windows import Window

MOST_ENLARGED = 2.2
"""A target with more pixels along a side than so many times its source's is reduced first."""
_MOST_REDUCED = 4  # Beyond that, size alone says which came first.
_WINDOW = 256
_RIM = 8
_FEWEST = 64  # Blocks.
_LUMA = np.array([[0.299, 0.587, 0.114]], np.float32)


class Filtered(NamedTuple):
    """Luma planes of one shape, whose blocks lie as the target's do unless it was reduced."""

    predicted: np.ndarray
    target: np.ndarray
    shapes: np.ndarray
    """The source's middle frequencies."""
    usable: np.ndarray
    """Where neither picture is clipped, and the window's own edge plays no part."""
    scale: float
    """The target's pixels to one of the source's, along a side."""
    gain: float
    """How much stronger the `shapes` are in the target."""


def filtered(window: Window) -> Filtered:
    """The nearest that an RGB window's source comes to its target."""
    left, _, right, _ = window.box
    size, scale = window.target.shape[1::-1], window.target.shape[1] / (right - left)
    source, target = (cv2.transform(rgb.astype(np.float32), _LUMA) for rgb in window[:2])
    repeated = _repeated(Window(source, target, window.box)) if scale > 1 else None
    if repeated is not None and scale > MOST_ENLARGED:
        size, scale = tuple(max(1, round(2 * side / scale)) for side in size), 2
        target, repeated = resampled(target, size), resampled(repeated, size)
    plain = resampled(source, size, box=window.box)
    fine, middle, coarse = (blurred(plain, each * max(scale, 1)) for each in (0.5, 1, 2))
    shapes, grey = fine - coarse, plain / 128 - 1
    terms = [plain - fine, fine - middle, middle - coarse, *(grey**power for power in (1, 2, 3))]
    terms += [np.ones_like(plain)]
    if window.source.shape != window.target.shape:
        others = Image.Resampling.BICUBIC, Image.Resampling.BILINEAR
        terms += [resampled(source, size, method, window.box) - plain for method in others]
        terms += [blurred(terms[-1], 1)]
        if repeated is not None:
            terms += [repeated - plain, blurred(repeated - plain, 1)]
    else:
        terms += [window.source[..., channel] - plain for channel in (0, 2)]

    usable = _usable(window, size)
    if np.abs(shapes[usable]).sum() <= 0.1 * np.abs(shapes).sum():
        usable = np.ones_like(usable)  # As on a page, whose ink and paper are both clipped.
    places = np.flatnonzero(usable)[::7]  # A grid could meet only one phase of an enlargement.
    some = np.array([term.take(places) for term in terms], float)
    weights = least_squares(some.T, (target - plain).take(places))
    predicted = plain.copy()
    for weight, term in zip(weights.tolist(), terms, strict=True):
        predicted += weight * term
    own = some[1] + some[2]
    gain = 1 + own @ (weights[:3] @ some[:3] + weights[7:] @ some[7:]) / (own @ own + 1)
    return Filtered(predicted, target, shapes, usable, scale, float(gain))


def _repeated(window: Window) -> np.ndarray:
    """A luma source, enlarged with whichever of its own rows and columns come nearest.

    Programs that only repeat pixels disagree on which they repeat.
    """
    source, target, (left, top, right, bottom) = window
    chosen = []
    for own, other, (start, end), across in (
        (source, target, (top, bottom), (left, right)),
        (source.T, target.T, (left, right), (top, bottom)),
    ):
        places = np.linspace(*across, 2 * other.shape[1] + 1)[1::8].astype(np.intp)
        centres = np.linspace(start, end, 2 * len(other) + 1)[1::2]
        rows = (centres.astype(np.intp) + np.array([[0], [-1], [1]])).clip(0, len(own) - 1)
        misses = np.abs(own[:, places][rows] - other[:, ::4]).sum(axis=2)
        chosen.append(rows[misses.argmin(axis=0), range(len(other))])
    return source[chosen[0]][:, chosen[1]]


def filtered_residual(
    source: np.ndarray, target: np.ndarray, encoding: Encoding
) -> Residual | None:
    """Of the luma in a window of two RGB frames. None if they cannot well be compared."""
    if not 1 / _MOST_REDUCED <= len(target) / len(source) <= MOST_ENLARGED:
        return None
    made = filtered(Window.busiest(source, target, _WINDOW))
    usable = blocks_of(made.usable).all(axis=(1, 2))
    if (count := np.count_nonzero(usable) // 16 * 16) < _FEWEST:
        return None
    # The usable blocks, packed eight to a row.
    predicted, found = (
        blocks_of(in_grey(luma))[usable][:count].reshape(-1, 8, 8, 8, 3).swapaxes(1, 2)
        for luma in (made.predicted, made.target)
    )
    shape = count, 64, 3
    return residual(predicted.reshape(shape), found.reshape(shape), encoding, resampled=True)


def in_grey(luma: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.convertScaleAbs(luma.clip(0)), cv2.COLOR_GRAY2RGB)


def blurred(plane: np.ndarray, deviation: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (2 * round(3 * deviation) + 1,) * 2, deviation)


def resampled(
    plane: np.ndarray,
    size: tuple[int, ...],
    method: Image.Resampling = Image.Resampling.LANCZOS,
    box: tuple[float, float, float, float] | None = None,
) -> np.ndarray:
    return np.asarray(Image.fromarray(plane).resize((size[0], size[1]), method, box))


def _usable(window: Window, size: tuple[int, ...]) -> np.ndarray:
    usable = np.zeros(size[::-1], bool)
    usable[_RIM:-_RIM, _RIM:-_RIM] = True
    for rgb in window[:2]:
        unclipped = cv2.inRange(rgb, np.full(3, 2), np.full(3, 251))
        usable &= cv2.resize(unclipped, size) == 255
    return cv2.erode(usable.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
