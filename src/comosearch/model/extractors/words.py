"""The published method: a histogram of CoMo words."""

import numpy as np

from comosearch.bovw.codebook import Codebook
from comosearch.bovw.kmeans import Clustering, kmeans
from comosearch.bovw.weighting import Weighting, inverse_document_frequency
from comosearch.como.descriptor import PATCHES
from comosearch.como.parameters import BINS
from comosearch.model.extractors.base import Arrays, GlobalDescriptor, Settings
from comosearch.model.extractors.working_image import WorkingImage

MOST_WORDS = 32768

_LEAST_PATCHES_A_WORD = 5
_ENOUGH_PATCHES_A_WORD = 120


class Words(GlobalDescriptor):
    """Settings: `words`, the codebook's size, and `weighting`, a SMART name."""

    size = 2 * PATCHES
    uses_como = True

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self.codebook = codebook_of(self)
        self._weighting = Weighting(settings["weighting"], self.array("idf", (settings["words"],)))

    @staticmethod
    def images_needed(settings: Settings) -> int:
        return max(2, -(-settings["words"] * _LEAST_PATCHES_A_WORD // PATCHES))

    @classmethod
    def sample(cls, image: WorkingImage) -> np.ndarray:
        return image.patch_codes

    @staticmethod
    def learn(
        samples: list[np.ndarray], settings: Settings, seed: int, cluster: Clustering = kmeans
    ) -> Arrays:
        words = settings["words"]
        step = max(1, len(samples) * PATCHES // (max(words, 512) * _ENOUGH_PATCHES_A_WORD))
        patches = np.concatenate([codes[at % step :: step] for at, codes in enumerate(samples)])
        codebook = Codebook.learn(patches, words, seed, cluster)
        idf = inverse_document_frequency([codebook.nearest(codes) for codes in samples], words)
        return {"codebook": codebook.quarters, "idf": idf}

    def describe(self, image: WorkingImage) -> bytes:
        return self.record(image.patch_codes)

    def record(self, patch_codes: np.ndarray) -> bytes:
        """The sorted words of a picture's patches."""
        return np.sort(self.codebook.nearest(patch_codes)).astype("<u2").tobytes()

    def keys(self, records: np.ndarray) -> np.ndarray:
        return self._weighting.histograms(records.view("<u2"))

    def similarity(self, distances: np.ndarray, norm: float, norms: np.ndarray) -> np.ndarray:
        """2 a·b / (a·a + b·b): the cosine of unit vectors, and in the order of Tanimoto's."""
        total = norm + norms
        return (total - distances) / total.clip(1e-30)


def codebook_of(extractor: GlobalDescriptor) -> Codebook:
    """The codebook among an extractor's arrays."""
    if not 2 <= (words := extractor.settings["words"]) <= MOST_WORDS:
        raise ValueError(f"a codebook has from 2 to {MOST_WORDS} words")
    return Codebook(extractor.array("codebook", (words, BINS), np.uint8))
