"""k-means, through FAISS."""

from collections.abc import Callable

import numpy as np

Clustering = Callable[[np.ndarray, int, int, int], np.ndarray]
"""Does the job of `kmeans`, for a process that must not load FAISS."""


def kmeans(points: np.ndarray, count: int, seed: int, iterations: int = 20) -> np.ndarray:
    """The float32 centres (count, dimensions) of `points`."""
    import faiss

    clustering = faiss.Kmeans(
        points.shape[1],
        count,
        niter=iterations,
        seed=seed,
        min_points_per_centroid=1,
        max_points_per_centroid=2000,
    )
    clustering.train(np.ascontiguousarray(points, dtype=np.float32))
    return np.array(clustering.centroids)
