"""One pass down a picture that gives the CoMo histograms of many equal boxes.

Each block is measured once and added to a running total for its column of cells. A box's
histogram is then the totals under it at its bottom edge, less those at its top edge.
"""

import numpy as np

from comosearch.common.jit import aligned_zeros, kernel, lowest_bit, step
from comosearch.common.lanes import Lanes, item, lane_numbers, lesser, load, repeat, store
from comosearch.como.blocks import Filter, entropy_filter, measure_blocks
from comosearch.como.colour import GREATEST_WEIGHT, MEMBERSHIP_ROWS, memberships
from comosearch.como.parameters import BINS, CLASSES, COLOURS, HU_MOMENTS, Parameters
from comosearch.como.texture import (
    RUN,
    balance,
    hu_invariants,
    texture_classes,
    texture_constants,
    weigh,
)

CELL = 4
"""Box corners lie on multiples of this many blocks."""

_LANES = 8  # The six classes of a colour, padded to fill a vector register.
CELL_SIZE = COLOURS * _LANES
_PART = CELL_SIZE // 3
_EVERY_CELL = sum(1 << block for block in range(0, RUN, CELL))


def box_histograms(
    pixels: np.ndarray,
    grid: tuple[int, int, int, int],
    corners: np.ndarray,
    parameters: Parameters,
) -> np.ndarray:
    """Unnormalised histograms (n, 144) of boxes whose `corners` (n, 2) are in cells, as x, y.

    `pixels` come from `with_grey`, and `grid` is the `block_grid` of one box.
    """
    block_width, block_height, box_columns, box_rows = grid
    columns, rows = corners.max(axis=0) * CELL + (box_columns, box_rows)
    # Running totals may wrap around. Only their differences need to fit.
    dtype = np.int32 if box_columns * box_rows * GREATEST_WEIGHT < 2**31 else np.int64
    sums = aligned_zeros((len(corners), CELL_SIZE), dtype)
    _sweep(
        pixels,
        (block_width, block_height, int(columns), int(rows)),
        (box_columns, box_rows),
        np.ascontiguousarray(corners, dtype=np.int64),
        texture_constants(parameters),
        entropy_filter(block_width * block_height, parameters.min_entropy_bits),
        aligned_zeros((-(-columns // CELL), CELL_SIZE), dtype),
        aligned_zeros(((10 + HU_MOMENTS) * RUN,), np.float64),
        aligned_zeros(((3 + MEMBERSHIP_ROWS + 1) * RUN + 256,), np.int32),
        sums,
    )
    return as_bins(sums)


def as_bins(sums: np.ndarray) -> np.ndarray:
    """From sums in the layout of cells, (n, CELL_SIZE), to histograms (n, 144)."""
    by_class = sums.reshape(-1, COLOURS, _LANES)[..., :CLASSES].transpose(0, 2, 1)
    return by_class.astype(np.float64, order="C").reshape(-1, BINS)


@kernel
def _sweep(
    pixels: np.ndarray,
    grid: tuple[int, int, int, int],
    box: tuple[int, int],
    corners: np.ndarray,
    constants: tuple[np.ndarray, np.ndarray, np.ndarray],
    filter_: Filter,
    cells: np.ndarray,
    moments: np.ndarray,
    means: np.ndarray,
    sums: np.ndarray,
) -> None:
    width, height, columns, rows = grid
    weights, centres, thresholds = constants
    hu, colours = moments[10 * RUN :], means[3 * RUN :]
    classes, tally = colours[MEMBERSHIP_ROWS * RUN :], means[-256:]
    for row in range(rows + 1):
        if row % CELL == 0 or (row - box[1]) % CELL == 0:
            _add_edges(cells, corners, box, row, sums)
        for first in range(0, columns * (row < rows), RUN):
            corner, count = (
                row * height * pixels.shape[1] + first * width,
                lesser(RUN, columns - first),
            )
            if width == height == 2:  # Most blocks are, and with constants the loops unroll.
                flat = measure_blocks(pixels, corner, 2, 2, count, filter_, tally, moments, means)
            else:
                flat = measure_blocks(
                    pixels, corner, width, height, count, filter_, tally, moments, means
                )
            hu_invariants(moments, count, hu)
            if len(weights):
                balance(hu, count)
                weigh(hu, count, weights, hu)
            texture_classes(hu, count, centres, thresholds, classes)
            memberships(means, count, colours)
            add_blocks(colours, classes, flat, first, count, cells)


@step
def add_blocks(
    colours: np.ndarray, classes: np.ndarray, flat: int, first: int, count: int, cells: np.ndarray
) -> None:
    """Add a run of blocks, from column `first` on, to the totals of the `cells` they lie in.

    `flat` has a bit for each block that is left out.
    """
    kept = ~flat & (-1 if count == RUN else (1 << count) - 1)
    for column in range(CELL):  # Neighbours add to the same totals, and would wait for each other.
        waiting = kept & _EVERY_CELL << column
        while waiting:
            i = lowest_bit(waiting)
            waiting &= waiting - 1
            bits = repeat(item(classes, i), cells.dtype, _LANES)
            chosen = 0 - (bits >> lane_numbers(cells.dtype, _LANES) & 1)
            cell = ((first + i) // CELL) * CELL_SIZE
            hue, next_hue = item(colours, 9 * RUN + i), item(colours, 10 * RUN + i)
            _add_shades(cells, cell, chosen, colours, i)
            _add_shades(cells, cell + hue * _LANES, chosen, colours, 3 * RUN + i)
            _add_shades(cells, cell + next_hue * _LANES, chosen, colours, 6 * RUN + i)


@step
def _add_shades(cells: np.ndarray, start: int, chosen: Lanes, colours: np.ndarray, at: int) -> None:
    for shade in range(3):
        place = start + shade * _LANES
        store(cells, place, load(cells, place, _LANES) + (chosen & item(colours, at + shade * RUN)))


@step
def _add_edges(
    cells: np.ndarray, corners: np.ndarray, box: tuple[int, int], row: int, sums: np.ndarray
) -> None:
    """Of the boxes that start or end above this row."""
    for number in range(len(corners)):
        left, top = corners[number, 0], corners[number, 1] * CELL
        if row != top and row != top + box[1]:
            continue
        for part in range(0, CELL_SIZE, _PART):
            under = repeat(0, cells.dtype, _PART)
            for cell in range(left, left - (-box[0] // CELL)):
                under += load(cells, cell * CELL_SIZE + part, _PART)
            # At the top edge this stores the totals, and at the bottom what they have gained.
            place = number * CELL_SIZE + part
            store(sums, place, under - load(sums, place, _PART))
