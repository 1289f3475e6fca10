"""SIFT-like descriptors: cells of 8 gradient directions."""

import numpy as np
from numpy import float32

from comosearch.common.jit import fast_kernel, fast_step
from comosearch.common.lanes import greater, item, lesser, load, repeat, sqrt, store, total

DIRECTIONS = 8
CELLS = 4

# A gradient's part along a direction is its lesser distance from the directions on either side.
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_BOUNDS = (2**0.5 * np.sin([_ANGLES + turn * np.pi / 4 for turn in (1, -1, 3, 1)])).astype(float32)


def cell_histograms(grey: np.ndarray, cell: int) -> np.ndarray:
    """Gradient strength by direction in a grid of cells, as (rows, columns, 8).

    Each gradient is shared between its two nearest directions and its four nearest cells.
    """
    rows, columns = (max((side - 2) // cell - 1, 0) for side in grey.shape)
    cells = np.empty((rows, columns, DIRECTIONS), float32)
    if cells.size:
        flat = np.ascontiguousarray(grey, float32).reshape(-1)
        _cell_histograms(flat, grey.shape[1], cell, rows, columns, cells.reshape(-1))
    return cells


@fast_kernel
def _cell_histograms(
    grey: np.ndarray, pitch: int, cell: int, rows: int, columns: int, cells: np.ndarray
) -> None:
    fill_cells(grey, pitch, cell, rows, columns, cells)


@fast_step
def fill_cells(
    grey: np.ndarray, pitch: int, cell: int, rows: int, columns: int, cells: np.ndarray
) -> None:
    """`cell_histograms` of a flat picture, with a direction in each lane."""
    zero = repeat(0, float32, DIRECTIONS)
    a, b = load(_BOUNDS, 0, DIRECTIONS), load(_BOUNDS, DIRECTIONS, DIRECTIONS)
    c, d = load(_BOUNDS, 2 * DIRECTIONS, DIRECTIONS), load(_BOUNDS, 3 * DIRECTIONS, DIRECTIONS)
    # Each square of pixels lies between the centres of four cells.
    for row in range(rows + 1):
        upper_before = lower_before = zero
        for column in range(columns + 1):
            whole = right = lower = lower_right = zero
            for y in range(cell):
                line = line_right = zero
                for x in range(cell):
                    at = (row * cell + y + 1) * pitch + column * cell + x + 1
                    dx = item(grey, at + 1) - item(grey, at - 1)
                    dy = item(grey, at + pitch) - item(grey, at - pitch)
                    parts = greater(lesser(a * dx + b * dy, c * dx + d * dy), 0)
                    line, line_right = line + parts, line_right + parts * ((x + 0.5) / cell)
                share = (y + 0.5) / cell
                whole, right = whole + line, right + line_right
                lower, lower_right = lower + line * share, lower_right + line_right * share
            at = (row * columns + column - 1) * DIRECTIONS
            if column and row < rows:
                store(cells, at, lower_before + lower - lower_right)
            if column and row:
                at -= columns * DIRECTIONS
                upper_left = whole - right - lower + lower_right
                store(
                    cells, at, greater(load(cells, at, DIRECTIONS) + upper_before + upper_left, 0)
                )
            upper_before, lower_before = right - lower_right, lower_right


@fast_step
def root_normalise(descriptor: np.ndarray, length: int, floor: float) -> None:
    """RootSIFT of its first values, in place. If they sum to less than `floor`, they shrink."""
    sums = repeat(floor / DIRECTIONS, float32, DIRECTIONS)
    for at in range(0, length, DIRECTIONS):
        sums += load(descriptor, at, DIRECTIONS)
    scale = 1 / total(sums)
    for at in range(0, length, DIRECTIONS):
        store(descriptor, at, sqrt(load(descriptor, at, DIRECTIONS) * scale))
