"""The paper's Algorithm 1: the first texture centres, by k-means over random patches."""

import numpy as np

from comosearch.bovw.kmeans import kmeans
from comosearch.como.parameters import CLASSES

_MOST_PATCHES = 40
_LARGEST_SIDE = 80


def random_patches(width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """A random number of squares of various sizes, (n, 4) as x, y, width, height."""
    count = rng.integers(CLASSES, _MOST_PATCHES + 1)
    # Even on a logarithmic scale, since the centres serve blocks from 2 pixels a side upwards.
    sides = np.exp(rng.uniform(np.log(2), np.log(_LARGEST_SIDE), (count, 1))).astype(np.int64)
    sides = np.minimum(sides, min(width, height))
    return np.hstack([rng.integers((width, height) - sides + 1), sides, sides])


def first_centres(hu: np.ndarray, seed: int = 0, weights: np.ndarray | None = None) -> np.ndarray:
    """The six k-means centres, (6, 7), of Hu vectors (n, 7) whose columns count by `weights`."""
    scale = 1 if weights is None else weights
    return kmeans(hu * scale, CLASSES, seed).astype(np.float64) / scale
