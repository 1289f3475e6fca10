"""Fisher vectors, kept as one bit a dimension.

A mixture of Gaussians models descriptors in general. A picture's vector says, for each Gaussian
and dimension, whether its own descriptors lie above the mean, and whether they are more spread.
"""

import numpy as np
from numpy import float32

from comosearch.bovw.kmeans import kmeans
from comosearch.common.arrays import product
from comosearch.common.jit import fast_kernel

_NEGLIGIBLE = 7.0  # A Gaussian less likely than the best by this many nats is passed over.
_PADDING = 0.01  # Added to every variance, so that no Gaussian closes in on one point.
_MOST_STEPS = 12
_LEAST_GAIN = 1e-3


def learn_mixture(
    descriptors: np.ndarray, dimensions: int, components: int, seed: int
) -> dict[str, np.ndarray]:
    """Principal axes of `descriptors`, and a diagonal Gaussian mixture along them."""
    centre = descriptors.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(descriptors.T))
    variances, axes = variances[::-1][:dimensions], axes[:, ::-1][:, :dimensions]
    axes = axes / np.sqrt(max(variances.mean(), 1e-12))
    points = (descriptors - centre) @ axes
    means, variances = _fitted_gaussians(points, kmeans(points, components, seed, iterations=10))
    arrays = {"axes": np.vstack([axes, -centre @ axes]), "means": means, "variances": variances}
    return {name: array.astype(float32) for name, array in arrays.items()}


def _fitted_gaussians(points: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and variances, by expectation-maximisation from these means.

    It is scikit-learn's `GaussianMixture`, which cannot be used beside FAISS: on macOS each brings
    an OpenMP runtime, and two in one process crash.
    """
    terms = np.hstack([points, points**2], dtype=float)
    padded = np.tile((points.var(axis=0) + _PADDING) / 2, (len(means), 1))
    masses, last_fit = np.ones(len(means)), -np.inf
    for _ in range(_MOST_STEPS):
        slopes, offsets = _log_density(means, padded)
        shares = terms @ slopes
        shares += offsets + np.log(masses / masses.sum())
        shares -= (best := shares.max(axis=1, keepdims=True))
        np.exp(shares, out=shares)
        shares /= (totals := shares.sum(axis=1, keepdims=True))
        masses = shares.sum(axis=0) + 1e-15
        means, squares = np.split(shares.T @ terms / masses[:, None], 2, axis=1)
        padded = squares - means**2 + _PADDING
        if abs((fit := np.mean(best + np.log(totals))) - last_fit) < _LEAST_GAIN:
            break
        last_fit = fit
    return means, padded - _PADDING


def _log_density(means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and offsets: a Gaussian's log density is linear in a point and its squares."""
    slopes = np.ascontiguousarray(np.hstack([means / variances, -0.5 / variances]).T)
    return slopes, -0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)


class FisherEncoder:
    """Encodes with the arrays of `learn_mixture`."""

    def __init__(self, axes: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
        self._axes, self._means, self._variances = axes, means, variances
        self._slopes, self._offsets = _log_density(means, variances + float32(_PADDING))
        self.size = means.size * 2 // 8

    def bits(self, descriptors: np.ndarray) -> np.ndarray:
        """uint8 (size,), the most telling dimensions first. No descriptors give all zeros."""
        if not len(descriptors):
            return np.zeros(self.size, np.uint8)
        points = product(descriptors, self._axes[:-1])
        terms = np.empty((len(points), len(self._slopes)), float32)
        _with_squares(points, self._axes[-1], terms)
        sums = np.zeros((len(self._means), len(self._slopes)), float32)
        scratch = np.zeros((3, len(self._means)), float32)
        likely = np.empty(len(self._means), np.uint32)
        _gather(terms, product(terms, self._slopes), self._offsets, scratch, likely, sums)
        first, second = np.split(sums / scratch[0][:, None], 2, axis=1)
        spread = second - 2 * self._means * first + self._means**2
        signs = np.stack([(first > self._means).T, (spread > self._variances).T], axis=1)
        return np.packbits(signs.reshape(-1))


@fast_kernel
def _with_squares(points: np.ndarray, shift: np.ndarray, terms: np.ndarray) -> None:
    for row in range(len(points)):
        plain, squared = terms[row], terms[row, len(shift) :]
        for i in range(len(shift)):
            plain[i] = value = points[row, i] + shift[i]
            squared[i] = value * value


@fast_kernel
def _gather(
    terms: np.ndarray,
    densities: np.ndarray,
    offsets: np.ndarray,
    scratch: np.ndarray,
    likely: np.ndarray,
    sums: np.ndarray,
) -> None:
    masses, nearest, least_gap = scratch[0], scratch[1], scratch[2]
    components = len(offsets)
    for k in range(components):
        least_gap[k] = 1e30
    for row in range(len(terms)):
        gaps, best = densities[row], float32(-1e30)
        for k in range(components):
            gaps[k] += offsets[k]
            best = np.fmax(best, gaps[k])
        for k in range(components):
            gaps[k] = best - gaps[k]
        for k in range(components):
            gap, least, so_far = gaps[k], least_gap[k], nearest[k]
            nearest[k], least_gap[k] = (float32(row) if gap < least else so_far), min(least, gap)
        count = 0
        for k in range(components):
            likely[np.uint64(count)] = k
            count += gaps[k] < float32(_NEGLIGIBLE)
        total = float32(0)
        for at in range(count):
            gaps[likely[at]] = share = np.exp(-gaps[likely[at]])
            total += share
        for at in range(count):
            share, own = gaps[likely[at]] / total, sums[likely[at]]
            masses[likely[at]] += share
            for i in range(len(own)):
                own[i] += share * terms[row, i]
    # A Gaussian that nothing fell in speaks for the descriptor that came closest.
    for k in range(components):
        if masses[k] == 0:
            masses[k] = 1
            for i in range(terms.shape[1]):
                sums[k, i] = terms[int(nearest[k]), i]
