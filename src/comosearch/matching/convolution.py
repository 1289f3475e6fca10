"""Resizing with a separable filter, in fixed point.

It gives Pillow's pixels to the last bit, several times as quickly. To prove a copy, a whole photo
has to be resized again, and that would otherwise take longer than decoding it.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy import int32, uint8

from comosearch.common.jit import kernel, step
from comosearch.common.lanes import Lanes, cast, greater, item, lesser, load, repeat, store
from comosearch.matching.windows import Box

Lines = tuple[np.ndarray, np.ndarray]
"""Some columns and some rows of a result, each in rising order."""

_BITS = 22
_HALF = 1 << _BITS - 1
_RUN = 32


class Filter(NamedTuple):
    weight: Callable[[np.ndarray, float], np.ndarray]
    """By distance and by an old pixel's width, both in the pixels of the smaller picture."""
    support: int


def _cubic(b: float, c: float, x: np.ndarray, _: float) -> np.ndarray:
    """Mitchell and Netravali's family."""
    near = ((2 - 1.5 * b - c) * x + 2 * b + c - 3) * x * x + 1 - b / 3
    far = (((-b / 6 - c) * x + b + 5 * c) * x - 2 * b - 8 * c) * x + 4 * b / 3 + 4 * c
    return np.where(x < 1, near, far)


LANCZOS = Filter(lambda x, _: np.sinc(x) * np.sinc(x / 3), 3)
CATMULL_ROM = Filter(partial(_cubic, 0, 1 / 2), 2)
MITCHELL = Filter(partial(_cubic, 1 / 3, 1 / 3), 2)
TRIANGLE = Filter(lambda x, _: 1 - x, 1)
AREA = Filter(lambda x, width: ((0.5 - x) / width + 0.5).clip(0, 1), 1)


def convolved(
    pixels: np.ndarray,
    size: tuple[int, int],
    filter: Filter,
    box: Box | None = None,
    only: Lines | None = None,
) -> np.ndarray:
    """Grey or RGB uint8 pixels, or a `box` of them, at this width and height."""
    (height, width), channels = pixels.shape[:2], pixels[0, 0].size
    left, top, right, bottom = np.array(box or (0, 0, width, height), np.float32)
    # Pillow then takes the columns first, and rounds in between.
    if not only and height - size[1] > 2 * max(width - size[0], 0):
        sideways = cv2.transpose(pixels), size[::-1], filter, (top, left, bottom, right)
        return cv2.transpose(convolved(*sideways))
    columns, rows = only or np.s_[:, :]
    across = tuple(each[columns] for each in _taps(filter, width, size[0], left, right))
    down = tuple(each[rows] for each in _taps(filter, height, size[1], top, bottom))
    result = np.empty((len(down[0]), len(across[0]), *pixels.shape[2:]), uint8)
    source = np.ascontiguousarray(pixels).reshape(height, -1)
    source.flags.writeable = False
    line = np.zeros(width * channels + _RUN, int32)
    ring = np.zeros((down[1].shape[1], result[0].size + _RUN), int32)
    _convolve(source, channels, across, down, line, ring, result.reshape(len(result), -1))
    return result


@lru_cache(64)
def _taps(
    filter: Filter, length: int, size: int, start: np.float32, end: np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """For each new pixel, the first old one that counts, and the weights from there on."""
    scale = float(end - start) / size
    centres = (float(start) + (np.arange(size) + 0.5) * scale).clip(0, length)
    stretch = max(scale, 1)
    reach = filter.support * stretch
    count = min(int(np.ceil(2 * reach)), length)
    firsts = (centres - reach + 0.5).astype(np.int64).clip(0, length - count)
    distances = np.abs(firsts[:, None] + np.arange(count) + 0.5 - centres[:, None]) / stretch
    weights = filter.weight(distances, 1 / stretch) * (distances < filter.support)
    weights *= (1 << _BITS) / weights.sum(axis=1, keepdims=True)
    return firsts, (weights + np.copysign(0.5, weights)).astype(int32)


@kernel
def _convolve(
    source: np.ndarray,
    channels: int,
    across: tuple[np.ndarray, np.ndarray],
    down: tuple[np.ndarray, np.ndarray],
    line: np.ndarray,
    ring: np.ndarray,
    result: np.ndarray,
) -> None:
    """The `ring` holds the latest rows that have their new width."""
    (firsts, weights), (count, pitch), width, done = down, ring.shape, result.shape[1], 0
    for y in range(len(result)):
        for row in range(greater(done, firsts[y]), firsts[y] + count):
            for x in range(source.shape[1]):
                line[x] = item(source, row * source.shape[1] + x)
            _along(line, channels, across, ring, row % count * pitch)
        done, oldest = firsts[y] + count, firsts[y] % count
        for x in range(0, width, _RUN):
            total, place = repeat(_HALF, int32, _RUN), oldest
            for tap in range(count):
                total += load(ring, place * pitch + x, _RUN) * item(weights, y * count + tap)
                place = place + 1 if place + 1 < count else 0
            if x + _RUN <= width:
                store(result, y * width + x, cast(_rounded(total), uint8))
            else:
                store(line, 0, _rounded(total))
                for rest in range(width - x):
                    result[y, x + rest] = line[rest]


@step
def _along(
    line: np.ndarray, channels: int, taps: tuple[np.ndarray, np.ndarray], ring: np.ndarray, at: int
) -> None:
    """Lanes beyond a pixel's channels are overwritten by the next."""
    firsts, weights = taps
    count = weights.shape[1]
    for x in range(len(firsts)):
        total, first = repeat(_HALF, int32, 4), item(firsts, x) * channels
        for tap in range(count):
            total += load(line, first + tap * channels, 4) * item(weights, x * count + tap)
        store(ring, at + x * channels, _rounded(total))


@step
def _rounded(total: Lanes) -> Lanes:
    return lesser(greater(total >> _BITS, 0), 255)
