"""Learning the quantisation levels: an 8-class k-means over each texture class's bins."""

import numpy as np

from comosearch.common.jit import kernel
from comosearch.como.parameters import CLASSES, COLOURS, LEVELS

_MOST_ROUNDS = 300


def learn_levels(histograms: np.ndarray, power: float = 0.5) -> np.ndarray:
    """Levels, (6, 8), from unquantised histograms (n, 144). The lowest of each class is 0.

    The bins are clustered after raising them to `power`. With 1, which is the paper's text, most
    levels go to the few largest bins, and retrieval is much worse than with the authors' table.
    """
    by_class = np.reshape(histograms, (-1, CLASSES, COLOURS)).swapaxes(0, 1).reshape(CLASSES, -1)
    levels = np.zeros((CLASSES, LEVELS))
    for bins, centres in zip(by_class, levels, strict=True):
        if len(values := np.sort(bins[bins > 0]) ** power):
            centres[1:] = values[np.arange(1, LEVELS) * len(values) // LEVELS]
            _settle(values, np.r_[0, values.cumsum()], centres)
    return np.sort(levels) ** (1 / power)


@kernel
def _settle(values: np.ndarray, running_sums: np.ndarray, centres: np.ndarray) -> None:
    """Lloyd's rounds. Clusters of sorted numbers are ranges, so a round takes only 7 bisections."""
    for _ in range(_MOST_ROUNDS):
        end, moved = len(values), False
        for level in range(LEVELS - 1, 0, -1):
            start = np.searchsorted(values, (centres[level - 1] + centres[level]) / 2)
            if start < end:
                mean = (running_sums[end] - running_sums[start]) / (end - start)
                moved |= mean != centres[level]
                centres[level], end = mean, start
        if not moved:
            return
