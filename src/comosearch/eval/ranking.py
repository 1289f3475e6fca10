"""Ranking a set by one channel's keys, for all queries at once.

It gives the order of an index's scores for that channel, from features that are in memory.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

DEPTH = 1000
"""How far down a ranking is read, as at TREC."""

_SCORE_STEPS = 10**6  # An index rounds its scores so, and lists equal ones by path.
_QUERIES_AT_ONCE = 256


class Ranking(NamedTuple):
    """One query's hits, best first, without the query."""

    images: np.ndarray
    """Positions in the set's `images`."""
    scores: np.ndarray


def merits(keys: np.ndarray, queries: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
    """For some queries at a time, (queries, images): distinct whole numbers, highest first hit.

    The score is 2 a·b / (a·a + b·b): the cosine of unit vectors, and in the order of Tanimoto's.
    """
    keys = np.asarray(keys, np.float64)
    halves, count = np.vecdot(keys, keys) / 2, len(keys)
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        some = np.asarray(queries[start : start + _QUERIES_AT_ONCE])
        scores = keys[some] @ keys.T
        scores /= np.maximum(halves[some, None] + halves, 1e-30)
        scores = np.rint(scores * _SCORE_STEPS) * count + np.arange(count)[::-1]
        scores[np.arange(len(some)), some] = -1
        yield scores


def rank(keys: np.ndarray, queries: Sequence[int], depth: int = DEPTH) -> dict[int, Ranking]:
    """Rank the rows of `keys`, which are not negative, for each of `queries`."""
    count = len(keys)
    rankings: list[Ranking] = []
    depth = min(depth, count - 1)
    for some in merits(keys, queries):
        best = np.sort(np.partition(some, -depth)[:, -depth:])[:, ::-1].astype(np.int64)
        steps, places = divmod(best, count)
        rankings += map(Ranking, (count - 1 - places).astype(np.int32), steps / _SCORE_STEPS)
    return dict(zip(queries, rankings, strict=True))
