"""Fisher vectors, kept as one bit a dimension.

A mixture of Gaussians models descriptors in general. A picture's vector says, for each Gaussian
and dimension, whether its own descriptors lie above the mean, and whether they are more spread.
"""

import numpy as np
from numpy import float32

from comosearch.bovw.kmeans import kmeans
from comosearch.common.arrays import product
from comosearch.common.jit import aligned_zeros, fast_kernel, fast_step, lowest_bit
from comosearch.common.lanes import (
    Lanes,
    as_bits,
    greater,
    greatest,
    item,
    load,
    repeat,
    store,
    total,
    where,
)

_NEGLIGIBLE = 7.0  # A Gaussian less likely than the best by this many nats is passed over.
_PADDING = 0.01  # Added to every variance, so that no Gaussian closes in on one point.
_MOST_STEPS = 12
_LEAST_GAIN = 1e-3
_GAUSSIANS, _TERMS = 64, 48  # At a time.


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
        slopes, offsets = _log_density(means, variances + float32(_PADDING))
        # Filled up to whole vectors, with terms that are zero and Gaussians that are never likely.
        more_terms, more_gaussians = -len(slopes) % _TERMS, -len(offsets) % _GAUSSIANS
        self._slopes = np.pad(slopes, ((0, more_terms), (0, more_gaussians)))
        self._offsets = np.pad(offsets, (0, more_gaussians), constant_values=-1e30)
        self.size = means.size * 2 // 8

    def bits(self, descriptors: np.ndarray) -> np.ndarray:
        """uint8 (size,), the most telling dimensions first. No descriptors give all zeros."""
        if not len(descriptors):
            return np.zeros(self.size, np.uint8)
        terms = np.empty((len(descriptors), len(self._slopes)), float32)
        _with_squares(product(descriptors, self._axes[:-1]), self._axes[-1], terms)
        densities = product(terms, self._slopes)
        sums = aligned_zeros(self._slopes.shape[::-1], float32)
        masses, shares = np.zeros((2, len(sums)), float32)
        _gather(terms, densities, self._offsets, shares, masses, sums)
        components, dimensions = self._means.shape
        # A Gaussian that nothing fell in speaks for the descriptor that came closest.
        empty = np.flatnonzero(masses[:components] == 0)
        sums[empty], masses[empty] = terms[densities.T[empty].argmax(axis=1)], 1
        moments = sums[:components] / masses[:components, None]
        first, second = moments[:, :dimensions], moments[:, dimensions : 2 * dimensions]
        spread = second - 2 * self._means * first + self._means**2
        signs = np.stack([(first > self._means).T, (spread > self._variances).T], axis=1)
        return np.packbits(signs.reshape(-1))


@fast_kernel
def _with_squares(points: np.ndarray, shift: np.ndarray, terms: np.ndarray) -> None:
    for row in range(len(points)):
        plain, squared, rest = terms[row], terms[row, len(shift) :], terms[row, 2 * len(shift) :]
        for i in range(len(shift)):
            plain[i] = value = points[row, i] + shift[i]
            squared[i] = value * value
        for i in range(len(rest)):
            rest[i] = 0


@fast_kernel
def _gather(
    terms: np.ndarray,
    densities: np.ndarray,
    offsets: np.ndarray,
    shares: np.ndarray,
    masses: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Share each row of `terms` among its likely Gaussians. `densities` come to peak at zero."""
    for row in range(len(terms)):
        own, density = terms[row], densities[row]
        best = repeat(-1e30, float32, _GAUSSIANS)
        for first in range(0, len(offsets), _GAUSSIANS):
            best = greater(
                best, load(density, first, _GAUSSIANS) + load(offsets, first, _GAUSSIANS)
            )
        peak, whole = greatest(best), float32(0)
        for first in range(0, len(offsets), _GAUSSIANS):
            relative = load(density, first, _GAUSSIANS) + load(offsets, first, _GAUSSIANS) - peak
            likelihoods = where(relative > -_NEGLIGIBLE, _exp(relative), 0)
            store(density, first, relative)
            store(shares, first, likelihoods)
            whole += total(likelihoods)
        for first in range(0, len(offsets), _GAUSSIANS):
            some = load(shares, first, _GAUSSIANS) * (1 / whole)
            store(masses, first, load(masses, first, _GAUSSIANS) + some)
            likely = as_bits(some > 0)
            while likely:
                gaussian = first + lowest_bit(likely)
                likely &= likely - 1
                share = item(shares, gaussian) / whole
                for i in range(0, len(own), _TERMS):
                    at = gaussian * len(own) + i
                    store(sums, at, load(sums, at, _TERMS) + load(own, i, _TERMS) * share)


@fast_step
def _exp(x: Lanes) -> Lanes:
    """From minus `_NEGLIGIBLE` to 0, within two parts in 10,000."""
    x = greater(x, -_NEGLIGIBLE) * (1 / 32)
    root = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(5):
        root *= root
    return root
