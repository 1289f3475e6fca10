"""One CoMo descriptor for the whole picture, compared by Tanimoto distance."""

import numpy as np

from comosearch.como import describe, pack, tanimoto, unpack
from comosearch.como.codes import PACKED_BYTES, shares
from comosearch.model.extractors.base import Channel, View


class GlobalCoMo(Channel):
    """It has no settings, and nothing to learn."""

    size = PACKED_BYTES

    def describe(self, view: View) -> np.ndarray:
        return pack(describe(view.rgb, view.parameters))

    def compare(self, query: np.ndarray, records: np.ndarray) -> np.ndarray:
        return 1 - tanimoto(unpack(query), unpack(records))

    def keys(self, records: np.ndarray) -> np.ndarray:
        return shares(unpack(records)).astype(np.float32)
