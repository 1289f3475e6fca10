"""The published method: a histogram of CoMo words."""

import numpy as np

from comosearch.bovw.codebook import Codebook
from comosearch.bovw.weighting import Weighting, inverse_document_frequency
from comosearch.como.descriptor import PATCHES
from comosearch.model.extractors.base import Arrays, Channel, Settings, View

_LEAST_PATCHES_A_WORD = 5
_ENOUGH_PATCHES_A_WORD = 120


class Words(Channel):
    """Settings: `words`, the codebook's size, and `weighting`, a SMART name."""

    size = 2 * PATCHES

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self._codebook = Codebook(arrays["codebook"])
        self._weighting = Weighting(settings["weighting"], arrays["rarity"])

    @staticmethod
    def images_needed(settings: Settings) -> int:
        return max(2, -(-settings["words"] * _LEAST_PATCHES_A_WORD // PATCHES))

    @classmethod
    def sample(cls, view: View) -> np.ndarray:
        return view.patch_codes

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        words = settings["words"]
        step = max(1, len(samples) * PATCHES // (max(words, 512) * _ENOUGH_PATCHES_A_WORD))
        patches = np.concatenate([codes[at % step :: step] for at, codes in enumerate(samples)])
        codebook = Codebook.learn(patches, words, seed)
        rarity = inverse_document_frequency([codebook.nearest(codes) for codes in samples], words)
        return {"codebook": codebook.quarters, "rarity": rarity}

    def describe(self, view: View) -> np.ndarray:
        return self.record(view.patch_codes)

    def record(self, patch_codes: np.ndarray) -> np.ndarray:
        """The sorted words of a picture's patches, as bytes."""
        return np.sort(self._codebook.nearest(patch_codes)).astype("<u2").view(np.uint8)

    def compare(self, query: np.ndarray, records: np.ndarray) -> np.ndarray:
        return self._weighting.similarities(query.view("<u2"), records.view("<u2"))

    def keys(self, records: np.ndarray) -> np.ndarray:
        return self._weighting.histograms(records.view("<u2"))
