"""SIFT-like descriptors: 4 × 4 cells of 8 gradient directions."""

import numpy as np
from numpy import float32
from numpy.lib.stride_tricks import sliding_window_view

from comosearch.common.jit import aligned_zeros, fast_kernel, inlined

DIRECTIONS = 8
CELLS = 4
_STRIP = 256  # Pixels across at a time. A fixed pitch lets the loops become vector code.


def cell_histograms(grey: np.ndarray, cell: int) -> np.ndarray:
    """Gradient strength by direction in a grid of cells, as (rows, columns, 8).

    Each gradient is shared between its two nearest directions and its four nearest cells.
    """
    rows, columns = (max((side - 2) // cell - 1, 0) for side in grey.shape)
    cells = np.zeros((rows, columns, DIRECTIONS), float32)
    if cells.size:
        sums = aligned_zeros((3 * DIRECTIONS * _STRIP,), float32)
        _cell_histograms(np.ascontiguousarray(grey, float32), cell, sums, cells)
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
def _cell_histograms(grey: np.ndarray, cell: int, sums: np.ndarray, cells: np.ndarray) -> None:
    rows, columns, _ = cells.shape
    below, pooled = sums[DIRECTIONS * _STRIP :], sums[2 * DIRECTIONS * _STRIP :]
    for first in range(0, columns, _STRIP // cell - 1):
        count = min(_STRIP // cell - 1, columns - first)
        # A band of pixel rows lies between the centres of two rows of cells.
        for band in range(rows + 1):
            for i in range(DIRECTIONS * _STRIP):
                sums[i], below[i] = below[i], 0
            for step in range(cell):
                y, left, share = band * cell + step, first * cell, float32((step + 0.5) / cell)
                up, row, down = grey[y, left:], grey[y + 1, left:], grey[y + 2, left:]
                _add_row(up, row, down, (count + 1) * cell, share, sums)
            if band == 0:
                continue
            for i in range(DIRECTIONS * _STRIP):
                pooled[i] = 0
            for step in range(2 * cell):
                shifted, share = sums[step:], float32(1 - abs(step + 0.5 - cell) / cell)
                for i in range(DIRECTIONS * _STRIP):
                    pooled[i] += share * shifted[i]
            for column in range(count):
                for direction in range(DIRECTIONS):
                    at = np.uint64(direction * _STRIP + column * cell)
                    cells[band - 1, np.uint64(first + column), direction] = pooled[at]


@fast_kernel
def _add_row(
    up: np.ndarray, row: np.ndarray, down: np.ndarray, width: int, share: float32, sums: np.ndarray
) -> None:
    for x in range(min(width, _STRIP)):
        dx, dy = row[x + 2] - row[x], down[x + 1] - up[x + 1]
        _add_quarter(dx, dy, share, sums, x)
        _add_quarter(dy, -dx, share, sums, x + 2 * _STRIP)
        _add_quarter(-dx, -dy, share, sums, x + 4 * _STRIP)
        _add_quarter(-dy, dx, share, sums, x + 6 * _STRIP)


@inlined
def _add_quarter(
    along: float32, across: float32, share: float32, sums: np.ndarray, at: int
) -> None:
    """Add a gradient's parts along one axis and the diagonal after it, to two rows of cells."""
    straight = max(along - abs(across), float32(0))
    slanted = max(min(along, across), float32(0)) * float32(2**0.5)
    sums[at] += straight - straight * share
    sums[at + _STRIP] += slanted - slanted * share
    sums[at + DIRECTIONS * _STRIP] += straight * share
    sums[at + (DIRECTIONS + 1) * _STRIP] += slanted * share
