"""Shape features of a region, taken in a square frame about it."""

from functools import cache

import cv2
import numpy as np

from comosearch.annotate.regions import Regions
from comosearch.common.arrays import resized

_SIDE = 96
_POINTS = 200
_SPANS = (4, 8, 16, 32)
_PIECE_POINTS = 9
# RandomState, because NumPy promises that its numbers never change. Saved models rely on them.
_WAVES = 4 * np.random.RandomState(0).normal(size=(len(_SPANS), 2 * _PIECE_POINTS + 2, 256))


def hog(regions: Regions, cells: int = 10, directions: int = 9) -> np.ndarray:
    """Histograms of edge direction on a grid of cells. Unchanged by shifting and scaling."""
    found = []
    for rgb, mask in regions.crops():
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
        # The offset gives a dark object an outline too, and the blur hides fur and grain.
        framed = cv2.GaussianBlur(_framed((grey + 64) * mask), (0, 0), 1.2)
        found.append(_edge_cells(framed, cells, directions, np.pi))
    return np.array(found)


def outline(regions: Regions, cells: int = 10, directions: int = 12) -> np.ndarray:
    """Which way the region's edge faces, on a grid of cells. Unchanged by shifting and scaling."""
    masks = (cv2.GaussianBlur(_framed(mask), (0, 0), 1) for _, mask in regions.crops())
    return np.array([_edge_cells(mask, cells, directions, 2 * np.pi) for mask in masks])


def fragments(regions: Regions) -> np.ndarray:
    """Which pieces of contour a region has, and roughly where, at four lengths.

    Each piece is described by random Fourier features (Rahimi and Recht, 2007), so the product of
    two regions' means compares every piece of one with every piece of the other. Unchanged by
    shifting and scaling.
    """
    return np.array([_mean_fragments(mask) for _, mask in regions.crops()])


def _mean_fragments(mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    path = max(contours, key=len)[:, 0] @ np.array([1, 1j])
    path = np.append(path, path[0])
    walked = np.append(0, np.abs(np.diff(path)).cumsum())
    points = np.interp(np.arange(_POINTS) * walked[-1] / _POINTS, walked, path)
    places = 1.5 * np.column_stack([points.real, points.imag]) / mask.shape[::-1]
    means = []
    for span, waves in zip(_SPANS, _WAVES, strict=True):
        steps = np.linspace(-span, span, _PIECE_POINTS).astype(int)
        pieces = points[(np.arange(_POINTS)[:, None] + steps) % _POINTS]
        pieces -= pieces.mean(axis=1, keepdims=True)
        pieces /= np.linalg.norm(pieces, axis=1, keepdims=True) + 1e-9
        phases = (np.hstack([pieces.real, pieces.imag, places]) @ waves).astype(np.float32)
        mean = np.append(np.cos(phases).mean(axis=0), np.sin(phases).mean(axis=0))
        means.append(mean / np.linalg.norm(mean))
    return np.concatenate(means)


def _framed(values: np.ndarray) -> np.ndarray:
    """Centre a crop in a square with a margin, keeping its proportions."""
    height, width = values.shape
    side = max(height, width) * 9 // 8 + 2
    square = np.zeros((side, side), np.float32)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = values
    return resized(square, (_SIDE, _SIDE))


def _edge_cells(values: np.ndarray, cells: int, directions: int, period: float) -> np.ndarray:
    down, across = np.gradient(values)
    strength = np.hypot(across, down).reshape(-1)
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
