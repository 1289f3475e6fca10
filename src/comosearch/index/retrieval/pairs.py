"""The pipeline for a collection against itself: each frame's best matches among the others.

A scan for each frame would grow with the pairs, so a graph of compressed keys is the retriever.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import faiss
import numpy as np

from comosearch.common.work import Progress, map_threads
from comosearch.index import limits
from comosearch.index.retrieval.reranking import records_for_reranking, rerank
from comosearch.index.retrieval.shards import Shard
from comosearch.index.retrieval.votes import votes_for
from comosearch.matching.flat_index import one_faiss_thread
from comosearch.model.gallery import Probe

_NEIGHBOURS = 64
RERANKED = 24
_VOTED = 4
_BATCH = 256
_RECENT = 4000  # Records.
_MOST_FOR_A_SCAN = 4000  # More queries than this are worth building a graph for.


class Match(NamedTuple):
    frame: int
    score: float
    looks_like_a_copy: bool
    shows_the_same_thing: bool
    placement: np.ndarray | None
    """Where the query lies in this frame, if geometry confirms it."""


class _Task(NamedTuple):
    probe: Probe
    others: list[int]
    records: dict[str, list[bytes]]
    similarities: np.ndarray


class Finder:
    """The nearest of some frames, by compressed keys. It outlasts the reading that made it."""

    def __init__(
        self, frames: list[int], keys: np.ndarray, queries: int, progress: Progress
    ) -> None:
        self._frames, bits = np.array(frames, np.int64), 8 * keys.shape[1]
        if queries <= _MOST_FOR_A_SCAN:
            self._index = faiss.IndexBinaryFlat(bits)
        else:
            self._index = faiss.IndexBinaryHNSW(bits, 24)
            self._index.hnsw.efConstruction, self._index.hnsw.efSearch = 80, 160
        with one_faiss_thread():  # More would build a different graph each time.
            for done in range(0, len(frames), _BATCH):
                progress("Sorting", done, len(frames))
                self._index.add(keys[done : done + _BATCH])

    def nearest(self, keys: np.ndarray) -> list[list[int]]:
        with one_faiss_thread():
            places = self._index.search(keys, _NEIGHBOURS + 1)[1]
        return [self._frames[found[found >= 0]].tolist() for found in places]


def matches_of_frames(
    shard: Shard, finder: Finder, asking: list[int]
) -> Iterator[tuple[int, list[Match]]]:
    """Each of `asking` that the shard still has, with its best matches."""
    model, living = shard.model, set(shard.frames())
    asking = [frame for frame in asking if frame in living]

    # Each frame is among the best of many others, and is read once for as many as can be held.
    record = lru_cache(_RECENT)(partial(_record, shard))

    def tasks() -> Iterator[_Task]:
        for done in range(0, len(asking), _BATCH):
            some = asking[done : done + _BATCH]
            columns = {name: shard.records(name, some) for name in model.versions}
            for at, found in enumerate(finder.nearest(sketches(shard, some))):
                probe = Probe(model, {name: column[at] for name, column in columns.items()})
                others = [other for other in found if other != some[at] and other in living]
                similarities = shard.similarities(probe, others) if others else np.empty(0)
                yield _task(record, probe, np.array(others, np.int64), similarities)

    return zip(asking, map_threads(_matches, tasks()), strict=True)


def matches_of_probe(shard: Shard, probe: Probe, count: int = RERANKED) -> list[Match]:
    """The best matches of a picture that need not be in the shard."""
    found = next(shard.bands(probe, max(count, limits.POOL), *votes_for(probe, [shard])))
    best = np.lexsort((found.tags, -found.similarities))[:count]
    voted = np.lexsort((found.tags, -found.votes))[:_VOTED]
    chosen = np.concatenate([best, voted[(found.votes[voted] > 0) & ~np.isin(voted, best)]])
    frames, similarities = found.frames[chosen], found.similarities[chosen]
    return _matches(_task(partial(_record, shard), probe, frames, similarities, len(chosen)))


def _record(shard: Shard, name: str, frame: int) -> bytes:
    return shard.records(name, [frame])[0]


def _task(
    record: Callable[[str, int], bytes],
    probe: Probe,
    frames: np.ndarray,
    similarities: np.ndarray,
    count: int = RERANKED,
) -> _Task:
    best = np.argsort(-similarities, kind="stable")[:count]
    chosen, names = frames[best].tolist(), records_for_reranking(probe.model, probe.features)
    records = {name: [record(name, frame) for frame in chosen] for name in {"thumbnail", *names}}
    return _Task(probe, chosen, records, similarities[best])


def _matches(task: _Task) -> list[Match]:
    if not task.others:
        return []
    model = task.probe.model
    scores, copies, placements = rerank(model, task.probe.features, task.records, task.similarities)
    return [
        Match(
            other,
            score,
            bool(copies[at]),
            score >= model.calibration.same_thing and (at in placements or not model.verifies),
            placements.get(at),
        )
        for at, (other, score) in enumerate(zip(task.others, scores.tolist(), strict=True))
    ]


def sketches(shard: Shard, frames: list[int]) -> np.ndarray:
    """Every global descriptor's compressed keys, side by side."""
    model = shard.model

    def keys(name: str) -> Iterator[np.ndarray]:
        for done in range(0, max(len(frames), 1), _BATCH):
            records = shard.records(name, frames[done : done + _BATCH])
            yield model.keys(name, records, compressed=True)

    return np.hstack([np.vstack(list(keys(name))) for name in model.descriptors])
