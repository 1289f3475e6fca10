"""An inverted file of keypoints in FAISS: a list for each visual word, with Hamming signatures.

An entry's id holds its picture's position and the keypoint's own geometry, so that matches can
be checked against each other without reading anything else. FAISS builds and stores the lists,
and a kernel scans them where they lie: FAISS's own search takes several times as long over short
lists, and opening the file takes it 10 MB.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import faiss
import numpy as np

from comosearch.bovw.vocabulary import Vocabulary, flipped
from comosearch.common.jit import bit_count, kernel, prefetch
from comosearch.common.lanes import lesser
from comosearch.matching.codes import position_layout
from comosearch.matching.local_features import LocalFeatures

RADIUS = 12
"""Signatures of one word match if they differ in fewer bits than this."""

# An id, from its lowest bit: the keypoint's frame, its flip, its position layout, its picture.
FLIP_SHIFT, LAYOUT_SHIFT, PICTURE_SHIFT = 32, 33, 40

_SIGNATURE_BITS = 64
_ENTRY_BYTES = 16
_MOST_WORDS_A_KEYPOINT = 24
_FEW_LISTS = 2000
_LISTS_AHEAD = 3
_LISTS_AT_A_TIME = 512


class Lookups(NamedTuple):
    """The lists that a query's keypoints look in, in the order in which they are stored."""

    keypoints: np.ndarray
    words: np.ndarray
    flips: np.ndarray
    signatures: np.ndarray
    radius: int

    @classmethod
    def of(cls, query: LocalFeatures, vocabulary: Vocabulary, lists: int) -> "Lookups":
        """About so many `lists` in all. Near words are tried too, since few matches share one."""
        each = int(np.clip(round(lists / max(len(query.frames), 1)), 1, _MOST_WORDS_A_KEYPOINT))
        words, flips = (column.reshape(-1) for column in vocabulary.assign(query.codes, each))
        order = np.argsort(words.astype(np.uint16), kind="stable")
        keypoints, flips = order // each, flips[order]
        signatures = _signatures(query.codes[:, keypoints], flips)
        # Only a large collection gets few lists, and there weak matches are too many to weigh.
        return cls(
            keypoints, words[order], flips, signatures, RADIUS if lists > _FEW_LISTS else RADIUS - 2
        )


class Matches(NamedTuple):
    lookups: np.ndarray
    distances: np.ndarray
    ids: np.ndarray
    pictures: np.ndarray


class Postings(NamedTuple):
    """Entries for an inverted file, one list after another."""

    signatures: np.ndarray
    ids: np.ndarray
    words: np.ndarray

    @classmethod
    def of(
        cls, pictures: Sequence[LocalFeatures], positions: np.ndarray, vocabulary: Vocabulary
    ) -> "Postings":
        codes = np.hstack([each.codes for each in pictures])
        words, flips = (column[:, 0] for column in vocabulary.assign(codes, 1))
        layouts = np.array([position_layout(*each.size) for each in pictures], np.int64)
        ids = positions.astype(np.int64) << PICTURE_SHIFT | layouts << LAYOUT_SHIFT
        ids = ids.repeat([len(each.frames) for each in pictures])
        ids |= flips.astype(np.int64) << FLIP_SHIFT | np.hstack([each.frames for each in pictures])
        order = np.argsort(words.astype(np.uint16), kind="stable")
        return cls(_signatures(codes, flips)[order], ids[order], words[order])


