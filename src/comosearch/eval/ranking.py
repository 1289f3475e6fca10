"""Ranking a set in memory, for many queries at once, as an index ranks it for each."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from comosearch.common.jit import kernel
from comosearch.eval.datasets import Dataset
from comosearch.index.retrieval.reranking import scores_by_looks
from comosearch.matching.thumbnails import THUMBNAIL
from comosearch.model import Model

UNKNOWN = -1
"""In a ranking from outside, a hit that is no picture of the set."""

QUERIES_AT_ONCE = 256
_SCORES_IN_CACHE = 16_000
_NOT_PLAIN = {"thumbnail": bytes(THUMBNAIL.itemsize)}


class Ranking(NamedTuple):
    """One query's hits, best first, without the query."""

    images: np.ndarray
    """Positions in the set's `images`."""
    scores: np.ndarray

    def without(self, left_out: Collection[int], depth: int | None = None) -> "Ranking":
        """The first `depth` of the hits that are not `left_out`."""
        is_out = self.images[:, None] == np.fromiter(left_out, np.int32)
        kept = np.flatnonzero(~is_out.any(axis=1))[:depth]
        return Ranking(self.images[kept], self.scores[kept])


def score_rows(model: Model, keys: np.ndarray, queries: np.ndarray) -> Iterator[np.ndarray]:
    """For some of `queries` at a time, (queries, keys): scores by a model's one global descriptor.

    One matrix product takes the place of a FAISS scan for each query.
    """
    [descriptor] = model.descriptors.values()
    keys = np.asarray(keys, np.float64)
    norms = np.vecdot(keys, keys)
    step = max(1, _SCORES_IN_CACHE // len(keys))
    for start in range(0, len(queries), QUERIES_AT_ONCE):
        some = queries[start : start + QUERIES_AT_ONCE]
        products = -2 * keys[some] @ keys.T
        for at in range(0, len(some), step):
            distances, own = products[at : at + step], norms[some[at : at + step], None]
            distances += own + norms
            yield scores_by_looks(model, _NOT_PLAIN, descriptor.similarity(distances, own, norms))


def rank(
    model: Model, keys: np.ndarray, dataset: Dataset, depth: int | None = None
) -> dict[int, Ranking]:
    """Rank a set by a key for each of its positions."""
    return rankings(dataset, score_rows(model, keys, np.array(list(dataset.matches))), depth)


def rankings(
    dataset: Dataset, scores: Iterable[np.ndarray], depth: int | None = None
) -> dict[int, Ranking]:
    """From rows of `scores`, some at a time: each of the set's queries against its positions."""
    depth = depth or dataset.depth
    count = depth + 1 + max(map(len, dataset.ignored.values()), default=0)
    rows = (row for some in scores for row in _best(some[:, : len(dataset.images)], count))
    return {
        query: row.without(dataset.left_out(query), depth)
        for query, row in zip(dataset.matches, rows, strict=True)
    }


def _best(scores: np.ndarray, count: int) -> Iterator[Ranking]:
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
    """Fill `ranks` with where `rankings` would list each query's `wanted` images, without sorting.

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
