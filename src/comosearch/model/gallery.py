"""Many pictures' features in a form that a query can search: a FAISS index for each extractor."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from comosearch.matching.flat_index import FlatIndex, squared_norms
from comosearch.matching.inverted_file import InvertedFile, Lookups, Postings
from comosearch.matching.local_features import LocalFeatures
from comosearch.model.extractors.base import Arrays, Features
from comosearch.model.fusion import STATISTICS, Group, s_norm

if TYPE_CHECKING:
    from comosearch.model.model import Model

_LOCAL = "local_features"
_STARTS = "local_features/starts"

Records = Callable[[str], Iterable[Sequence[bytes]]]
"""Given an extractor's name, yields the records of a gallery's pictures, some at a time."""


class Probe:
    """A query's features under one model, and the keys that are made of them."""

    def __init__(self, model: "Model", features: Features) -> None:
        self.model, self.features = model, features
        self._keys: dict[tuple[str, bool], np.ndarray] = {}

    def key(self, name: str, *, compressed: bool) -> np.ndarray:
        if (name, compressed) not in self._keys:
            key = self.model.keys(name, [self.features[name]], compressed=compressed)
            self._keys[name, compressed] = key
        return self._keys[name, compressed]

    @cached_property
    def local_features(self) -> LocalFeatures:
        return LocalFeatures.read(self.features[_LOCAL])

    def lookups(self, lists: int) -> Lookups:
        """Where its keypoints look in an inverted file: in about so many `lists`."""
        return Lookups.of(self.local_features, self.model.local_features.vocabulary, lists)


class Gallery:
    """Pictures are known by their position. With `compressed` keys, similarities are estimates."""

    def __init__(self, model: "Model", arrays: Arrays, *, compressed: bool = False) -> None:
        """`arrays` are all that needs saving, and may lie in a mapped file."""
        self.arrays, self.compressed, self._model = arrays, compressed, model
        self._indexes = {
            name: FlatIndex(arrays[name]) for name in model.descriptors if name in arrays
        }

    @classmethod
    def build(cls, model: "Model", records: Records, *, compressed: bool = False) -> "Gallery":
        arrays = cls.index_descriptors(model, records, model.descriptors, compressed=compressed)
        for group in model.groups:
            if group.is_normalised and not compressed:
                joined = b"".join(b"".join(some) for some in records(group.s_norm))
                arrays[group.s_norm] = np.frombuffer(joined, STATISTICS)
        for name, each in model.descriptors.items():
            arrays |= each.scanned_arrays(records(name))
        return cls(model, arrays, compressed=compressed)

    def add_inverted_file(self, batches: Iterable[Postings]) -> None:
        """So that its keypoints can be voted with too."""
        words = len(self._model.local_features.vocabulary)
        self.arrays[_LOCAL], self.arrays[_STARTS] = InvertedFile.serialise(words, batches)

    @cached_property
    def inverted_file(self) -> InvertedFile:
        return InvertedFile(self.arrays[_LOCAL], self.arrays[_STARTS])

    @classmethod
    def of(cls, model: "Model", pictures: Sequence[Features]) -> "Gallery":
        """Of pictures whose features are in memory."""
        return cls.build(model, lambda name: [[features[name] for features in pictures]])

    @staticmethod
    def index_descriptors(
        model: "Model", records: Records, names: Iterable[str], *, compressed: bool = False
    ) -> Arrays:
        arrays = {}
        for name in names:
            keys = np.vstack([model.keys(name, r, compressed=compressed) for r in records(name)])
            if keys.shape[1]:
                arrays[name] = FlatIndex.serialise(keys)
            if not compressed:
                arrays[f"{name}/norms"] = squared_norms(keys)
        return arrays

    def similarities(self, probe: Probe) -> np.ndarray:
        """The fusion of the global descriptors, for each picture."""
        if self.compressed:
            return self._estimates(probe)
        total = np.zeros(1)
        for group in self._model.groups_in(probe.features):
            found = self.group_similarities(probe, group)
            if group.is_normalised:
                found = s_norm(found, probe.features[group.s_norm], self.arrays[group.s_norm])
            total = total + group.weight * found
        return total

    def group_similarities(self, probe: Probe, group: Group) -> np.ndarray:
        """The weighted mean of one group's similarities, before any S-norm."""
        each = {}
        for name in group.weights:
            key = probe.key(name, compressed=False)
            each[name] = self._model.descriptors[name].similarity(
                self._indexes[name].distances(key).astype(np.float64),
                float(squared_norms(key)[0]),
                self.arrays[f"{name}/norms"].astype(np.float64),
            )
        return group.mean(each)

    def _estimates(self, probe: Probe) -> np.ndarray:
        total = np.zeros(1, np.float32)
        for name, index in self._indexes.items():
            if name not in probe.features:
                continue
            key = probe.key(name, compressed=True)
            weight = self._model.descriptors[name].settings.get("weight", 1) / key.size
            total = total - index.distances(key).astype(np.float32) * np.float32(weight)
        return total