class InvertedFile:
    def __init__(self, content: np.ndarray, starts: np.ndarray) -> None:
        """`content` ends in a FAISS index, and `starts` counts the entries before each list."""
        # FAISS writes the lists last, each as its signatures and then its ids.
        self._lists = content[len(content) - _ENTRY_BYTES * int(starts[-1]) :].view(np.int64)
        self._starts = starts.view()
        self._lists.flags.writeable = self._starts.flags.writeable = False

    @staticmethod
    def serialise(words: int, batches: Iterable[Postings]) -> tuple[np.ndarray, np.ndarray]:
        """The arguments for an inverted file with a list for each of so many words."""
        # The vocabulary assigns the words, so FAISS's own quantiser stays empty.
        quantiser = faiss.IndexBinaryFlat(_SIGNATURE_BITS)
        index = faiss.IndexBinaryIVF(quantiser, _SIGNATURE_BITS, words)
        index.is_trained, sizes = True, np.zeros(words + 1, np.int64)
        for batch in batches:
            index.add_core(len(batch.ids), *map(faiss.swig_ptr, batch))
            sizes += np.bincount(batch.words + 1, minlength=len(sizes))
        content = faiss.serialize_index_binary(index)
        index.reset()
        padding = np.zeros(-len(content) % 8, np.uint8)  # So that the lists lie on whole words.
        return np.concatenate([padding, content]), sizes.cumsum(dtype=np.uint32)

    def moved(self, positions: np.ndarray) -> Iterator[Postings]:
        """Its entries, with each picture at a new position, or left out for one of -1."""
        shifts = positions - np.arange(len(positions)) << PICTURE_SHIFT
        for first in range(0, len(self._starts) - 1, _LISTS_AT_A_TIME):
            starts = self._starts[first : first + _LISTS_AT_A_TIME + 1].astype(np.int64)
            sizes = np.diff(starts)
            places = np.arange(starts[0], starts[-1]) + starts[:-1].repeat(sizes)
            ids = self._lists[places + sizes.repeat(sizes)]
            kept = (positions >= 0)[pictures := ids >> PICTURE_SHIFT]
            yield Postings(
                self._lists[places[kept]].view(np.uint8),
                (ids + shifts[pictures])[kept],
                np.arange(first, first + len(sizes)).repeat(sizes)[kept],
            )

    def matches(self, lookups: Lookups) -> Matches:
        """The entries within the radius of each look-up's signature."""
        firsts = self._starts[lookups.words].astype(np.int64)
        sizes = self._starts[lookups.words + 1] - firsts
        if ((sizes < 0) | (2 * (firsts + sizes) > len(self._lists))).any():
            raise ValueError("An inverted file's lists are out of order.")
        room = 4096 + int(sizes.sum()) // 32
        while True:
            found = np.empty((3, room), np.int64)
            signatures = lookups.signatures.view(np.int64).reshape(-1)
            if (
                count := _scan(self._lists, firsts, sizes, signatures, lookups.radius, found)
            ) <= room:
                which, distances, ids = found[:, :count]
                return Matches(which, distances, ids, ids >> PICTURE_SHIFT)
            room = count


@kernel
def _scan(
    lists: np.ndarray,
    firsts: np.ndarray,
    sizes: np.ndarray,
    signatures: np.ndarray,
    radius: int,
    found: np.ndarray,
) -> int:
    """Count the matches, and note the look-up, distance and id of as many as there is room for."""
    count = 0
    for lookup in range(len(firsts)):
        ahead = lesser(lookup + _LISTS_AHEAD, len(firsts) - 1)
        for line in range(0, lesser(sizes[ahead], 256), 8):
            prefetch(lists, 2 * firsts[ahead] + line)
        first, size, signature = (
            np.uint64(2 * firsts[lookup]),
            np.uint64(sizes[lookup]),
            signatures[lookup],
        )
        for at in range(first, first + size):
            distance = bit_count(np.uint64(lists[at] ^ signature))
            if distance < radius:
                if count < found.shape[1]:
                    found[0, count], found[1, count], found[2, count] = lookup, distance, at + size
                    prefetch(lists, np.int64(at + size))
                count += 1
    for match in range(lesser(count, found.shape[1])):  # By now their ids have been fetched.
        found[2, match] = lists[found[2, match]]
    return count


def _signatures(codes: np.ndarray, flips: np.ndarray) -> np.ndarray:
    """uint8 (n, 8): half of each half of a code, the way round that fits its word."""
    kept, inverted = flipped(codes, flips)
    return (kept << np.uint64(32) | inverted >> np.uint64(32)).view(np.uint8).reshape(-1, 8)
