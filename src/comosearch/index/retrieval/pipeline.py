"""One ranking of every frame for a query: retrieve, fuse, re-rank and score.

Nothing here knows how many hits are wanted, so pages of them never overlap or skip.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from comosearch.index import limits
from comosearch.index.retrieval.reranking import (
    Reranked,
    records_for_reranking,
    rerank,
    scores_by_looks,
)
from comosearch.index.retrieval.shards import Candidates, Shard
from comosearch.model.gallery import Probe

_MOST_AT_ONCE = 512


class Band(NamedTuple):
    """Scored frames, in no order. All of them come before those of a later band."""

    shards: Sequence[Shard]
    shard_of: np.ndarray
    frames: np.ndarray
    scores: np.ndarray
    placements: dict[int, np.ndarray]
    """Where the query lies in each confirmed frame, by its position."""


def rank(probe: Probe, shards: Sequence[Shard], *, is_part: bool = False) -> Iterator[Band]:
    """Score the frames of shards that share the probe's model, as if they were one."""
    pool = limits.POOL_FOR_A_PART if is_part else limits.POOL
    nothing = Candidates(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
    bands = zip_longest(*(shard.bands(probe, pool) for shard in shards), fillvalue=nothing)
    for number, each in enumerate(bands):
        found = Candidates(*map(np.concatenate, zip(*each, strict=True)))
        shard_of = np.repeat(np.arange(len(each)), [len(some.frames) for some in each])
        scores = scores_by_looks(probe.model, probe.features, found.similarities)
        band = Band(shards, shard_of, found.frames, scores, {})
        if number == 0 and records_for_reranking(probe.model, probe.features):
            _rerank_the_best(probe, band, found, pool)
        yield band


def _rerank_the_best(probe: Probe, band: Band, found: Candidates, pool: int) -> None:
    """Work down the candidates for as long as some of them turn out to match."""
    # Ties go by content, and a picture that two indexes hold counts once.
    order = np.lexsort((found.tags, -found.similarities))[: limits.MOST_VERIFIED]
    ranks = np.cumsum(np.diff(found.tags[order], prepend=-1) != 0) - 1
    promising = ranks[band.scores[order] >= probe.model.calibration.worth_verifying]
    done, least = 0, max(limits.PATIENCE, promising.max(initial=-1) + 1)
    goal, has_matched = least, False
    while done <= ranks[-1]:
        if done >= goal and (has_matched or done >= pool):
            return
        stop = min(goal if done < goal else pool, done + _MOST_AT_ONCE)
        some = slice(*np.searchsorted(ranks, (done, stop)))
        chosen, done = order[some], stop
        result = _rerank(probe, band, chosen, found.similarities[chosen])
        matched = (result.scores > band.scores[chosen]) | result.copies
        band.scores[chosen] = result.scores
        band.placements.update((chosen[at], place) for at, place in result.placements.items())
        if matched.any():
            has_matched |= bool((result.scores >= 0.5).any())
            goal = max(goal, ranks[some][matched].max() + 1 + limits.PATIENCE)


def _rerank(probe: Probe, band: Band, chosen: np.ndarray, similarities: np.ndarray) -> Reranked:
    records = {}
    for name in records_for_reranking(probe.model, probe.features):
        column = records[name] = [b""] * len(chosen)
        for number, shard in enumerate(band.shards):
            places = np.flatnonzero(band.shard_of[chosen] == number)
            stored = shard.records(name, band.frames[chosen[places]].tolist())
            for place, record in zip(places.tolist(), stored, strict=True):
                column[place] = record
    return rerank(probe.model, probe.features, records, similarities)
