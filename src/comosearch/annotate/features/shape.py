"""Shape features of a region, taken in a square frame about it."""

from functools import cache

import cv2
import numpy as np

from comosearch._arrays import resized
from comosearch.annotate.regions import Regions

_SIDE = 96


def hog(regions: Regions, cells: int = 10, directions: int = 9) -> np.ndarray:
    """Histograms of edge direction on a grid of cells. Unchanged by shifting and scaling."""
    found = []
    for rgb, mask in regions.crops():
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
        # The offset gives a dark object an outline too.
        found.append(_edge_cells(_framed((grey + 64) * mask), cells, directions, np.pi, 0.5))
    return np.array(found)


def outline(regions: Regions, cells: int = 10, directions: int = 12) -> np.ndarray:
    """Which way the region's edge faces, on a grid of cells. Unchanged by shifting and scaling."""
    masks = (cv2.GaussianBlur(_framed(mask), (0, 0), 1) for _, mask in regions.crops())
    return np.array([_edge_cells(mask, cells, directions, 2 * np.pi, 1) for mask in masks])


def _framed(values: np.ndarray) -> np.ndarray:
    """Centre a crop in a square with a margin, keeping its proportions."""
    height, width = values.shape
    side = max(height, width) * 9 // 8 + 2
    square = np.zeros((side, side), np.float32)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = values
    return resized(square, (_SIDE, _SIDE))


def _edge_cells(
    values: np.ndarray, cells: int, directions: int, period: float, power: float
) -> np.ndarray:
    down, across = np.gradient(values)
    strength = np.hypot(across, down).reshape(-1) ** power
    place = np.arctan2(down, across).reshape(-1) * (directions / period)
    lower = np.floor(place).astype(int)
    planes = np.zeros((directions, values.size), np.float32)
    pixels = np.arange(values.size)
    planes[lower % directions, pixels] = strength * (lower + 1 - place)
    planes[(lower + 1) % directions, pixels] += strength * (place - lower)
    pooling = _cell_weights(cells)
    pooled = (pooling @ planes.reshape(-1, _SIDE, _SIDE) @ pooling.T).reshape(-1).clip(0)
    return pooled / max(pooled.sum(), 1e-9)


@cache
def _cell_weights(cells: int) -> np.ndarray:
    """Overlapping cells, so that a limb which moves a little changes the counts a little."""
    offsets = (np.arange(_SIDE) + 0.5) * cells / _SIDE - (np.arange(cells)[:, None] + 0.5)
    return np.exp(-2 * offsets**2).astype(np.float32)
