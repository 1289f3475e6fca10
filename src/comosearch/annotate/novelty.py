"""Noticing a region that is unlike anything in training."""

import numpy as np

from comosearch.annotate.classifiers import Arrays, squared_distances

_MOST_EXAMPLES = 1500
_MARGIN = 1.1


def fit_novelty(vectors: np.ndarray, classes: np.ndarray, folds: np.ndarray) -> Arrays:
    """Keep examples to compare with, and learn how far a fair new one lies from the nearest.

    Each example stands in for a new one, measured against the folds that it is not in.
    """
    order = np.random.default_rng(0).permutation(len(vectors))
    turns = np.empty(len(vectors), int)
    for number in np.unique(classes):
        rows = order[classes[order] == number]
        turns[rows] = np.arange(len(rows))
    kept = np.argsort(turns, kind="stable")[:_MOST_EXAMPLES]  # A rare keyword keeps all it has.
    vectors, folds = vectors[kept], folds[kept]
    distances = squared_distances(vectors, vectors)
    if len(np.unique(folds)) > 1:
        distances[folds[:, None] == folds] = np.inf
        usual = np.quantile(distances.min(axis=1), 0.99)
    else:
        usual = distances.max()
    return {"examples": vectors, "reach": np.array(_MARGIN**2 * usual + 1e-3)}


def is_familiar(novelty: Arrays, vectors: np.ndarray) -> np.ndarray:
    """For each vector, whether some example is within reach."""
    return squared_distances(vectors, novelty["examples"]).min(axis=1) <= novelty["reach"]
