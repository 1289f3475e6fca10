"""Which CoMo words a picture has, at one bit a word."""

import numpy as np

from comosearch.bovw.codebook import Codebook
from comosearch.model.extractors.base import Arrays, Channel, Settings, View
from comosearch.model.extractors.words import Words


class WordSet(Channel):
    """Settings: `words`, the codebook's size."""

    images_needed = staticmethod(Words.images_needed)
    sample = staticmethod(Words.sample)
    learn = staticmethod(Words.learn)

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self._codebook = Codebook(arrays["codebook"])
        self.size = -(-len(self._codebook) // 64) * 8

    def describe(self, view: View) -> np.ndarray:
        present = np.zeros(8 * self.size, bool)
        present[self._codebook.nearest(view.patch_codes)] = True
        return np.packbits(present)

    def compare(self, query: np.ndarray, records: np.ndarray) -> np.ndarray:
        one, many = query.view(np.uint64), records.view(np.uint64)
        shared, own = (np.bitwise_count(bits).sum(axis=1) for bits in (many & one, many))
        return shared / np.sqrt(own * np.bitwise_count(one).sum()).clip(1)

    def keys(self, records: np.ndarray) -> np.ndarray:
        return records[:, :0]  # Its weight is too small to change which pictures are candidates.

    sketches = keys
