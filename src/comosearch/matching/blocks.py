"""The difference between two pictures in JPEG's own terms: the DCT of 8 × 8 blocks of YCbCr."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32, int32

from comosearch.common.jit import fast_kernel, fast_step
from comosearch.common.lanes import (
    cast,
    greater,
    greatest,
    item,
    lesser,
    load,
    repeat,
    store,
    total,
    where,
)

BASIS = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8).astype(np.float32) / 2
BASIS[0] = 8**-0.5
_TRANSPOSED = BASIS.T.copy()
FREQUENCY = np.hypot(*np.mgrid[:8, :8]).astype(np.float32).ravel()
_LOW = (FREQUENCY < 2.5).astype(np.float32)
_MIDDLE = (FREQUENCY < 4.5) - _LOW
_ALL_PASS = np.ones(64, np.float32)
_LOW_PASS = np.exp(-(FREQUENCY**2) / 16)  # What every way of resampling agrees on.
_UNSPREAD = np.array([0.04, -0.243, 1.406, -0.243, 0.04], np.float32)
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


def padded(rgb: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """To whole blocks, as JPEG does it, or with the padding of another picture that it is `like`.

    Its own would repeat any error in its last row until that filled a block.
    """
    if not (below := -len(rgb) % 16) | (right := -rgb.shape[1] % 16):
        return rgb
    whole = cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_REPLICATE)
    if like is not None:
        for rim in (np.s_[len(rgb) :], np.s_[:, rgb.shape[1] :]):
            whole[rim] = like[rim]
    return whole


def blocks_of(pixels: np.ndarray, side: int = 8) -> np.ndarray:
    """The whole ones, row by row."""
    rows, columns, channels = len(pixels) // side, pixels.shape[1] // side, pixels.shape[2:]
    whole = pixels[: side * rows, : side * columns].reshape(rows, side, columns, side, *channels)
    return whole.swapaxes(1, 2).reshape(-1, side, side, *channels)


def planes_of(rgb: np.ndarray, *, is_spread: bool = False) -> list[np.ndarray]:
    """Of whole blocks: luma, then chroma at half the size.

    `is_spread` says that a decoder interpolated the chroma from that size, which is undone.
    """
    half = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    _, red, blue = cv2.split(cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb))
    if is_spread:
        red, blue = (cv2.sepFilter2D(each, -1, _UNSPREAD, _UNSPREAD) for each in (red, blue))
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
        half = halves[min(at, 1)]
        steps = np.stack([half, 1 / (half * half + 1)])
        _compare_blocks(
            expected[at], found[at], steps, weights, np.empty(192, float32), blocks, sums[at]
        )
    return planes, Sums(*sums[0].tolist())


@fast_kernel
def _compare_blocks(
    expected: np.ndarray,
    found: np.ndarray,
    steps: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
    blocks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in `blocks`, and add to `sums`, for one plane of each picture.

    `steps` has the half steps, and then the weight that each gives an error.
    """
    pitch, zero = found.shape[1], repeat(0, float32, 8)
    for row in range(blocks.shape[1]):
        coded_error = expected_error = overshot = coded = zero
        strong = strong_change = fine_error = fine_novelty = zero
        for column in range(blocks.shape[2]):
            low, high, excess = zero + 255, zero, zero
            for y in range(8):
                at = (8 * row + y) * pitch + 8 * column
                source = cast(cast(load(expected, at, 8), int32), float32)
                low, high = lesser(low, source), greater(high, source)
                store(scratch, 8 * y, source)
                store(scratch, 64 + 8 * y, cast(cast(load(found, at, 8), int32), float32) - source)
            _transform(scratch, 0)
            _transform(scratch, 64)
            for at in range(0, 64, 8):
                source, change, half = (
                    load(scratch, at, 8),
                    load(scratch, 64 + at, 8),
                    load(steps, at, 8),
                )
                is_low, middle = load(_LOW, at, 8), load(_MIDDLE, at, 8)
                beyond = greater(abs(change) - half - _ROUNDING, 0)
                excess += load(weights, at, 8) * beyond * beyond
                is_coded = where(abs(source + change) > half, is_low, 0)
                share = is_coded * load(steps, 64 + at, 8)
                # One changed spot must not outweigh the rest.
                coded_error += share * lesser(change * change, 4 * (half + 1) * (half + 1))
                expected_error += share * (half * half * (1 / 3) + 0.1)
                overshot, coded = overshot + where(beyond > 0, is_coded, 0), coded + is_coded
                telling = where(abs(source) > 12 + 3 * half, middle * source, 0)
                strong, strong_change = strong + telling * source, strong_change + telling * change
                fine_error += (1 - is_low) * change * change
                fine_novelty += (1 - is_low) * change * (source + change)
            blocks[EXCESS, row, column] = np.sqrt(total(excess)) / 8
            blocks[CONTRAST, row, column] = greatest(high) + greatest(0 - low)
            blocks[MEAN, row, column], blocks[SHIFT, row, column] = scratch[0] / 8, scratch[64] / 8
        for at, each in enumerate(
            (
                coded_error,
                expected_error,
                overshot,
                coded,
                strong,
                strong_change,
                fine_error,
                fine_novelty,
            )
        ):
            sums[at] += total(each)


@fast_step
def _transform(scratch: np.ndarray, start: int) -> None:
    """The DCT of 64 values, in place. It uses the 64 from 128 on."""
    for frequency in range(8):
        line = repeat(0, float32, 8)
        for y in range(8):
            line += load(scratch, start + 8 * y, 8) * BASIS[frequency, y]
        store(scratch, 128 + 8 * frequency, line)
    for frequency in range(8):
        line = repeat(0, float32, 8)
        for x in range(8):
            line += load(_TRANSPOSED, 8 * x, 8) * item(scratch, 128 + 8 * frequency + x)
        store(scratch, start + 8 * frequency, line)
