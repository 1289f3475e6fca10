"""SigLIP's embedding: what a picture means, in a space that phrases share."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from comosearch.common.arrays import fitted
from comosearch.common.jit import fast_kernel
from comosearch.common.work import Progress
from comosearch.model import siglip
from comosearch.model.extractors.base import Arrays, GlobalDescriptor, Settings
from comosearch.model.extractors.working_image import WorkingImage
from comosearch.model.siglip.typical import centred, typical_embedding
from comosearch.model.siglip.weights import REVISION

NAME = "embedding"

_RECORD = np.dtype("<f2")
_ANY_PICTURE = ("a photo", "a picture", "an image", "something")
_PICTURE_SOFTNESS = 0.08
_NUMBERS = ("weight", "neutral", "deviation", "contrast", "fitting", "softness", "alike")


class Embedding(GlobalDescriptor):
    """The record is the embedding as it is. Pictures are compared after centring it."""

    revision = REVISION
    size = siglip.WIDTH * _RECORD.itemsize
    is_slow = True
    search_only = (*GlobalDescriptor.search_only, *_NUMBERS, "centre")

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self._centre = self.array("centre", (siglip.WIDTH,))
        if not all(0 < settings[name] < np.inf for name in _NUMBERS):
            raise ValueError("the embedding's settings are numbers above 0")

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        return {"centre": typical_embedding()}

    def prepare(self, progress: Progress) -> None:
        siglip.prepare(progress=progress)

    def side(self, width: int, height: int, usual: int) -> int:
        return siglip.WORKING_SIDE

    def describe(self, image: WorkingImage) -> bytes:
        return (
            siglip.embed_picture(fitted(image.rgb, siglip.WORKING_SIDE)).astype(_RECORD).tobytes()
        )

    @staticmethod
    def read(record: bytes) -> np.ndarray:
        """The embedding in a record."""
        return np.frombuffer(record, _RECORD).astype(np.float32)

    def keys(self, records: np.ndarray) -> np.ndarray:
        return centred(records.view(_RECORD).astype(np.float32), self._centre)

    def similarity(self, distances: np.ndarray, norm: float, norms: np.ndarray) -> np.ndarray:
        """Not from 0 to 1, but in the deviations of an S-norm, to which it is added."""
        return (1 - distances / 2 - self.settings["neutral"]) / self.settings["deviation"]

    def evidence(self, query: bytes, records: Sequence[bytes]) -> np.ndarray:
        """What it adds to the fused similarity of one picture and each of some others."""
        keys = self.keys(self.stack([query, *records])).astype(np.float64)
        distances = 2 - 2 * np.vecdot(keys[1:], keys[0])
        return self.settings["weight"] * self.similarity(distances, 1, np.ones(len(records)))

    def scanned_arrays(self, records: Iterable[Sequence[bytes]]) -> Arrays:
        """Every embedding in int8. A phrase's cosines are too small for sketches to tell apart."""
        codes, steps, lengths = [], [], []
        for some in records:
            offsets = self.stack(some).view(_RECORD).astype(np.float32) - self._centre
            steps.append(np.abs(offsets).max(axis=1).clip(1e-6) / 127)
            codes.append(np.rint(offsets / steps[-1][:, None]).astype(np.int8))
            lengths.append(np.linalg.norm(offsets, axis=1).clip(1e-6))
        columns = {"codes": codes, "steps": steps, "lengths": lengths}
        return {f"{NAME}/{name}": np.concatenate(parts) for name, parts in columns.items()}

    def phrase(self, text: str) -> np.ndarray:
        """What `scores` compares pictures with.

        Some pictures fit every phrase a little. Taking away part of "a photo" discounts them.
        """
        return siglip.embed_text(text) - np.float32(self.settings["contrast"]) * self._any_picture

    @cached_property
    def _any_picture(self) -> np.ndarray:
        total = np.sum([siglip.embed_text(text) for text in _ANY_PICTURE], axis=0)
        return total / np.linalg.norm(total)

    def scores(self, scanned: Arrays, phrase: np.ndarray, record: bytes | None) -> np.ndarray:
        """From 0 to 1, how well each picture fits a phrase, and is like `record` if it is given."""

        def products(query: np.ndarray) -> np.ndarray:
            found = (
                _products(np.asarray(scanned[f"{NAME}/codes"]), query) * scanned[f"{NAME}/steps"]
            )
            return found.astype(np.float64)

        cosines = products(phrase) + float(np.vecdot(phrase, self._centre))
        fit = _logistic((cosines - self.settings["fitting"]) / self.settings["softness"])
        if record is None:
            return fit
        # A product, so that neither half of "this, but at night" can make up for the other.
        cosines = products(self.keys(self.stack([record]))[0]) / scanned[f"{NAME}/lengths"]
        return np.sqrt(fit * _logistic((cosines - self.settings["alike"]) / _PICTURE_SOFTNESS))


def _logistic(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values))


@fast_kernel
def _products(codes: np.ndarray, query: np.ndarray) -> np.ndarray:
    found = np.empty(len(codes), np.float32)
    for row in range(len(codes)):
        total = np.float32(0)
        for column in range(len(query)):
            total += np.float32(codes[row, column]) * query[column]
        found[row] = total
    return found
