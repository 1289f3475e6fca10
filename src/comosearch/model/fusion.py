"""From each global descriptor's similarities to one number for a pair of pictures."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

_LEAST_DEVIATION = 0.02
STATISTICS = np.dtype(("<f4", 2))
"""The record of an S-norm: the mean and deviation of a picture's similarity to the cohort."""


@dataclass(frozen=True)
class Group:
    """Global descriptors whose weighted similarities are added, and then normalised together."""

    name: str
    weights: dict[str, float]
    is_normalised: bool
    """Whether the model has a cohort of unrelated pictures for it."""

    @property
    def s_norm(self) -> str:
        """The name of the record that holds a picture's `STATISTICS`."""
        return f"{self.name}_s_norm"

    @property
    def weight(self) -> float:
        return round(sum(self.weights.values()), 6)

    def mean(self, similarities: Mapping[str, np.ndarray]) -> np.ndarray:
        each = [weight * similarities[name] for name, weight in self.weights.items()]
        return np.sum(each, axis=0) / self.weight


def cohort_statistics(similarities: np.ndarray) -> bytes:
    """The record of an S-norm, from a picture's similarity to each of the cohort."""
    # The nearest few may be the picture itself and other shots of it.
    unrelated = np.sort(similarities)[: -min(4, len(similarities) // 4) or None]
    return np.array((unrelated.mean(), max(unrelated.std(), _LEAST_DEVIATION)), "<f4").tobytes()


def s_norm(similarities: np.ndarray, query: bytes, others: np.ndarray) -> np.ndarray:
    """Similarities in deviations above what is usual for the two pictures.

    Some pictures are a little like everything, and this discounts them.
    """
    (mean, deviation), (means, deviations) = np.frombuffer(query, "<f4"), others.T
    return ((similarities - mean) / deviation + (similarities - means) / deviations) / 2
