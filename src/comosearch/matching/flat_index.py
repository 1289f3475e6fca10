"""A FAISS index of global descriptors, which gives a query's distance to every one of them."""

from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import numpy as np


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Keep the calling thread's use of FAISS to that thread."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def squared_norms(keys: np.ndarray) -> np.ndarray:
    """Each key's distance from zero, as float32."""
    if keys.dtype == np.uint8:
        return np.bitwise_count(keys).sum(axis=1, dtype=np.float32)
    return np.vecdot(keys, keys)


class FlatIndex:
    """Keys are uint8 bits, by Hamming distance, or float32 vectors, by squared Euclidean distance.

    Fusion needs every extractor's distance to every picture, so nothing is sorted here.
    """

    def __init__(self, content: np.ndarray) -> None:
        self._content = content  # The index goes on pointing into it.
        self._is_binary = content[:2].tobytes() == b"IB"
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(content), content.size)
        self._index = (faiss.read_index_binary if self._is_binary else faiss.read_index)(reader)

    @staticmethod
    def serialise(keys: np.ndarray) -> np.ndarray:
        """The content of an index of `keys`, (n, width). Bits come in multiples of 64."""
        if keys.dtype == np.uint8:
            (index := faiss.IndexBinaryFlat(8 * keys.shape[1])).add(keys)
            return faiss.serialize_index_binary(index)
        (index := faiss.IndexFlatL2(keys.shape[1])).add(keys)
        return faiss.serialize_index(index)

    def distances(self, key: np.ndarray) -> np.ndarray:
        index, key = self._index, np.ascontiguousarray(key)
        if key.nbytes != index.code_size:
            raise ValueError(f"Expected a key of {index.code_size} bytes; got {key.nbytes}.")
        found = np.empty(index.ntotal, np.int32 if self._is_binary else np.float32)
        query, out = faiss.swig_ptr(key), faiss.swig_ptr(found)
        if self._is_binary:
            faiss.hammings(query, index.xb.data(), 1, index.ntotal, index.code_size, out)
        else:
            faiss.fvec_L2sqr_ny(out, query, index.get_xb(), index.d, index.ntotal)
        return found
