"""Blocks that are measured once and kept, so that many texture classes can be tried on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comosearch.common.arrays import as_rgb
from comosearch.common.jit import aligned_zeros, kernel
from comosearch.como.blocks import Filter, block_grid, entropy_filter, measure_blocks, with_grey
from comosearch.como.colour import MEMBERSHIP_ROWS, memberships
from comosearch.como.parameters import HU_MOMENTS, Parameters
from comosearch.como.sweep import CELL, CELL_SIZE, add_blocks, as_bins
from comosearch.como.texture import (
    RUN,
    balance,
    hu_invariants,
    texture_classes,
    texture_constants,
    weigh,
)


@dataclass(frozen=True)
class MeasuredBlocks:
    """The blocks of some pictures' global descriptors that pass the entropy filter, in runs."""

    hu: np.ndarray
    """(runs, 7 × RUN)."""
    colours: np.ndarray
    """(runs, 11 × RUN). A picture's last run is padded with blocks that have no colour."""
    counts: np.ndarray
    """How many blocks each picture has."""
    is_balanced: bool = False

    @classmethod
    def of(cls, rgb: np.ndarray, min_entropy_bits: float) -> "MeasuredBlocks":
        """Measure one picture."""
        rgb = as_rgb(rgb)
        grid = block_grid(rgb.shape[1], rgb.shape[0])
        most = _runs(grid[2] * grid[3])
        hu = np.zeros((most, HU_MOMENTS * RUN))
        colours = np.zeros((most, MEMBERSHIP_ROWS * RUN), np.int32)
        count = _measure(
            with_grey(rgb), grid, entropy_filter(grid[0] * grid[1], min_entropy_bits), hu, colours
        )
        return cls(hu[: _runs(count)], colours[: _runs(count)], np.array([count]))

    @classmethod
    def joined(cls, parts: Sequence["MeasuredBlocks"]) -> "MeasuredBlocks":
        """Several pictures' blocks, in order."""
        return cls(
            np.concatenate([part.hu for part in parts]),
            np.concatenate([part.colours for part in parts]),
            np.concatenate([part.counts for part in parts]),
            parts[0].is_balanced,
        )

    def balanced(self) -> "MeasuredBlocks":
        """The same blocks, for parameters that have `moment_weights`."""
        hu = self.hu.copy()
        _balance_runs(hu)
        return replace(self, hu=hu, is_balanced=True)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The Hu invariants, (count, 7), of random blocks."""
        pictures = rng.choice(len(self.counts), count, p=self.counts / self.counts.sum())
        runs = -(-self.counts // RUN)
        run, place = divmod(rng.integers(self.counts[pictures]), RUN)
        return self.hu.reshape(-1, HU_MOMENTS, RUN)[
            (runs.cumsum() - runs)[pictures] + run, :, place
        ]

    def histograms(self, parameters: Parameters) -> np.ndarray:
        """Each picture's `histogram`, (pictures, 144), at the entropy floor of its measuring."""
        if self.is_balanced != (parameters.moment_weights is not None):
            raise ValueError("Parameters with moment_weights go with balanced blocks, and only so.")
        sums = np.zeros((len(self.counts), CELL_SIZE), np.int64)
        cells = aligned_zeros((RUN // CELL, CELL_SIZE), np.int64)
        _classify(self.hu, self.colours, self.counts, texture_constants(parameters), cells, sums)
        bins = as_bins(sums)
        return bins / bins.sum(axis=1, keepdims=True).clip(1)


def hu_of_boxes(rgb: np.ndarray, boxes: np.ndarray, *, balanced: bool = False) -> np.ndarray:
    """The Hu invariants, (n, 7), of the grey values in `boxes`, (n, 4) as x, y, width, height.

    Sides are rounded down to even numbers, as those of blocks are. An empty box gives zeros.
    """
    rgb, boxes = as_rgb(rgb), np.array(boxes, np.int64)
    if (boxes < 0).any() or (boxes[:, :2] + boxes[:, 2:] > (rgb.shape[1], len(rgb))).any():
        raise ValueError("Expected boxes that lie within the picture.")
    boxes[:, 2:] &= ~1
    found = np.zeros((len(boxes), HU_MOMENTS))
    _hu_of_boxes(with_grey(rgb), boxes, entropy_filter(0, 0), balanced, found)
    return found


def _runs(blocks: int) -> int:
    return -(-blocks // RUN)


@kernel
def _hu_of_boxes(
    pixels: np.ndarray, boxes: np.ndarray, unused: Filter, balanced: bool, found: np.ndarray
) -> None:
    tally, means = np.zeros(256, np.int32), np.empty(3 * RUN, np.int32)
    moments, hu = np.empty(10 * RUN), np.empty(HU_MOMENTS * RUN)
    for box, (left, top, width, height) in enumerate(boxes):
        if width and height:
            corner = top * pixels.shape[1] + left
            measure_blocks(pixels, corner, width, height, 1, unused, tally, moments, means)
            hu_invariants(moments, 1, hu)
            if balanced:
                balance(hu, 1)
            for moment in range(HU_MOMENTS):
                found[box, moment] = hu[moment * RUN]


@kernel
def _measure(
    pixels: np.ndarray,
    grid: tuple[int, int, int, int],
    filter_: Filter,
    all_hu: np.ndarray,
    all_colours: np.ndarray,
) -> int:
    width, height, columns, row_count = grid
    moments, hu = np.empty(10 * RUN), np.empty(HU_MOMENTS * RUN)
    means, colours = np.empty(3 * RUN, np.int32), np.empty(MEMBERSHIP_ROWS * RUN, np.int32)
    tally, kept = np.zeros(256, np.int32), 0
    for top in range(0, row_count * height, height):
        for first in range(0, columns, RUN):
            corner, count = top * pixels.shape[1] + first * width, min(RUN, columns - first)
            flat = measure_blocks(
                pixels, corner, width, height, count, filter_, tally, moments, means
            )
            hu_invariants(moments, count, hu)
            memberships(means, count, colours)
            for i in range(count):
                if not flat >> i & 1:
                    run, place = divmod(kept, RUN)
                    for row in range(HU_MOMENTS):
                        all_hu[run, row * RUN + place] = hu[row * RUN + i]
                    for row in range(MEMBERSHIP_ROWS):
                        all_colours[run, row * RUN + place] = colours[row * RUN + i]
                    kept += 1
    return kept


@kernel
def _balance_runs(hu: np.ndarray) -> None:
    for run in range(len(hu)):
        balance(hu[run], RUN)


@kernel
def _classify(
    hu: np.ndarray,
    colours: np.ndarray,
    counts: np.ndarray,
    constants: tuple[np.ndarray, np.ndarray, np.ndarray],
    cells: np.ndarray,
    sums: np.ndarray,
) -> None:
    weights, centres, thresholds = constants
    weighted, classes, run = np.empty(HU_MOMENTS * RUN), np.empty(RUN, np.int32), 0
    for picture in range(len(counts)):
        for first in range(0, counts[picture], RUN):
            count = min(RUN, counts[picture] - first)
            if len(weights):
                weigh(hu[run], count, weights, weighted)
            values = weighted if len(weights) else hu[run]
            texture_classes(values, count, centres, thresholds, classes)
            add_blocks(colours[run], classes, 0, 0, count, cells)
            run += 1
        for cell in range(len(cells)):
            for index in range(CELL_SIZE):
                sums[picture, index] += cells[cell, index]
                cells[cell, index] = 0
