"""One CoMo descriptor for the whole picture, compared by Tanimoto distance."""

import numpy as np

from comosearch.como import describe, pack, unpack
from comosearch.como.codes import PACKED_BYTES, shares
from comosearch.model.extractors.base import GlobalDescriptor
from comosearch.model.extractors.working_image import WorkingImage


class GlobalCoMo(GlobalDescriptor):
    """It has no settings, and nothing to learn."""

    size = PACKED_BYTES
    uses_como = True

    def describe(self, image: WorkingImage) -> bytes:
        return pack(describe(image.rgb, image.parameters)).tobytes()

    def keys(self, records: np.ndarray) -> np.ndarray:
        return shares(unpack(records)).astype(np.float32)

    def similarity(self, distances: np.ndarray, norm: float, norms: np.ndarray) -> np.ndarray:
        total = norm + norms
        return 1 - (2 * distances / (total + distances).clip(1e-30))
