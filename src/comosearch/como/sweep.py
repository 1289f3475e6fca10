"""One pass down a picture that gives the CoMo histograms of many equal boxes.

Each block is measured once and added to a running total for its column of cells. A box's
histogram is then the totals under it at its bottom edge, less those at its top edge.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from comosearch.common.jit import aligned_zeros, intrinsic, kernel
from comosearch.como.blocks import drop_flat_blocks, mean_colours, raw_moments
from comosearch.como.colour import MEMBERSHIP_ROWS, memberships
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


def box_histograms(
    rgb: np.ndarray,
    grey: np.ndarray,
    grid: tuple[int, int, int, int],
    corners: np.ndarray,
    parameters: Parameters,
) -> np.ndarray:
    """Unnormalised histograms (n, 144) of boxes whose `corners` (n, 2) are in cells, as x, y.

    `grid` is the `block_grid` of one box.
    """
    block_width, block_height, box_columns, box_rows = grid
    columns, rows = corners.max(axis=0) * CELL + (box_columns, box_rows)
    sums = np.zeros((len(corners), CELL_SIZE), np.int64)
    _sweep(
        rgb.reshape(len(rgb), -1),
        grey,
        (block_width, block_height, int(columns), int(rows)),
        (box_columns, box_rows),
        np.ascontiguousarray(corners, dtype=np.int64),
        (*texture_constants(parameters), parameters.min_entropy_bits),
        aligned_zeros((-(-columns // CELL), CELL_SIZE), np.int64),
        (np.empty((4, RUN * block_width)), np.empty((10 + HU_MOMENTS) * RUN)),
        tuple(np.empty(rows * RUN, np.int32) for rows in (3 * block_width, 3, MEMBERSHIP_ROWS)),
        (np.zeros(256 + RUN * block_width, np.int64), np.empty(RUN, np.uint8)),
        sums,
    )
    return as_bins(sums)


def as_bins(sums: np.ndarray) -> np.ndarray:
    """From sums in the layout of cells, (n, CELL_SIZE), to histograms (n, 144)."""
    by_class = sums.reshape(-1, COLOURS, _LANES)[..., :CLASSES].transpose(0, 2, 1)
    return by_class.astype(np.float64, order="C").reshape(-1, BINS)


@kernel
def _sweep(
    rows: np.ndarray,
    grey: np.ndarray,
    grid: tuple[int, int, int, int],
    box: tuple[int, int],
    corners: np.ndarray,
    constants: tuple[np.ndarray, np.ndarray, np.ndarray, float],
    cells: np.ndarray,
    moment_scratch: tuple[np.ndarray, np.ndarray],
    colour_scratch: tuple[np.ndarray, ...],
    class_scratch: tuple[np.ndarray, np.ndarray],
    sums: np.ndarray,
) -> None:
    width, height, columns, row_count = grid
    weights, centres, thresholds, min_bits = constants
    grey_columns, moments = moment_scratch
    hu = moments[-HU_MOMENTS * RUN :]
    colour_columns, means, colours = colour_scratch
    entropy_scratch, classes = class_scratch
    box_cells = -(-box[0] // CELL)
    for row in range(row_count):
        if row % CELL == 0:
            _add_edges(cells, corners, row, box_cells, -1, sums)
        top = row * height
        for first in range(0, columns, RUN):
            left, count = first * width, min(RUN, columns - first)
            raw_moments(grey, left, top, width, height, count, grey_columns, moments)
            hu_invariants(moments, count, hu)
            if len(weights):
                balance(hu, count)
                weigh(hu, count, weights, hu)
            texture_classes(hu, count, centres, thresholds, classes)
            drop_flat_blocks(
                grey, left, top, width, height, count, min_bits, entropy_scratch, classes
            )
            mean_colours(rows, left, top, width, height, count, colour_columns, means)
            memberships(means, count, colours)
            add_blocks(colours, classes, first, count, cells)
        if (row + 1 - box[1]) % CELL == 0:
            _add_edges(cells, corners, row + 1 - box[1], box_cells, 1, sums)


@kernel
def add_blocks(
    colours: np.ndarray, classes: np.ndarray, first: int, count: int, cells: np.ndarray
) -> None:
    """Add a run of blocks, from column `first` on, to the totals of the `cells` they lie in."""
    for i in range(count):
        cell = ((first + i) // CELL) * CELL_SIZE
        hue = cell + colours[9 * RUN + i] * _LANES
        next_hue = cell + colours[10 * RUN + i] * _LANES
        lanes = classes[i]
        for shade in range(3):
            step = shade * _LANES
            _add_to_lanes(cells, cell + step, lanes, colours[shade * RUN + i])
            _add_to_lanes(cells, hue + step, lanes, colours[(3 + shade) * RUN + i])
            _add_to_lanes(cells, next_hue + step, lanes, colours[(6 + shade) * RUN + i])


@kernel
def _add_edges(
    cells: np.ndarray, corners: np.ndarray, top: int, box_cells: int, sign: int, sums: np.ndarray
) -> None:
    for box in range(len(corners)):
        if corners[box, 1] * CELL == top:
            for cell in range(corners[box, 0], corners[box, 0] + box_cells):
                for index in range(CELL_SIZE):
                    sums[box, index] += sign * cells[cell, index]


@intrinsic
def _add_to_lanes(_: Any, array: Any, start: Any, lanes: Any, weight: Any) -> Any:
    """`array.flat[start + i] += weight` for each bit i of `lanes`, as one vector operation."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.IntType(64), _LANES)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        chosen = builder.bitcast(arguments[2], ir.VectorType(ir.IntType(1), _LANES))
        one = builder.insert_element(vector(None), arguments[3], ir.IntType(32)(0))
        every = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _LANES)(None))
        added = builder.select(chosen, every, vector(None))
        builder.store(builder.add(builder.load(address, align=8), added), address, align=8)

    return types.void(array, types.int64, types.uint8, types.int64), generate
