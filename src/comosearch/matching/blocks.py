"""The difference between two pictures in JPEG's own terms: the DCT of 8 × 8 blocks of YCbCr."""

from typing import NamedTuple

import cv2
import numpy as np

from comosearch.common.jit import fast_kernel

_BASIS = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8).astype(np.float32) / 2
_BASIS[0] = 8**-0.5
_FREQUENCY = np.hypot(*np.mgrid[:8, :8]).astype(np.float32).ravel()
_LOW = (_FREQUENCY < 2.5).astype(np.float32)
_MIDDLE = (_FREQUENCY < 4.5) - _LOW
_ALL_PASS = np.ones(64, np.float32)
_LOW_PASS = np.exp(-(_FREQUENCY**2) / 16)  # What every way of resampling agrees on.
_ROUNDING = np.float32(0.8)

EXCESS, CONTRAST, MEAN, SHIFT = range(4)
"""What is measured of each block, in grey levels. Excess is what half a step cannot explain."""


class Sums(NamedTuple):
    """Over a plane's coefficients."""

    coded_error: float
    """Of the low frequencies that quantisation has not zeroed, in steps squared."""
    expected_error: float
    overshot: float
    coded: float
    strong: float
    """The energy of strong middle frequencies, which sharpening and blurring change."""
    strong_change: float
    fine_error: float
    fine_novelty: float


def planes_of(rgb: np.ndarray) -> list[np.ndarray]:
    """Luma, then chroma at half the size, in whole blocks as JPEG pads them."""
    if (below := -len(rgb) % 16) | (right := -rgb.shape[1] % 16):
        rgb = cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_REPLICATE)
    half = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    _, red, blue = cv2.split(cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb))
    return [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), red, blue]


def compare_planes(
    expected: list[np.ndarray], found: list[np.ndarray], halves: np.ndarray, *, finely: bool
) -> tuple[list[np.ndarray], Sums]:
    """Each plane's (4, rows, columns) measurements, and the luma's sums.

    `halves` are the (2, 64) half steps. Only if `finely` do the luma's high frequencies count.
    """
    planes = [np.empty((4, len(plane) // 8, plane.shape[1] // 8), np.float32) for plane in found]
    sums = np.zeros((3, len(Sums._fields)))
    for at, blocks in enumerate(planes):
        weights = _ALL_PASS if finely and not at else _LOW_PASS
        _compare_blocks(expected[at], found[at], halves[min(at, 1)], weights, blocks, sums[at])
    return planes, Sums(*sums[0].tolist())


@fast_kernel
def _compare_blocks(
    expected: np.ndarray,
    found: np.ndarray,
    halves: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in `blocks`, and add to `sums`, for one plane of each picture.

    A row of blocks is held with the block as its last axis, so that every loop is a vector's.
    """
    count = found.shape[1] // 8
    values = np.empty((2, 64, count), np.float32)
    scratch = np.empty((64, count), np.float32)
    for row in range(found.shape[0] // 8):
        for at in range(64):
            y = 8 * row + at // 8
            for block in range(count):
                source = values[0, at, block] = np.float32(expected[y, 8 * block + at % 8])
                values[1, at, block] = np.float32(found[y, 8 * block + at % 8]) - source
        low, high = scratch[0], scratch[1]
        for at in range(64):
            for block in range(count):
                source = values[0, at, block]
                low[block] = min(low[block], source) if at else source
                high[block] = max(high[block], source) if at else source
        for block in range(count):
            blocks[CONTRAST, row, block] = high[block] - low[block]
        for side in range(2):
            _transform(values[side], scratch)
            _transform(scratch, values[side])
        _measure(values[0], values[1], halves, weights, scratch[0], sums)
        for block in range(count):
            blocks[EXCESS, row, block] = np.sqrt(scratch[0, block]) / 8
            blocks[MEAN, row, block] = values[0, 0, block] / 8
            blocks[SHIFT, row, block] = values[1, 0, block] / 8


@fast_kernel
def _transform(values: np.ndarray, result: np.ndarray) -> None:
    """The DCT of each block's columns, transposed."""
    for frequency in range(8):
        for x in range(8):
            for block in range(values.shape[1]):
                total = np.float32(0)
                for y in range(8):
                    total += _BASIS[frequency, y] * values[8 * y + x, block]
                result[8 * x + frequency, block] = total


@fast_kernel
def _measure(
    sources: np.ndarray,
    changes: np.ndarray,
    halves: np.ndarray,
    weights: np.ndarray,
    excess: np.ndarray,
    sums: np.ndarray,
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for block in range(len(excess)):
        excess[block] = 0
    for at in range(64):
        half, weight, strong_from = halves[at], weights[at], np.float32(12 + 3 * halves[at])
        most = np.float32((2 * half + 2) ** 2)  # One changed spot must not outweigh the rest.
        coded = coded_error = over = strong = strong_error = error = novel = zero
        for block in range(len(excess)):
            source, change = sources[at, block], changes[at, block]
            beyond = max(abs(change) - half - _ROUNDING, zero)
            excess[block] += weight * beyond * beyond
            is_coded = one if abs(source + change) > half else zero
            is_strong = one if abs(source) > strong_from else zero
            coded += is_coded
            coded_error += is_coded * min(change * change, most)
            over += is_coded if beyond > zero else zero
            strong += is_strong * source * source
            strong_error += is_strong * source * change
            error += change * change
            novel += change * (source + change)
        share = _LOW[at] / (half * half + 1)
        sums[0] += share * coded_error
        sums[1] += share * coded * (half * half / 3 + 0.1)
        sums[2] += _LOW[at] * over
        sums[3] += _LOW[at] * coded
        sums[4] += _MIDDLE[at] * strong
        sums[5] += _MIDDLE[at] * strong_error
        sums[6] += (1 - _LOW[at]) * error
        sums[7] += (1 - _LOW[at]) * novel
