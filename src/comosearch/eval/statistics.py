"""How sure a mean over queries is.

Queries of one group show the same thing and succeed or fail together, so whole groups are
resampled. Resampling single queries would make every interval too narrow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 10_000
_AT_ONCE = 250  # Resamples, so that memory does not grow with their number.


@dataclass(frozen=True)
class Estimate:
    """A mean, with its 95 % interval."""

    mean: float
    low: float
    high: float

    def interval(self, style: str = ".4f") -> str:
        """Such as "0.5120 to 0.6004"."""
        return f"{self.low:{style}} to {self.high:{style}}"


@dataclass(frozen=True)
class Difference(Estimate):
    """A mean paired difference, with its two-sided p-value."""

    p: float


def estimate(values: np.ndarray, groups: np.ndarray, seed: int = 0) -> Estimate:
    """The mean of each query's value, with a percentile bootstrap over their `groups`."""
    return estimates(np.asarray(values)[None], groups, seed)[0]


def estimates(rows: np.ndarray, groups: np.ndarray, seed: int = 0) -> list[Estimate]:
    """`estimate` for each of `rows`, (n, queries), on the same resamples. NaN does not count."""
    counts = ~np.isnan(rows)
    totals = np.array([_totals(row, groups) for row in (*np.nan_to_num(rows), *counts)])
    count, means = totals.shape[1], []
    for rng in _batches(seed):
        drawn = rng.integers(count, size=(_AT_ONCE, count)) + count * np.arange(_AT_ONCE)[:, None]
        sums = totals @ np.bincount(drawn.ravel(), minlength=drawn.size).reshape(-1, count).T
        sums, sizes = np.split(sums, 2)
        means.append(sums / np.where(sizes, sizes, np.nan))
    lows, highs = np.nanquantile(np.hstack(means), [0.025, 0.975], axis=1).tolist()
    return [
        Estimate(*row) for row in zip(np.nanmean(rows, axis=1).tolist(), lows, highs, strict=True)
    ]


def difference(
    values: np.ndarray, reference: np.ndarray, groups: np.ndarray, seed: int = 0
) -> Difference:
    """Compare two methods on the same queries, by a paired randomisation test.

    The p-value is how often a difference at least this large arises when a coin decides, for
    each group, which method's results are which.
    """
    gains = np.subtract(values, reference)
    totals = _totals(gains, groups)
    observed = abs(totals.sum()) - 1e-9
    as_large = sum(
        np.count_nonzero(abs(rng.choice([-1.0, 1.0], (_AT_ONCE, len(totals))) @ totals) >= observed)
        for rng in _batches(seed)
    )
    return Difference(
        **vars(estimate(gains, groups, seed)), p=(int(as_large) + 1) / (RESAMPLES + 1)
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted, by Holm's method, for having made all of these tests."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist()


def _totals(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(groups, return_inverse=True)[1], values)


def _batches(seed: int) -> Iterator[np.random.Generator]:
    rng = np.random.default_rng(seed)
    return (rng for _ in range(RESAMPLES // _AT_ONCE))
