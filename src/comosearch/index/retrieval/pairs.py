"""The pipeline for a collection against itself: each frame's best matches among the others.

A scan for each frame would grow with the pairs, so a graph of compressed keys is the retriever.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import faiss
import numpy as np

from comosearch.common.work import Progress, map_threads
from comosearch.index.retrieval.reranking import rerank
from comosearch.index.retrieval.shards import Shard
from comosearch.matching.flat_index import one_faiss_thread
from comosearch.model import Features
from comosearch.model.gallery import Probe

_NEIGHBOURS = 64
_RERANKED = 24
_BATCH = 256
_MOST_FOR_A_SCAN = 4000  # More frames than this are searched through a graph.


class Pair(NamedTuple):
    first: int
    second: int
    score: float
    looks_like_a_copy: bool
    shows_the_same_thing: bool
    placement: np.ndarray | None
    """Where the first frame lies in the second, if geometry confirms it."""


def matching_pairs(
    shard: Shard,
    asking: list[int],
    frames: list[int],
    is_open: Callable[[int, int], bool],
    progress: Progress,
) -> Iterator[Pair]:
    """Each of `asking` with its best matches among `frames`, of the pairs that are still open."""
    model = shard.model
    finder, frame_at = _finder(shard, frames, progress), np.array(frames)
    reranked = ["thumbnail", *["local_features"] * model.verifies]

    def tasks() -> Iterator[tuple[list[int], Features, dict[str, list[bytes]], np.ndarray]]:
        for done in range(0, len(asking), _BATCH):
            progress("Comparing", done, len(asking))
            some = asking[done : done + _BATCH]
            columns = {name: shard.records(name, some) for name in model.versions}
            with one_faiss_thread():
                nearest = finder.search(_sketches(shard, some), _NEIGHBOURS + 1)[1]
            for at, (frame, found) in enumerate(zip(some, nearest, strict=True)):
                features = {name: column[at] for name, column in columns.items()}
                others = [other for other in frame_at[found[found >= 0]].tolist() if other != frame]
                similarities = shard.similarities(Probe(model, features), others)
                best = np.argsort(-similarities, kind="stable")[:_RERANKED]
                if len(best := best[[is_open(frame, others[i]) for i in best]]):
                    chosen = [others[i] for i in best]
                    records = {name: shard.records(name, chosen) for name in reranked}
                    yield [frame, *chosen], features, records, similarities[best]

    def judged(task: tuple[list[int], Features, dict[str, list[bytes]], np.ndarray]) -> list[Pair]:
        (frame, *others), features, records, similarities = task
        scores, copies, placements = rerank(model, features, records, similarities)
        return [
            Pair(
                frame,
                other,
                score,
                bool(copies[at]),
                score >= model.calibration.same_thing and (at in placements or not model.verifies),
                placements.get(at),
            )
            for at, (other, score) in enumerate(zip(others, scores.tolist(), strict=True))
        ]

    for pairs in map_threads(judged, tasks()):
        yield from pairs
    progress("Comparing", len(asking), len(asking))


def _finder(shard: Shard, frames: list[int], progress: Progress) -> Any:
    bits = 8 * _sketches(shard, []).shape[1]
    if len(frames) <= _MOST_FOR_A_SCAN:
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
