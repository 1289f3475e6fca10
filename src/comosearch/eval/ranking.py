"""Ranking a set in memory, for many queries at once, as an index ranks it for each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from comosearch.common.jit import kernel
from comosearch.index.retrieval.reranking import scores_by_looks
from comosearch.matching.thumbnails import THUMBNAIL
from comosearch.model import Model

DEPTH = 1000
"""How far down a ranking is read, as at TREC."""

_QUERIES_AT_ONCE = 256
_SCORES_IN_CACHE = 16_000
_NOT_PLAIN = {"thumbnail": bytes(THUMBNAIL.itemsize)}


class Ranking(NamedTuple):
    """One query's hits, best first, without the query."""

    images: np.ndarray
    """Positions in the set's `images`."""
    scores: np.ndarray


def score_rows(model: Model, keys: np.ndarray, queries: np.ndarray) -> Iterator[np.ndarray]:
    """For some of `queries` at a time, (queries, keys): scores by a model's one global descriptor.

    One matrix product takes the place of a FAISS scan for each query.
    """
    [descriptor] = model.descriptors.values()
    keys = np.asarray(keys, np.float64)
    norms = np.vecdot(keys, keys)
    step = max(1, _SCORES_IN_CACHE // len(keys))
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        some = queries[start : start + _QUERIES_AT_ONCE]
        products = -2 * keys[some] @ keys.T
        for at in range(0, len(some), step):
            distances, own = products[at : at + step], norms[some[at : at + step], None]
            distances += own + norms
            yield scores_by_looks(model, _NOT_PLAIN, descriptor.similarity(distances, own, norms))


def rank(
    model: Model, keys: np.ndarray, queries: Sequence[int], depth: int = DEPTH
) -> dict[int, Ranking]:
    """Rank the rows of `keys` for each of `queries`."""
    rows = (
        row for some in score_rows(model, keys, np.array(queries)) for row in best(some, depth + 1)
    )
    return {
        query: Ranking(*(column[row.images != query][:depth] for column in row))
        for query, row in zip(queries, rows, strict=True)
    }


def best(scores: np.ndarray, count: int) -> Iterator[Ranking]:
    """The first `count` images by each row of `scores`, which lie from -1 to 1.

    Equal scores go by position, which is an index's order of paths.
    """
    # With the position in the low bits, plain sorting does what a far slower stable one would.
    order = (scores * -(2.0**30)).astype(np.int64) << 32 | np.arange(scores.shape[1])
    if count < scores.shape[1] // 2:
        order.partition(count)
        order = order[:, :count]
    order.sort()
    images = order[:, :count].astype(np.int32)
    return (Ranking(row, found[row]) for row, found in zip(images, scores, strict=True))


@kernel
def find_ranks(
    scores: np.ndarray, queries: np.ndarray, wanted: np.ndarray, ranks: np.ndarray
) -> None:
    """Fill `ranks` with where `best` would list each query's `wanted` images, without sorting.

    Rows of `wanted` end at their first -1.
    """
    for at in range(len(scores)):
        row = scores[at]
        row[queries[at]] = -np.inf
        for place, image in enumerate(wanted[at]):
            if image < 0:
                break
            own, earlier, later, ahead = row[image], row[:image], row[image:], 0
            for other in range(len(earlier)):
                ahead += earlier[other] >= own
            for other in range(len(later)):
                ahead += later[other] > own
            ranks[at, place] = ahead + 1
