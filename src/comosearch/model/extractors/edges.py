"""Upright edges and their colours, on a dense grid: what two shots of one scene share."""

import numpy as np

from comosearch.common.arrays import fitted, resized
from comosearch.common.jit import fast_kernel
from comosearch.common.lanes import load, store
from comosearch.matching.gradients import DIRECTIONS, cell_histograms, root_normalise
from comosearch.model.extractors.fisher import FisherVector
from comosearch.model.extractors.working_image import WorkingImage

_PICTURE_SIDES = (240, 170, 120)
_CELL = 4
_WINDOW = 3
_GRADIENTS, _COLOURS = _WINDOW * DIRECTIONS, _WINDOW * 3  # Values in a row of a window.
_FAINT = 20 * _WINDOW**2  # Gradients that sum to less than this are mostly noise.
_HEIGHT_WEIGHT = 0.7


class Edges(FisherVector):
    descriptor_length = _WINDOW * (_GRADIENTS + _COLOURS) + 1

    @staticmethod
    def descriptors(image: WorkingImage) -> np.ndarray:
        half = fitted(image.grey, _PICTURE_SIDES[0])
        grids = [
            cell_histograms(fitted(half, side, (_WINDOW + 2) * _CELL), _CELL)
            for side in _PICTURE_SIDES
        ]
        counts = [(len(grid) - _WINDOW + 1) * (grid.shape[1] - _WINDOW + 1) for grid in grids]
        found = np.empty((sum(counts), Edges.descriptor_length), np.float32)
        for cells, windows in zip(grids, np.split(found, np.cumsum(counts[:-1])), strict=True):
            colours = resized(image.colours, (cells.shape[1], len(cells))) / _WINDOW
            _describe_windows(cells, colours, windows)
        return found


@fast_kernel
def _describe_windows(cells: np.ndarray, colours: np.ndarray, windows: np.ndarray) -> None:
    width = cells.shape[1]
    rows, columns = len(cells) - _WINDOW + 1, width - _WINDOW + 1
    for row in range(rows):
        for column in range(columns):
            window = windows[row * columns + column]
            for y in range(_WINDOW):
                at = (row + y) * width + column
                store(window, y * _GRADIENTS, load(cells, at * DIRECTIONS, _GRADIENTS))
                store(window, _WINDOW * _GRADIENTS + y * _COLOURS, load(colours, at * 3, _COLOURS))
            root_normalise(window, _WINDOW * _GRADIENTS, _FAINT)
            # Sky is above and ground below, however the camera pans.
            window[-1] = _HEIGHT_WEIGHT * row / (rows - 1) if row else 0
