"""What a channel is given, and what it must provide."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from comosearch._arrays import as_rgb, fitted
from comosearch.como import Parameters, describe_patches
from comosearch.como.descriptor import PATCH_SIDES

Settings = dict[str, Any]
Arrays = dict[str, np.ndarray]

SKETCH_BYTES = 256
"""The size of a picture's compressed key."""


class View:
    """A picture at working size, and the local features that channels share, each made once."""

    def __init__(self, rgb: np.ndarray, parameters: Parameters) -> None:
        self.rgb = as_rgb(rgb)
        self.parameters = parameters

    @cached_property
    def patch_codes(self) -> np.ndarray:
        """CoMo of random patches. A picture too small for any is enlarged first."""
        rgb, enlarged_side = self.rgb, PATCH_SIDES[-1]
        if min(rgb.shape[:2]) < PATCH_SIDES[0] and max(rgb.shape[:2]) < enlarged_side:
            rgb = fitted(rgb, enlarged_side)
        return describe_patches(rgb, self.parameters)[1]


class Channel(ABC):
    """Describes a picture in a record of `size` bytes, and compares such records."""

    size: int

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        self.settings, self.arrays = settings, arrays

    @staticmethod
    def images_needed(settings: Settings) -> int:
        """The fewest pictures that `learn` can work from."""
        return 0

    @staticmethod
    def sample(view: View, settings: Settings) -> np.ndarray:
        """What `learn` needs from one training picture."""
        return np.empty(0)

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        """The arrays that the model keeps for this channel."""
        return {}

    @abstractmethod
    def describe(self, view: View) -> np.ndarray:
        """The picture's record, uint8 (size,)."""

    @abstractmethod
    def compare(self, query: np.ndarray, records: np.ndarray) -> np.ndarray:
        """The similarity of one record to each of `records` (n, size): 1 if they are the same."""

    @abstractmethod
    def keys(self, records: np.ndarray) -> np.ndarray:
        """What FAISS searches: float32 vectors by Euclidean distance, or uint8 bits by Hamming."""

    def sketches(self, records: np.ndarray) -> np.ndarray:
        """Compressed keys, uint8 bits, for large collections: the signs of random projections."""
        keys = self.keys(records)
        return np.packbits(keys @ self._directions > 0, axis=1)

    @cached_property
    def _directions(self) -> np.ndarray:
        dimensions = self.keys(np.zeros((1, self.size), np.uint8)).shape[1]
        # This generator's stream is frozen, so stored sketches outlive NumPy's releases.
        random_bytes = np.random.RandomState(0).bytes(dimensions * SKETCH_BYTES)
        bits = np.unpackbits(np.frombuffer(random_bytes, np.uint8)).reshape(dimensions, -1)
        return bits.astype(np.float32) - 0.5
