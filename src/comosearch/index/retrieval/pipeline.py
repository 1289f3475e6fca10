"""One ranking of every frame for a query: retrieve, fuse, re-rank and score.

Nothing here knows how many hits are wanted, so pages of them never overlap or skip.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from comosearch.index import limits
from comosearch.index.retrieval.reranking import (
    records_for_reranking,
    rerank,
    scores_by_looks,
)
from comosearch.index.retrieval.shards import Candidates, Shard
from comosearch.index.retrieval.votes import votes_for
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


def rank(probe: Probe, shards: Sequence[Shard]) -> Iterator[Band]:
    """Score the frames of shards that share the probe's model, as if they were one."""
    nothing = Candidates(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))
    voted = zip(shards, votes_for(probe, shards), strict=True)
    bands = (shard.bands(probe, limits.POOL, votes) for shard, votes in voted)
    for number, each in enumerate(zip_longest(*bands, fillvalue=nothing)):
        found = Candidates(*map(np.concatenate, zip(*each, strict=True)))
        shard_of = np.repeat(np.arange(len(each)), [len(some.frames) for some in each])
        scores = scores_by_looks(probe.model, probe.features, found.similarities)
        band = Band(shards, shard_of, found.frames, scores, {})
        if number == 0 and records_for_reranking(probe.model, probe.features):
            _Cascade(probe, band, found).run()
        yield band


class _Cascade:
    """Re-ranks each retriever's candidates, the best first, for as long as some of them match."""

    def __init__(self, probe: Probe, band: Band, found: Candidates) -> None:
        self._probe, self._band, self._found = probe, band, found
        self._is_seen, self._has_matched = np.zeros((2, len(found.frames)), bool)

    def run(self) -> None:
        found, model = self._found, self._probe.model
        if model.verifies:
            promising = (found.similarities >= model.calibration.promising_similarity).sum()
            self._work_down(
                np.arange(len(found.frames)), found.similarities, min(promising, limits.SHORTLIST)
            )
            voted = np.flatnonzero(found.votes)
            self._work_down(voted, found.votes[voted], 0)
        else:  # Only a plain query comes here, and its words say little.
            self._work_down(np.arange(len(found.frames)), found.similarities, limits.POOL)

    def _work_down(self, positions: np.ndarray, merits: np.ndarray, least: int) -> None:
        # Ties go by content, and a picture that two indexes hold counts once.
        order = positions[np.lexsort((self._found.tags[positions], -merits))][
            : limits.MOST_VERIFIED
        ]
        ranks = np.cumsum(np.diff(self._found.tags[order], prepend=-1) != 0) - 1
        done, goal = 0, max(limits.PATIENCE, ranks[:least].max(initial=-1) + 1)
        while done < min(goal, ranks.max(initial=-1) + 1):
            stop = min(goal, done + _MOST_AT_ONCE)
            some, done = slice(*np.searchsorted(ranks, (done, stop))), stop
            self._rerank(order[some][~self._is_seen[order[some]]])
            if len(matched := ranks[some][self._has_matched[order[some]]]):
                goal = max(goal, matched[-1] + 1 + limits.PATIENCE)

    def _rerank(self, chosen: np.ndarray) -> None:
        if not len(chosen):
            return
        band, model, query = self._band, self._probe.model, self._probe.features
        records = {
            name: _records(band, name, chosen) for name in records_for_reranking(model, query)
        }
        result = rerank(model, query, records, self._found.similarities[chosen])
        self._is_seen[chosen] = True
        self._has_matched[chosen] = result.copies
        self._has_matched[chosen[list(result.placements)]] = True
        band.scores[chosen] = result.scores
        band.placements.update((chosen[at], place) for at, place in result.placements.items())


def _records(band: Band, name: str, chosen: np.ndarray) -> list[bytes]:
    records = [b""] * len(chosen)
    for number, shard in enumerate(band.shards):
        places = np.flatnonzero(band.shard_of[chosen] == number)
        stored = shard.records(name, band.frames[chosen[places]].tolist())
        for place, record in zip(places.tolist(), stored, strict=True):
            records[place] = record
    return records
