"""Telling apart pictures that are all alike to the index: pages of one form, or a time-lapse.

Each is read once for a glimpse, in which a changed word shows, and meets only its nearest.
"""

import zlib
from bisect import bisect
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import cv2
import faiss
import numpy as np

from comosearch.common.arrays import resized
from comosearch.common.partition import Partition
from comosearch.images import Source, load_picture
from comosearch.matching.alignment import shrunk
from comosearch.matching.changes import is_graphic
from comosearch.matching.flat_index import one_faiss_thread

_SIDE = 96
_KEY = 128
_CANDIDATES = 12
_NEAREST = 4
_MOST_FOR_A_SCAN = 4000
_SAME = 14  # Grey levels by which a copy's glimpse may differ anywhere.
_SURROUNDINGS = 15, 15


class Glimpse(NamedTuple):
    grey: np.ndarray
    is_graphic: bool
    pixels: int = 0
    """Of the picture. It is not stored."""

    @classmethod
    def of(cls, source: Source, pixels: int) -> "Glimpse":
        """A large JPEG is quicker to decode at a half or less, which can be half a pixel out."""
        rgb = load_picture(source, 1500 if pixels > 6_000_000 else None).rgb
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        fine = cv2.GaussianBlur(shrunk(grey, (3 * _SIDE, 3 * _SIDE)), (5, 5), 1)
        return cls(resized(fine, (_SIDE, _SIDE)), is_graphic(rgb), pixels)

    def to_bytes(self) -> bytes:
        return zlib.compress(self.grey.tobytes() + bytes([self.is_graphic]), 1)

    @classmethod
    def from_bytes(cls, record: bytes) -> "Glimpse":
        values = np.frombuffer(zlib.decompress(record), np.uint8)
        return cls(values[:-1].reshape(_SIDE, _SIDE), bool(values[-1]))


class Crowd:
    def __init__(self, glimpses: Mapping[int, Glimpse], queries: int) -> None:
        self._glimpses = glimpses
        self._contents = sorted(glimpses, key=lambda content: glimpses[content].pixels)
        self._pixels = [glimpses[content].pixels for content in self._contents]
        self._projection = np.random.default_rng(0).standard_normal((_SIDE**2, _KEY), np.float32)
        self._finder = faiss.IndexFlatL2(_KEY)
        if queries > _MOST_FOR_A_SCAN:
            self._finder = faiss.IndexHNSWFlat(_KEY, 16)
        keys = [self._keys([_levelled(glimpses[content].grey)])[0] for content in self._contents]
        # Distances between keys that are far from 0 and near each other would drown in rounding.
        self._centre = np.mean(keys, axis=0)
        with one_faiss_thread():  # More would build a different graph each time.
            self._finder.add(np.array(keys) - self._centre)

    def nearest(self, glimpse: Glimpse, but: int | None = None) -> list[int]:
        """The few that could be this one's copy or source, however turned, the likeliest first."""
        turns = [np.ascontiguousarray(np.rot90(glimpse.grey, quarter)) for quarter in range(4)]
        levelled = list(map(_levelled, turns))
        keys = self._keys(levelled) - self._centre

        def nearest_from(first: int) -> list[int]:
            close = []
            for turn, place in self._candidates(keys, first):
                other = self._glimpses[content := self._contents[place]].grey
                if content != but and cv2.absdiff(turns[turn], other).max() <= _SAME:
                    difference = cv2.absdiff(levelled[turn], _levelled(other))
                    close.append((difference.max() + 4 * difference.mean(), place))
            return [self._contents[place] for _, place in sorted(close)]

        found = nearest_from(0)
        # Where pages differ in a digit, their reduced copies are more like each other than like
        # their sources. Among the larger pictures alone, the source is still the nearest.
        if (larger := bisect(self._pixels, glimpse.pixels)) < len(self._pixels):
            found = nearest_from(larger)[:2] + found
        return list(dict.fromkeys(found))[:_NEAREST]

    def _candidates(self, keys: np.ndarray, first: int) -> list[tuple[int, int]]:
        """Which of the `keys`, and a place from `first` on, for the nearest such pairs."""
        among = faiss.SearchParametersHNSW(
            sel=faiss.IDSelectorRange(first, len(self._contents)), efSearch=64
        )
        with one_faiss_thread():
            distances, found = self._finder.search(keys, _CANDIDATES, params=among)
        nearest = np.argsort(distances, axis=None, kind="stable")[:_CANDIDATES]
        return [(at // _CANDIDATES, found.flat[at]) for at in nearest if found.flat[at] >= 0]

    def _keys(self, levelled: Iterable[np.ndarray]) -> np.ndarray:
        return np.array(levelled).reshape(-1, _SIDE**2) @ self._projection


def _levelled(grey: np.ndarray) -> np.ndarray:
    """Its detail at an even contrast, over a trace of its tones.

    Reducing or compressing a page darkens all its ink, so copies would be nearest to other copies.
    """
    tones = cv2.boxFilter(grey, cv2.CV_32F, _SURROUNDINGS)
    detail = grey - tones
    return detail / (1 + cv2.blur(np.abs(detail), _SURROUNDINGS) / 8) + (tones - 128) / 10


def neighbours(
    glimpses: Mapping[int, Glimpse], asking: Collection[int]
) -> tuple[dict[int, list[int]], Partition[int]]:
    """Each of `asking`'s nearest, with enough more to connect all copies, and what they connect."""
    found: dict[int, list[int]] = {content: [] for content in asking}
    clusters = Partition(glimpses)
    while asking:
        crowd = Crowd(glimpses, len(asking))
        for content in asking:
            for other in crowd.nearest(glimpses[content], but=content):
                found[content].append(other)
                clusters.merge(content, other)
        # Copies can fill each other's lists, so a cluster asks again as one picture.
        leaders = {clusters.leader(content): content for content in (*glimpses, *asking)}
        if len(leaders) == len(glimpses):
            break
        glimpses = {content: glimpses[content] for content in leaders.values()}
        asking = [c for c in asking if c in glimpses and len(clusters.subset(c)) > _NEAREST]
    return found, clusters
