"""Keypoints: peaks of the Hessian's determinant in scale space, with RootSIFT descriptors.

OpenCV's SIFT doubles the picture before it starts, and takes several times as long.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32

from comosearch.common.jit import fast_kernel
from comosearch.matching.gradients import CELLS, DIRECTIONS, cell_histograms, root_normalise

_LEVELS = 3  # In an octave.
_FIRST_BLUR = 1.2
_LEAST_RESPONSE = 2.0  # That of a blob six grey levels deep.
_CELL_SIGMAS = 3.5
_CELL_SAMPLES = 3
_TILE = (CELLS + 2) * _CELL_SAMPLES
_ANGLE_BINS = 36
_SPREAD_CELL = 32
_SPREAD_SCALE_POWER = 0.25
_CROWDING_POWER = 3.5


class Keypoints(NamedTuple):
    frames: np.ndarray
    """float32 (n, 4): x, y, scale and angle, the strongest keypoint first."""
    descriptors: np.ndarray
    """float32 (n, 128)."""


class ScaleSpace:
    """The peaks of a float32 picture, the strongest first. They follow shifts, zooms and turns."""

    def __init__(self, grey: np.ndarray) -> None:
        self.size = grey.shape[1], grey.shape[0]
        self._octaves = _octaves(grey)
        found = [_peaks(levels, number) for number, levels in enumerate(self._octaves)]
        peaks = np.concatenate(found) if found else np.empty((0, 5), float32)
        # Large keypoints are favoured: they survive in smaller and blurrier copies.
        merit = peaks[:, 3] * np.exp2((peaks[:, 4] + peaks[:, 2] / _LEVELS) / 2)
        self._peaks = peaks[np.argsort(-merit, kind="stable")]

    def __len__(self) -> int:
        return len(self._peaks)

    def spread(self, count: int, finest: float) -> np.ndarray:
        """Choose peaks from all over the picture, so that no lettering or texture takes them all.

        Those of a scale below `finest` are left out: in an enlarged picture they are its noise.
        """
        x, y, level, response, octave = self._peaks.T
        scale = _FIRST_BLUR * np.exp2(octave + level / _LEVELS)
        strength = np.log(response) + _SPREAD_SCALE_POWER * np.log(scale)
        order = np.flatnonzero(scale >= finest)
        order = order[np.argsort(-strength[order], kind="stable")]
        column, row = (at[order] * np.exp2(octave[order]) // _SPREAD_CELL for at in (x, y))
        by_cell = np.argsort(cells := row * self.size[0] + column, kind="stable")
        stronger = np.empty(len(order))  # How many of its cell's peaks each is weaker than.
        stronger[by_cell] = np.arange(len(order)) - np.searchsorted(cells[by_cell], cells[by_cell])
        merit = strength[order] - _CROWDING_POWER * np.log1p(stronger)
        return np.sort(order[np.argsort(-merit, kind="stable")[:count]])

    def describe(self, chosen: np.ndarray | slice) -> Keypoints:
        """The keypoints at some of the peaks."""
        peaks = self._peaks[chosen]
        frames = np.empty((len(peaks), 4), float32)
        # All the patches side by side make one picture, whose cells are found in one go.
        tiles = np.zeros((_TILE - 1, len(peaks) * _TILE + 2), float32)
        votes = np.empty((2, _ANGLE_BINS), float32)
        for number, levels in enumerate(self._octaves):
            _cut_patches(levels, number, peaks, votes, frames, tiles)
        cells = cell_histograms(tiles, _CELL_SAMPLES)
        columns = np.arange(len(peaks))[:, None] * (CELLS + 2) + np.arange(CELLS)
        descriptors = np.ascontiguousarray(cells[:, columns].transpose(1, 0, 2, 3)).reshape(
            -1, CELLS * CELLS * DIRECTIONS
        )
        root_normalise(descriptors, 1e-3)
        return Keypoints(frames, descriptors)


def find_keypoints(grey: np.ndarray, most: int) -> Keypoints:
    """The `most` strongest keypoints of a float32 picture."""
    return ScaleSpace(grey).describe(slice(most))


def _octaves(grey: np.ndarray) -> list[np.ndarray]:
    blurs = _FIRST_BLUR * 2 ** (np.arange(_LEVELS + 2) / _LEVELS)
    steps = np.sqrt(np.diff(blurs**2, prepend=0.5**2))
    octaves: list[np.ndarray] = []
    while min(grey.shape) >= 12:
        levels = np.empty((len(blurs), *grey.shape), float32)
        for number, step in enumerate(steps):
            if octaves and number == 0:
                levels[0] = grey
            else:
                size = 2 * round(3 * step) + 1
                grey = cv2.GaussianBlur(grey, (size, size), step, dst=levels[number])
        octaves.append(levels)
        grey = levels[_LEVELS, ::2, ::2]
    return octaves


def _peaks(levels: np.ndarray, octave: int) -> np.ndarray:
    """Rows of x, y, level, response and octave."""
    peaks = np.empty((levels[0].size // 16 + 16, 5), float32)
    responses = np.zeros((3, len(levels), levels.shape[2]), float32)
    count = _find_peaks(levels, responses, np.zeros(levels.shape[2], np.uint8), peaks)
    peaks[:count, 4] = octave
    return peaks[:count]


@fast_kernel
def _find_peaks(
    levels: np.ndarray, responses: np.ndarray, flags: np.ndarray, peaks: np.ndarray
) -> int:
    depth, height, width = levels.shape
    count = 0
    for y in range(1, height - 1):  # Three rows of responses at a time stay in the cache.
        for level in range(depth):
            weight = float32((_FIRST_BLUR * 2 ** (level / _LEVELS)) ** 4)
            up, row, down = levels[level, y - 1], levels[level, y], levels[level, y + 1]
            out = responses[y % 3, level]
            for x in range(width - 2):
                xx = row[x] + row[x + 2] - row[x + 1] - row[x + 1]
                yy = up[x + 1] + down[x + 1] - row[x + 1] - row[x + 1]
                xy = (up[x] + down[x + 2] - up[x + 2] - down[x]) * float32(0.25)
                out[x + 1] = abs(xx * yy - xy * xy) * weight
        if y < 3:
            continue
        above, middle, below = responses[(y - 2) % 3], responses[(y - 1) % 3], responses[y % 3]
        for level in range(1, depth - 1):
            up, row, down = above[level], middle[level], below[level]
            finer, coarser = middle[level - 1], middle[level + 1]
            for x in range(width - 4):
                rival = max(up[x + 1], up[x + 2], up[x + 3], row[x + 1], row[x + 3])
                rival = max(
                    rival, down[x + 1], down[x + 2], down[x + 3], finer[x + 2], coarser[x + 2]
                )
                flags[x] = row[x + 2] > max(rival, float32(_LEAST_RESPONSE))
            for at in range(width - 4):
                if flags[at] and count < len(peaks):
                    x = at + 2
                    value, rival = row[x], float32(0)
                    for other in (level - 1, level + 1):
                        for near in range(x - 1, x + 2):
                            rival = max(
                                rival, above[other, near], middle[other, near], below[other, near]
                            )
                    if value > rival:
                        peaks[count, 0] = x + _vertex(row[x - 1], value, row[x + 1])
                        peaks[count, 1] = y - 1 + _vertex(up[x], value, down[x])
                        peaks[count, 2] = level + _vertex(finer[x], value, coarser[x])
                        peaks[count, 3] = value
                        count += 1
    return count


@fast_kernel
def _vertex(before: float32, peak: float32, after: float32) -> float32:
    """How far from the middle one of three samples their parabola peaks."""
    return float32(0.5) * (after - before) / max(peak + peak - before - after, float32(1e-9))


@fast_kernel
def _cut_patches(
    levels: np.ndarray,
    octave: int,
    peaks: np.ndarray,
    votes: np.ndarray,
    frames: np.ndarray,
    tiles: np.ndarray,
) -> None:
    last_x, last_y = float32(levels.shape[2] - 1.001), float32(levels.shape[1] - 1.001)
    for number in range(len(peaks)):
        if peaks[number, 4] != octave:
            continue
        x, y, level = peaks[number, 0], peaks[number, 1], int(peaks[number, 2] + 0.5)
        sigma = _FIRST_BLUR * 2 ** (peaks[number, 2] / _LEVELS)
        angle = _main_direction(levels[level], int(x + 0.5), int(y + 0.5), sigma, votes)
        frames[number, 0], frames[number, 1] = x * 2**octave, y * 2**octave
        frames[number, 2], frames[number, 3] = sigma * 2**octave, angle
        grey, step = levels[max(level - 1, 0)], sigma * _CELL_SIGMAS / _CELL_SAMPLES
        cos, sin = float32(step * np.cos(angle)), float32(step * np.sin(angle))
        side = len(tiles)
        for row in range(side):
            out, v = tiles[row, number * _TILE :], float32(row - side // 2)
            for column in range(side):
                u = float32(column - side // 2)
                at_x = min(max(x + u * cos - v * sin, float32(0)), last_x)
                at_y = min(max(y + u * sin + v * cos, float32(0)), last_y)
                left, top = np.uint32(at_x), np.uint32(at_y)
                right, bottom = left + np.uint32(1), top + np.uint32(1)
                across, down = at_x - float32(left), at_y - float32(top)
                upper = grey[top, left] + across * (grey[top, right] - grey[top, left])
                lower = grey[bottom, left] + across * (grey[bottom, right] - grey[bottom, left])
                out[column] = upper + down * (lower - upper)


_FALLOFF = np.exp(-0.5 * np.arange(256) / 16).astype(float32)


@fast_kernel
def _main_direction(grey: np.ndarray, x: int, y: int, sigma: float, votes: np.ndarray) -> float:
    """The commonest gradient direction around a point."""
    raw, smooth = votes[0], votes[1]
    for index in range(_ANGLE_BINS):
        raw[index] = 0
    spread = 2.0 * sigma
    stride = 1 if sigma < 1.7 else 2
    reach = int(2.3 * spread / stride) * stride
    per_square = float32(16 / spread**2)
    for v in range(-reach, reach + 1, stride):
        for u in range(-reach, reach + 1, stride):
            if 0 < y + v < grey.shape[0] - 1 and 0 < x + u < grey.shape[1] - 1:
                row, column, one = np.uint64(y + v), np.uint64(x + u), np.uint64(1)
                dx = grey[row, column + one] - grey[row, column - one]
                dy = grey[row + one, column] - grey[row - one, column]
                weight = _FALLOFF[np.uint8(float32(u * u + v * v) * per_square)]
                nearest = np.uint32(_turns(dx, dy) * float32(_ANGLE_BINS) + float32(0.5))
                raw[nearest % np.uint32(_ANGLE_BINS)] += weight * np.sqrt(dx * dx + dy * dy)
    best = 0
    for index in range(_ANGLE_BINS):
        smooth[index] = 0
        for offset, weight in enumerate((1, 6, 15, 20, 15, 6, 1)):
            smooth[index] += weight * raw[(index + offset + _ANGLE_BINS - 3) % _ANGLE_BINS]
        best = index if smooth[index] > smooth[best] else best
    shift = _vertex(smooth[best - 1], smooth[best], smooth[(best + 1) % _ANGLE_BINS])
    return (best + shift) * 2 * np.pi / _ANGLE_BINS


@fast_kernel
def _turns(dx: float32, dy: float32) -> float32:
    """atan2 as a fraction of a turn, to within a quarter of a degree."""
    ratio = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), float32(1e-9))
    turns = ratio * (float32(0.125) + float32(0.0435) * (float32(1) - ratio))
    turns = float32(0.25) - turns if abs(dy) > abs(dx) else turns
    turns = float32(0.5) - turns if dx < 0 else turns
    return float32(1) - turns if dy < 0 else turns
