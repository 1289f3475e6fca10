"""Keypoints: peaks of the Hessian's determinant in scale space, with RootSIFT descriptors.

OpenCV's SIFT doubles the picture before it starts, and takes several times as long.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32

from comosearch.common.jit import fast_kernel, fast_step
from comosearch.common.lanes import (
    Lanes,
    cast,
    every,
    gather,
    greater,
    item,
    lane_numbers,
    lesser,
    load,
    repeat,
    sqrt,
    store,
    view,
    where,
)
from comosearch.matching.gradients import CELLS, DIRECTIONS, fill_cells, root_normalise
from comosearch.matching.scale_space import FIRST_BLUR, LEVELS, build_pyramid, vertex

_CELL_SIGMAS = 3.5
_CELL_SAMPLES = 3
_PATCH = (CELLS + 1) * _CELL_SAMPLES + 2
_LENGTH = CELLS * CELLS * DIRECTIONS
_ANGLE_BINS = 36
_SPREAD_CELL = 32
_SPREAD_SCALE_POWER = 0.25
_CROWDING_POWER = 3.5

_SAMPLES = 8  # Of a patch, at a time.
_ACROSS, _TWICE = 16, 32  # More than the samples in a row that vote for a direction.
_PLACES = np.array(np.divmod(np.arange(-(-(_PATCH**2) // _SAMPLES) * _SAMPLES), _PATCH), float32)
_DOWN, _ALONG = _PLACES - _PATCH // 2
_FALLOFF = np.exp(-0.5 * np.arange(256) / 16).astype(float32)


class Keypoints(NamedTuple):
    frames: np.ndarray
    """float32 (n, 4): x, y, scale and angle, the strongest keypoint first."""
    descriptors: np.ndarray
    """float32 (n, 128)."""


class ScaleSpace:
    """The peaks of a float32 picture, the strongest first. They follow shifts, zooms and turns."""

    def __init__(self, grey: np.ndarray) -> None:
        self.size = grey.shape[1], grey.shape[0]
        self._values, self._octaves, peaks = build_pyramid(grey)
        # Large keypoints are favoured: they survive in smaller and blurrier copies.
        merit = peaks[:, 3] * np.exp2((peaks[:, 4] + peaks[:, 2] / LEVELS) / 2)
        self._peaks = peaks[_best_first(merit)]

    def __len__(self) -> int:
        return len(self._peaks)

    def spread(self, count: int, finest: float) -> np.ndarray:
        """Choose peaks from all over the picture, so that no lettering or texture takes them all.

        Those of a scale below `finest` are left out: in an enlarged picture they are its noise.
        """
        x, y, level, response, octave = self._peaks.T
        scale = FIRST_BLUR * np.exp2(octave + level / LEVELS)
        strength = np.log(response) + _SPREAD_SCALE_POWER * np.log(scale)
        order = np.flatnonzero(scale >= finest)
        order = order[_best_first(strength[order])]
        column, row = (at[order] * np.exp2(octave[order]) // _SPREAD_CELL for at in (x, y))
        cells = (row * (self.size[0] // _SPREAD_CELL + 1) + column).astype(np.uint16)
        by_cell = np.argsort(cells, kind="stable")
        stronger = np.empty(len(order))  # How many of its cell's peaks each is weaker than.
        stronger[by_cell] = np.arange(len(order)) - np.searchsorted(cells[by_cell], cells[by_cell])
        merit = strength[order] - _CROWDING_POWER * np.log1p(stronger)
        return np.sort(order[_best_first(merit)[:count]])

    def describe(self, chosen: np.ndarray | slice) -> Keypoints:
        """The keypoints at some of the peaks."""
        peaks = self._peaks[chosen]
        frames, descriptors = (np.empty((len(peaks), each), float32) for each in (4, _LENGTH))
        # In the order in which they lie, each finds its pixels in the cache.
        order = np.lexsort((peaks[:, 1].astype(np.int16), peaks[:, 4].astype(np.int16)))
        scratch = np.empty(len(_DOWN), float32), np.empty(_ACROSS**2, int32)
        _describe(self._values, self._octaves, peaks, order, *scratch, frames, descriptors)
        return Keypoints(frames, descriptors)


def find_keypoints(grey: np.ndarray, most: int) -> Keypoints:
    """The `most` strongest keypoints of a float32 picture."""
    return ScaleSpace(grey).describe(slice(most))


def _best_first(merits: np.ndarray) -> np.ndarray:
    """A stable order, by sorting whole numbers, which NumPy does in vectors."""
    bits = merits.astype(float32).view(int32).astype(np.int64)
    return (
        np.sort(np.where(bits < 0, bits & 0x7FFFFFFF, -bits) << 32 | np.arange(len(bits)))
        & 0xFFFFFFFF
    )


@fast_kernel
def _describe(
    values: np.ndarray,
    octaves: np.ndarray,
    peaks: np.ndarray,
    order: np.ndarray,
    patch: np.ndarray,
    bins: np.ndarray,
    frames: np.ndarray,
    descriptors: np.ndarray,
) -> None:
    for number in order:
        peak, frame, descriptor = peaks[number], frames[number], descriptors[number]
        x, y, level, octave = peak[0], peak[1], int32(greater(peak[2], 0.5) + 0.5), int32(peak[4])
        height, width = octaves[octave, 1], octaves[octave, 2]
        grey = values[octaves[octave, 0] + (level - 1) * height * width :]
        sigma = FIRST_BLUR * np.exp2(peak[2] / LEVELS)
        point = int32(x + 0.5), int32(y + 0.5)
        count = _votes(grey[height * width :], height, width, point, sigma, bins, patch)
        angle = _main_direction(bins, patch, count, descriptor)
        zoom = 1 << octave
        frame[0], frame[1], frame[2], frame[3] = x * zoom, y * zoom, sigma * zoom, angle

        step = sigma * _CELL_SIGMAS / _CELL_SAMPLES
        cos, sin = step * np.cos(angle), step * np.sin(angle)
        for at in range(0, len(_DOWN), _SAMPLES):
            u, v = load(_ALONG, at, _SAMPLES), load(_DOWN, at, _SAMPLES)
            at_x = lesser(greater(x + u * cos - v * sin, 0), width - 1.001)
            at_y = lesser(greater(y + u * sin + v * cos, 0), height - 1.001)
            store(patch, at, _interpolated(grey, width, at_x, at_y))
        fill_cells(patch, _PATCH, _CELL_SAMPLES, CELLS, CELLS, descriptor)
        root_normalise(descriptor, _LENGTH, 1e-3)


@fast_step
def _interpolated(grey: np.ndarray, width: int, x: Lanes, y: Lanes) -> Lanes:
    left, top = cast(x, int32), cast(y, int32)
    upper = view(gather(grey, 0, top * width + left, np.uint64), float32)  # With its neighbour.
    lower = view(gather(grey, width, top * width + left, np.uint64), float32)
    across, down = x - cast(left, float32), y - cast(top, float32)
    lefts = every(upper, 2, 0) + down * every(lower - upper, 2, 0)
    rights = every(upper, 2, 1) + down * every(lower - upper, 2, 1)
    return lefts + across * (rights - lefts)


@fast_step
def _votes(
    grey: np.ndarray,
    height: int,
    width: int,
    point: tuple[int, int],
    sigma: float,
    bins: np.ndarray,
    votes: np.ndarray,
) -> np.int64:
    """Note the direction and weight of each gradient around a point, and return how many."""
    (x, y), spread, stride, count = point, 2.0 * sigma, 1 if sigma < 1.7 else 2, np.int64(0)
    reach = np.int64(2.3 * spread / stride) * stride
    left, right = -lesser(reach, (x - 1) // stride * stride), lesser(reach, width - 2 - x)
    u = cast(lane_numbers(int32, _ACROSS) * stride + left, float32)
    for v in range(-reach, reach + 1, stride):
        if 0 < y + v < height - 1:
            at = (y + v) * width + x + left
            across = _row(grey, at + 1, stride) - _row(grey, at - 1, stride)
            down = _row(grey, at + width, stride) - _row(grey, at - width, stride)
            distances = cast(lesser((u * u + v * v) * (16 / (spread * spread)), 255), int32)
            weights = gather(_FALLOFF, 0, distances, float32)
            store(votes, count, weights * sqrt(across * across + down * down))
            store(bins, count, cast(_turns(across, down) * _ANGLE_BINS + 0.5, int32))
            count += (right - left) // stride + 1
    return count


@fast_step
def _row(grey: np.ndarray, at: int, stride: int) -> Lanes:
    return load(grey, at, _ACROSS) if stride == 1 else every(load(grey, at, _TWICE), 2, 0)


@fast_step
def _main_direction(bins: np.ndarray, votes: np.ndarray, count: int, raw: np.ndarray) -> float:
    """The direction with the most votes. `raw` is room for 128 values."""
    store(raw, 0, repeat(0, float32, 128))
    for at in range(count):  # Two tallies in turn, so that votes for one bin need not wait.
        raw[np.uint32(item(bins, at) + (at & 1) * 64 + 4)] += item(votes, at)
    store(raw, 0, load(raw, 0, 48) + load(raw, 64, 48))
    raw[4] += raw[4 + _ANGLE_BINS]
    store(raw, 0, load(raw, _ANGLE_BINS, 4))
    store(raw, 4 + _ANGLE_BINS, load(raw, 4, 4))
    smooth = load(raw, 3, 40) * 20 + (load(raw, 2, 40) + load(raw, 4, 40)) * 15
    smooth += (load(raw, 1, 40) + load(raw, 5, 40)) * 6 + load(raw, 0, 40) + load(raw, 6, 40)
    store(votes, 0, smooth)  # From the bin before the first.
    best = 1
    for index in range(2, _ANGLE_BINS + 1):
        best = index if item(votes, index) > item(votes, best) else best
    shift = vertex(item(votes, best - 1), item(votes, best), item(votes, best + 1))
    return (best - 1 + shift) * 2 * np.pi / _ANGLE_BINS


@fast_step
def _turns(dx: Lanes, dy: Lanes) -> Lanes:
    """atan2 as a fraction of a turn, to within a quarter of a degree."""
    ratio = lesser(abs(dx), abs(dy)) / greater(greater(abs(dx), abs(dy)), 1e-9)
    turns = ratio * (0.125 + 0.0435 * (1 - ratio))
    turns = where(abs(dy) > abs(dx), 0.25 - turns, turns)
    turns = where(dx < 0, 0.5 - turns, turns)
    return where(dy < 0, 1 - turns, turns)
