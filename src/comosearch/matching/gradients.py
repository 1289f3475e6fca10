"""SIFT-like descriptors: 4 × 4 cells of 8 gradient directions."""

import numpy as np
from numpy import float32
from numpy.lib.stride_tricks import sliding_window_view

from comosearch._jit import fast_kernel

DIRECTIONS = 8
CELLS = 4


def cell_histograms(grey: np.ndarray, cell: int) -> np.ndarray:
    """Gradient strength by direction in a grid of cells, as (rows, columns, 8).

    Each gradient is shared between its two nearest directions and its four nearest cells.
    """
    rows, columns = (max((side - 2) // cell - 1, 0) for side in grey.shape)
    cells = np.zeros((rows, columns, DIRECTIONS), float32)
    if cells.size:
        width = (columns + 1) * cell
        scratch = np.zeros((3, DIRECTIONS, width), float32)
        _cell_histograms(np.ascontiguousarray(grey, float32), cell, scratch, cells)
    return cells


def windows(cells: np.ndarray, side: int = CELLS, step: int = 1) -> np.ndarray:
    """Every `step`th square of `side` cells, flattened, as (rows, columns, values)."""
    values = side * side * cells.shape[2]
    if min(cells.shape[:2]) < side:
        return np.empty((0, 0, values), cells.dtype)
    squares = sliding_window_view(cells, (side, side, cells.shape[2]))[::step, ::step]
    return squares.reshape(*squares.shape[:2], values).copy()


@fast_kernel
def root_normalise(descriptors: np.ndarray, floor: float) -> None:
    """RootSIFT, in place. Rows that sum to less than about `floor` shrink towards zero."""
    for row in range(len(descriptors)):
        values, total = descriptors[row], float32(floor)
        for i in range(len(values)):
            total += values[i]
        for i in range(len(values)):
            values[i] = np.sqrt(values[i] / total)


@fast_kernel
def _cell_histograms(grey: np.ndarray, cell: int, scratch: np.ndarray, cells: np.ndarray) -> None:
    width = scratch.shape[2]
    zero, root_two = float32(0), float32(2**0.5)
    dx, dy = scratch[2, 0], scratch[2, 1]
    for band in range(len(cells) + 1):
        # A band of pixel rows lies between the centres of two rows of cells.
        above, below = scratch[band % 2], scratch[1 - band % 2]
        for step in range(cell):
            y = band * cell + step
            up, middle, down = grey[y], grey[y + 1], grey[y + 2]
            for x in range(width):
                dx[x] = middle[x + 2] - middle[x]
                dy[x] = down[x + 1] - up[x + 1]
            share = float32((step + 0.5) / cell)
            for quarter in range(4):
                cos, sin = (
                    float32((quarter == 0) - (quarter == 2)),
                    float32((quarter == 1) - (quarter == 3)),
                )
                straight_above, straight_below = above[2 * quarter], below[2 * quarter]
                slant_above, slant_below = above[2 * quarter + 1], below[2 * quarter + 1]
                for x in range(width):
                    along, across = cos * dx[x] + sin * dy[x], cos * dy[x] - sin * dx[x]
                    straight = max(along - abs(across), zero)
                    slant = max(min(along, across), zero) * root_two
                    straight_above[x] += straight - straight * share
                    straight_below[x] += straight * share
                    slant_above[x] += slant - slant * share
                    slant_below[x] += slant * share
        for direction in range(DIRECTIONS):
            line = above[direction]
            if band > 0:
                before = zero
                for column in range(cells.shape[1] + 1):
                    whole = right = zero
                    for step in range(cell):
                        value = line[np.uint64(column * cell + step)]
                        whole += value
                        right += value * (float32(step) + float32(0.5))
                    right /= float32(cell)
                    if column > 0:
                        cells[band - 1, column - 1, direction] = before + whole - right
                    before = right
            for x in range(width):
                line[x] = 0
