"""What an extractor must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from comosearch.common.work import Progress
from comosearch.model.extractors.working_image import WorkingImage

Settings = dict[str, Any]
Arrays = dict[str, np.ndarray]
Features = dict[str, bytes]
"""A picture's records, by the name of the extractor that made each."""

_SKETCH_BYTES = 256


def arrays_of(owner: str, arrays: Arrays) -> Arrays:
    """Those of a model's arrays that are named `owner/array`."""
    prefix = f"{owner}/"
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


class Extractor(ABC):
    """Describes a picture in a record of bytes."""

    revision = 1
    """Grows when the code gives other records for the same settings and arrays."""
    uses_como = False
    """Whether its records depend on the model's CoMo parameters."""
    batch_size = 1
    """How many pictures `describe_many` is best given."""
    is_slow = False
    """Whether new pictures should be searchable without its records first."""
    search_only: tuple[str, ...] = ("weight", "group", "sketch", "weighting", "idf")
    """The settings and arrays that can change without changing a record."""

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        self.settings, self.arrays = settings, arrays

    def array(self, name: str, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
        """One of the extractor's arrays, checked, since compiled loops trust what they get."""
        array = self.arrays[name]
        if array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite {np.dtype(dtype)} of shape {shape}")
        return array

    def prepare(self, progress: Progress) -> None:  # noqa: B027
        """Fetch whatever `describe` needs beyond the model, ahead of the first picture."""

    def side(self, width: int, height: int, usual: int) -> int:
        """The longer side at which it wants a picture of this size. `usual` is the model's."""
        return usual

    def can_compare(self, other: "Extractor") -> bool:
        """Whether a query's record from another version of it can stand in for its own."""
        return False

    @staticmethod
    def images_needed(settings: Settings) -> int:
        """The fewest pictures that `learn` can work from."""
        return 0

    @classmethod
    def sample(cls, image: WorkingImage) -> np.ndarray:
        """What `learn` needs from one training picture."""
        return np.empty(0)

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        """The arrays that the model keeps for this extractor."""
        return {}

    @abstractmethod
    def describe(self, image: WorkingImage) -> bytes:
        """The picture's record."""

    def describe_many(self, images: Sequence[WorkingImage]) -> list[bytes]:
        """The same as `describe` gives each, whatever its company."""
        return [self.describe(image) for image in images]

    @abstractmethod
    def is_record(self, record: bytes) -> bool:
        """Whether stored bytes have the length of a record."""


class GlobalDescriptor(Extractor):
    """Its records, of `size` bytes, stand for the whole picture, and have a FAISS index."""

    size: int

    def is_record(self, record: bytes) -> bool:
        return len(record) == self.size

    def stack(self, records: Sequence[bytes]) -> np.ndarray:
        """Records as the rows of a uint8 array."""
        return np.frombuffer(b"".join(records), np.uint8).reshape(-1, self.size)

    @abstractmethod
    def keys(self, records: np.ndarray) -> np.ndarray:
        """What FAISS holds for stacked records: uint8 bits, or float32 vectors."""

    @abstractmethod
    def similarity(self, distances: np.ndarray, norm: float, norms: np.ndarray) -> np.ndarray:
        """From a key's distances to others, and the squared norms of both: 1 for the same key."""

    def scanned_arrays(self, records: Iterable[Sequence[bytes]]) -> Arrays:
        """What else a gallery keeps of its pictures' records, compressed or not."""
        return {}

    def sketches(self, records: np.ndarray) -> np.ndarray:
        """Compressed keys, uint8 bits, for large collections: the signs of random projections."""
        return np.packbits(self.keys(records) @ self._directions > 0, axis=1)

    @cached_property
    def _directions(self) -> np.ndarray:
        dimensions = self.keys(np.zeros((1, self.size), np.uint8)).shape[1]
        # This generator's stream is frozen, so stored sketches outlive NumPy's releases.
        random_bytes = np.random.RandomState(0).bytes(dimensions * _SKETCH_BYTES)
        bits = np.unpackbits(np.frombuffer(random_bytes, np.uint8)).reshape(dimensions, -1)
        return bits.astype(np.float32) - 0.5
