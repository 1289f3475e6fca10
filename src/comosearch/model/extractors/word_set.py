"""Which CoMo words a picture has, at one bit a word."""

import numpy as np

from comosearch.model.extractors.base import Arrays, GlobalDescriptor, Settings
from comosearch.model.extractors.words import Words, codebook_of
from comosearch.model.extractors.working_image import WorkingImage


class WordSet(GlobalDescriptor):
    """Settings: `words`, the codebook's size."""

    uses_como = True
    images_needed = staticmethod(Words.images_needed)
    sample = staticmethod(Words.sample)
    learn = staticmethod(Words.learn)

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self._codebook = codebook_of(self)
        self.size = -(-len(self._codebook) // 64) * 8

    def describe(self, image: WorkingImage) -> bytes:
        present = np.zeros(8 * self.size, bool)
        present[self._codebook.nearest(image.patch_codes)] = True
        return np.packbits(present).tobytes()

    def keys(self, records: np.ndarray) -> np.ndarray:
        return records

    def sketches(self, records: np.ndarray) -> np.ndarray:
        return records[:, :0]  # Its weight is too small to change which pictures are candidates.

    def similarity(self, distances: np.ndarray, norm: float, norms: np.ndarray) -> np.ndarray:
        return (norm + norms - distances) / 2 / np.sqrt(norm * norms).clip(1)
