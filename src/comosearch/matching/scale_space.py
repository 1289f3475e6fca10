"""A picture blurred more and more, and the peaks of the Hessian's determinant in it."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from comosearch.common.jit import fast_kernel, fast_step, lowest_bit
from comosearch.common.lanes import Lanes, as_bits, greater, item, lane_numbers, load, store

LEVELS = 3
"""In an octave, which has one more on either side for its peaks to be compared with."""
FIRST_BLUR = 1.2

_DEPTH = LEVELS + 2
_LEAST_SIDE = 12
_LEAST_RESPONSE = 2.0  # That of a blob six grey levels deep.
_SPAN = 32  # Pixels at a time. A row's last span runs over into the next row.
_SLACK = 2 * _SPAN

_BLURS = FIRST_BLUR * 2 ** (np.arange(_DEPTH) / LEVELS)
_WEIGHTS = (_BLURS**4).astype(float32)


def _half_gaussian(sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(round(3 * sigma) + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - 1)).astype(float32)


_TAPS = [_half_gaussian(step) for step in np.sqrt(np.diff(_BLURS**2, prepend=0.5**2))]


class Pyramid(NamedTuple):
    values: np.ndarray
    """float32: all the levels of one octave after another, and then some slack."""
    octaves: np.ndarray
    """int64 (n, 3): the start, height and width of each."""
    peaks: np.ndarray
    """float32 (n, 5): x, y and level in the octave, the response, and the octave."""


def build_pyramid(grey: np.ndarray) -> Pyramid:
    """Of a float32 picture."""
    (height, width), end, octaves = grey.shape, 0, []
    while min(height, width) >= _LEAST_SIDE:
        octaves.append((end, height, width))
        end, height, width = end + _DEPTH * height * width, -(-height // 2), -(-width // 2)
    values = np.empty(end + _SLACK, float32)
    values[end:] = 0
    rows = np.zeros((4, _DEPTH, grey.shape[1] + _SLACK), float32)
    found = [np.empty((0, 5), float32)]
    for number, (start, height, width) in enumerate(octaves):
        levels = values[start : start + _DEPTH * height * width].reshape(_DEPTH, height, width)
        levels[-1 if number == 0 else 0] = grey  # There it can be read beyond its end.
        for level in range(number > 0, _DEPTH):
            _blur(levels[level - 1], _TAPS[level], rows[0, 0], levels[level])
        peaks = np.empty((height * width // 16 + 16, 5), float32)
        found.append(peaks[: _find_peaks(levels, rows, peaks)])
        found[-1][:, 4], grey = number, levels[LEVELS, ::2, ::2]
    return Pyramid(values, np.array(octaves, np.int64).reshape(-1, 3), np.concatenate(found))


@fast_kernel
def _blur(grey: np.ndarray, taps: np.ndarray, line: np.ndarray, blurred: np.ndarray) -> None:
    """With the picture mirrored about its outermost pixels."""
    (height, width), reach = grey.shape, len(taps) - 1
    for y in range(height):
        for x in range(0, width, _SPAN):
            sums = load(grey, y * width + x, _SPAN) * item(taps, 0)
            for away in range(1, reach + 1):
                above, below = abs(y - away), height - 1 - abs(height - 1 - y - away)
                pair = load(grey, above * width + x, _SPAN) + load(grey, below * width + x, _SPAN)
                sums += pair * item(taps, away)
            store(line, reach + x, sums)
        last = reach + width - 1
        for away in range(1, reach + 1):
            line[reach - away], line[last + away] = line[reach + away], line[last - away]
        for x in range(0, width, _SPAN):
            sums = load(line, reach + x, _SPAN) * item(taps, 0)
            for away in range(1, reach + 1):
                pair = load(line, reach + x - away, _SPAN) + load(line, reach + x + away, _SPAN)
                sums += pair * item(taps, away)
            store(blurred, y * width + x, sums)


@fast_kernel
def _find_peaks(levels: np.ndarray, rows: np.ndarray, peaks: np.ndarray) -> int:
    """`rows` holds three rows of responses at each level in turn, and then their greatest."""
    _, height, width = levels.shape
    pitch, count = rows.shape[2], 0
    for y in range(1, height - 1):
        above, middle, below, tallest = rows[(y + 1) % 3], rows[(y + 2) % 3], rows[y % 3], rows[3]
        for level in range(_DEPTH):
            for x in range(1, width - 1, _SPAN):
                at = level * pitch + x
                found = _response(levels, (level * height + y) * width + x) * item(_WEIGHTS, level)
                store(below, at, found)
                earlier = greater(load(above, at, _SPAN), load(middle, at, _SPAN))
                store(tallest, at, greater(found, earlier))
        for level in range(1, _DEPTH - 1 if y >= 3 else 0):
            for x in range(2, width - 2, _SPAN):
                at = level * pitch + x
                rival = greater(load(above, at, _SPAN), load(below, at, _SPAN))
                for beside in (-pitch - 1, -pitch, 1 - pitch, -1, 1, pitch - 1, pitch, pitch + 1):
                    rival = greater(rival, load(tallest, at + beside, _SPAN))
                is_peak = load(middle, at, _SPAN) > greater(rival, _LEAST_RESPONSE)
                waiting = as_bits(is_peak & (lane_numbers(np.int32, _SPAN) < width - 2 - x))
                while waiting and count < len(peaks):
                    lane = lowest_bit(waiting)
                    waiting &= waiting - 1
                    here, peak = at + lane, peaks[count]
                    value = peak[3] = item(middle, here)
                    peak[0] = (
                        x + lane + vertex(item(middle, here - 1), value, item(middle, here + 1))
                    )
                    peak[1] = y - 1 + vertex(item(above, here), value, item(below, here))
                    finer, coarser = item(middle, here - pitch), item(middle, here + pitch)
                    peak[2] = level + vertex(finer, value, coarser)
                    count += 1
    return count


@fast_step
def _response(levels: np.ndarray, at: int) -> Lanes:
    up, down, twice = at - levels.shape[2], at + levels.shape[2], load(levels, at, _SPAN) * 2
    xx = load(levels, at - 1, _SPAN) + load(levels, at + 1, _SPAN) - twice
    yy = load(levels, up, _SPAN) + load(levels, down, _SPAN) - twice
    xy = load(levels, up - 1, _SPAN) + load(levels, down + 1, _SPAN)
    xy = (xy - load(levels, up + 1, _SPAN) - load(levels, down - 1, _SPAN)) * 0.25
    return abs(xx * yy - xy * xy)


@fast_step
def vertex(before: float32, peak: float32, after: float32) -> float32:
    """How far from the middle one of three samples their parabola peaks."""
    bend = peak + peak - before - after
    return float32(0.5) * (after - before) / bend if bend > 1e-9 else float32(0)
