"""Upright edges and their colours, on a dense grid: what two shots of one scene share."""

import numpy as np

from comosearch.common.arrays import fitted, resized
from comosearch.matching.gradients import DIRECTIONS, cell_histograms, root_normalise, windows
from comosearch.model.extractors.fisher import FisherVector
from comosearch.model.extractors.working_image import WorkingImage

_PICTURE_SIDES = (240, 170, 120)
_CELL = 4
_WINDOW = 3
_FAINT = 20 * _WINDOW**2  # Gradients that sum to less than this are mostly noise.
_HEIGHT_WEIGHT = 0.7


class Edges(FisherVector):
    descriptor_length = _WINDOW**2 * (DIRECTIONS + 3) + 1

    @staticmethod
    def descriptors(image: WorkingImage) -> np.ndarray:
        found = []
        half = fitted(image.grey, _PICTURE_SIDES[0])
        for side in _PICTURE_SIDES:
            cells = cell_histograms(fitted(half, side, (_WINDOW + 2) * _CELL), _CELL)
            gradients = windows(cells, _WINDOW)
            rows, columns, values = gradients.shape
            root_normalise(gradients.reshape(-1, values), _FAINT)
            colours = resized(image.colours, (cells.shape[1], cells.shape[0])) / _WINDOW
            # Sky is above and ground below, however the camera pans.
            heights = np.linspace(0, _HEIGHT_WEIGHT, rows, dtype=np.float32).repeat(columns)
            parts = [gradients, windows(colours, _WINDOW), heights.reshape(rows, columns, 1)]
            found.append(np.concatenate(parts, axis=2).reshape(rows * columns, -1))
        return np.concatenate(found)
