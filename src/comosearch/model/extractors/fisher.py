"""What the channels made of Fisher vectors share."""

from abc import abstractmethod

import numpy as np

from comosearch.bovw.fisher import FisherEncoder, learn_mixture
from comosearch.common.errors import InputError
from comosearch.model.extractors.base import Arrays, Channel, Settings, View

_DESCRIPTORS_A_SAMPLE = 200
_MOST_DESCRIPTORS = 120_000


class FisherChannel(Channel):
    """A subclass says only what its local descriptors are.

    Settings: the mixture's `dimensions` and `components`, and the bytes of a `sketch`.
    """

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self._encoder = FisherEncoder(**arrays)
        self.size = self._encoder.size

    @staticmethod
    @abstractmethod
    def descriptors(view: View) -> np.ndarray:
        """float32 (n, values)."""

    @classmethod
    def sample(cls, view: View) -> np.ndarray:
        return (
            np.random.default_rng(0)
            .permutation(cls.descriptors(view))[:_DESCRIPTORS_A_SAMPLE]
            .copy()
        )

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        each = -(-_MOST_DESCRIPTORS // len(samples))
        descriptors = np.concatenate([sample[:each] for sample in samples])
        if len(descriptors) < 10 * settings["components"]:
            raise InputError("These pictures have too little detail to learn from. Add photos.")
        return learn_mixture(descriptors, settings["dimensions"], settings["components"], seed)

    def describe(self, view: View) -> np.ndarray:
        return self._encoder.bits(self.descriptors(view))

    def compare(self, query: np.ndarray, records: np.ndarray) -> np.ndarray:
        if not query.any():  # Having nothing to describe does not make two pictures alike.
            return np.zeros(len(records))
        differing = np.bitwise_count(records.view(np.uint64) ^ query.view(np.uint64))
        similarities = 1 - differing.sum(axis=1, dtype=np.uint32) / (4 * self.size)
        return similarities * records.view(np.uint64).any(axis=1)

    def keys(self, records: np.ndarray) -> np.ndarray:
        return records

    def sketches(self, records: np.ndarray) -> np.ndarray:
        return records[:, : self.settings["sketch"]]
