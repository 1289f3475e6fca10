"""What the extractors made of Fisher vectors share."""

from abc import abstractmethod

import numpy as np

from comosearch.bovw.fisher import FisherEncoder, learn_mixture
from comosearch.common.errors import InputError
from comosearch.model.extractors.base import Arrays, GlobalDescriptor, Settings
from comosearch.model.extractors.working_image import WorkingImage

_DESCRIPTORS_A_SAMPLE = 200
_MOST_DESCRIPTORS = 120_000


class FisherVector(GlobalDescriptor):
    """A subclass says only what its local descriptors are.

    Settings: the mixture's `dimensions` and `components`, and the bytes of a `sketch`.
    """

    descriptor_length: int

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        dimensions, components = settings["dimensions"], settings["components"]
        self._encoder = FisherEncoder(
            self.array("axes", (self.descriptor_length + 1, dimensions)),
            self.array("means", (components, dimensions)),
            self.array("variances", (components, dimensions)),
        )
        self.size = self._encoder.size
        if self.size % 8 or settings["sketch"] not in range(8, self.size + 1, 8):
            raise ValueError("a Fisher vector and its sketch are multiples of 64 bits")

    @staticmethod
    @abstractmethod
    def descriptors(image: WorkingImage) -> np.ndarray:
        """float32 (n, descriptor_length)."""

    @classmethod
    def sample(cls, image: WorkingImage) -> np.ndarray:
        return (
            np.random.default_rng(0)
            .permutation(cls.descriptors(image))[:_DESCRIPTORS_A_SAMPLE]
            .copy()
        )

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        each = -(-_MOST_DESCRIPTORS // len(samples))
        descriptors = np.concatenate([sample[:each] for sample in samples])
        if len(descriptors) < 10 * settings["components"]:
            raise InputError("These pictures have too little detail to learn from. Add photos.")
        return learn_mixture(descriptors, settings["dimensions"], settings["components"], seed)

    def describe(self, image: WorkingImage) -> bytes:
        return self._encoder.bits(self.descriptors(image)).tobytes()

    def keys(self, records: np.ndarray) -> np.ndarray:
        return records

    def sketches(self, records: np.ndarray) -> np.ndarray:
        return records[:, : self.settings["sketch"]]

    def similarity(self, distances: np.ndarray, norm: float, norms: np.ndarray) -> np.ndarray:
        # Having nothing to describe does not make two pictures alike.
        return (1 - distances / (4 * self.size)) * (norm * norms > 0)
