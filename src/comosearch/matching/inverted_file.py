"""An inverted file of keypoints in FAISS: a list for each visual word, with Hamming signatures.

An entry's id holds its picture's position and the keypoint's own geometry, so that matches can
be checked against each other without reading anything else.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import faiss
import numpy as np

from comosearch.bovw.vocabulary import Vocabulary, flipped
from comosearch.matching.codes import position_layout
from comosearch.matching.flat_index import one_faiss_thread, read_in_place
from comosearch.matching.local_features import LocalFeatures

RADIUS = 12
"""Signatures of one word match if they differ in fewer bits than this."""

# An id, from its lowest bit: the keypoint's frame, its flip, its position layout, its picture.
FLIP_SHIFT, LAYOUT_SHIFT, PICTURE_SHIFT = 32, 33, 40

_SIGNATURE_BITS = 64
_MOST_WORDS_A_KEYPOINT = 24


class Lookups(NamedTuple):
    """The lists that a query's keypoints look in, in the order in which they are stored."""

    keypoints: np.ndarray
    words: np.ndarray
    flips: np.ndarray
    signatures: np.ndarray

    @classmethod
    def of(cls, query: LocalFeatures, vocabulary: Vocabulary, lists: int) -> "Lookups":
        """About so many `lists` in all. Near words are tried too, since few matches share one."""
        each = int(np.clip(round(lists / max(len(query.frames), 1)), 1, _MOST_WORDS_A_KEYPOINT))
        words, flips = (column.reshape(-1) for column in vocabulary.assign(query.codes, each))
        order = np.argsort(words.astype(np.uint16), kind="stable")
        keypoints, flips = order // each, flips[order]
        return cls(keypoints, words[order], flips, _signatures(query.codes[:, keypoints], flips))


class Matches(NamedTuple):
    lookups: np.ndarray
    distances: np.ndarray
    ids: np.ndarray
    pictures: np.ndarray


class InvertedFile:
    def __init__(self, content: np.ndarray) -> None:
        self._content = content
        self._index = read_in_place(content, binary=True)

    @staticmethod
    def serialise(vocabulary: Vocabulary, batches: Iterable[Sequence[LocalFeatures]]) -> np.ndarray:
        """The content of an inverted file of some pictures, which are known by their position."""
        # The vocabulary assigns the words, so FAISS's own quantiser stays empty.
        quantiser = faiss.IndexBinaryFlat(_SIGNATURE_BITS)
        index = faiss.IndexBinaryIVF(quantiser, _SIGNATURE_BITS, len(vocabulary))
        index.is_trained, first = True, 0
        for batch in batches:
            codes = np.hstack([each.codes for each in batch])
            words, flips = (column[:, 0] for column in vocabulary.assign(codes, 1))
            pictures = [
                position << PICTURE_SHIFT | position_layout(*each.size) << LAYOUT_SHIFT
                for position, each in enumerate(batch, first)
            ]
            ids = np.repeat(np.array(pictures, np.int64), [len(each.frames) for each in batch])
            ids |= flips.astype(np.int64) << FLIP_SHIFT | np.hstack([each.frames for each in batch])
            order = np.argsort(words.astype(np.uint16), kind="stable")  # One list at a time.
            columns = _signatures(codes, flips)[order], ids[order], words[order]
            index.add_core(len(order), *map(faiss.swig_ptr, columns))
            first += len(batch)
        return faiss.serialize_index_binary(index)

    def matches(self, lookups: Lookups) -> Matches:
        with one_faiss_thread():
            limits, distances, ids = self._index.range_search_preassigned(
                lookups.signatures, RADIUS, lookups.words[:, None], None
            )
        which = np.repeat(
            np.arange(len(lookups.words), dtype=np.int32), np.diff(limits).astype(int)
        )
        return Matches(which, distances.astype(np.int32), ids, ids >> PICTURE_SHIFT)


def _signatures(codes: np.ndarray, flips: np.ndarray) -> np.ndarray:
    """uint8 (n, 8): half of each half of a code, the way round that fits its word."""
    kept, inverted = flipped(codes, flips)
    return (kept << np.uint64(32) | inverted >> np.uint64(32)).view(np.uint8).reshape(-1, 8)
