"""The pipeline for a collection against itself: each frame's best matches among the others.

A scan for each frame would grow with the pairs, so a graph of compressed keys is the retriever.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import faiss
import numpy as np

from comosearch.common.work import Progress, map_threads, tracked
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


def matches_of_frames(
    shard: Shard, asking: list[int], frames: list[int], progress: Progress
) -> Iterator[list[Match]]:
    """For each of `asking`, its best matches among `frames`."""
    model = shard.model
    finder, frame_at = _finder(shard, frames, len(asking), progress), np.array(frames)

    def tasks() -> Iterator[_Task]:
        for done in range(0, len(asking), _BATCH):
            some = asking[done : done + _BATCH]
            columns = {name: shard.records(name, some) for name in model.versions}
            with one_faiss_thread():
                nearest = finder.search(_sketches(shard, some), _NEIGHBOURS + 1)[1]
            for at, (frame, found) in enumerate(zip(some, nearest, strict=True)):
                probe = Probe(model, {name: column[at] for name, column in columns.items()})
                others = [other for other in frame_at[found[found >= 0]].tolist() if other != frame]
                similarities = shard.similarities(probe, others) if others else np.empty(0)
                yield _task(shard, probe, np.array(others, np.int64), similarities)

    return tracked(map_threads(_matches, tasks()), "Matching", len(asking), progress)


def matches_of_probe(shard: Shard, probe: Probe, count: int = RERANKED) -> list[Match]:
    """The best matches of a picture that need not be in the shard."""
    found = next(shard.bands(probe, max(count, limits.POOL), *votes_for(probe, [shard])))
    best = np.lexsort((found.tags, -found.similarities))[:count]
    voted = np.lexsort((found.tags, -found.votes))[:_VOTED]
    chosen = np.concatenate([best, voted[(found.votes[voted] > 0) & ~np.isin(voted, best)]])
    return _matches(
        _task(shard, probe, found.frames[chosen], found.similarities[chosen], len(chosen))
    )


def _task(
    shard: Shard, probe: Probe, frames: np.ndarray, similarities: np.ndarray, count: int = RERANKED
) -> _Task:
    best = np.argsort(-similarities, kind="stable")[:count]
    chosen, names = frames[best].tolist(), records_for_reranking(shard.model, probe.features)
    records = {name: shard.records(name, chosen) for name in {"thumbnail", *names}}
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


def _finder(shard: Shard, frames: list[int], asking: int, progress: Progress) -> Any:
    bits = 8 * _sketches(shard, []).shape[1]
    if asking <= _MOST_FOR_A_SCAN:
        finder = faiss.IndexBinaryFlat(bits)
    else:
        finder = faiss.IndexBinaryHNSW(bits, 24)
        finder.hnsw.efConstruction, finder.hnsw.efSearch = 80, 160
    with one_faiss_thread():  # More would build a different graph each time.
        for done in range(0, len(frames), _BATCH):
            progress("Sorting", done, len(frames))
            finder.add(_sketches(shard, frames[done : done + _BATCH]))
    return finder


def _sketches(shard: Shard, frames: list[int]) -> np.ndarray:
    """Every global descriptor's compressed keys, side by side."""
    model = shard.model
    return np.hstack(
        [
            model.keys(name, shard.records(name, frames), compressed=True)
            for name in model.descriptors
        ]
    )
