"""Retrieval metrics of one query.

`relevant` says, for each rank, whether the image there is a match; the query is not among them.
"""

import numpy as np

RECALLS = np.arange(11) / 10
"""Where precision-recall curves are read, as at TREC."""


def average_precision(relevant: np.ndarray, matches: int) -> float:
    """The mean, over all `matches`, of the precision at each one's rank; 0 for one not listed."""
    return float(average_precisions(np.flatnonzero(relevant) + 1, matches)) if matches else 0.0


def average_precisions(ranks: np.ndarray, matches: np.ndarray | int) -> np.ndarray:
    """The same from the matches' ascending ranks, (..., n), where infinity means not listed."""
    return (np.arange(1, ranks.shape[-1] + 1) / ranks).sum(axis=-1) / matches


def oxford_average_precision(relevant: np.ndarray, matches: int) -> float:
    """The area under the precision-recall curve by trapezoids, as Oxford and Paris define it."""
    # Each trapezoid's left side is the precision just before its match, which is 1 at the top.
    ranks = np.flatnonzero(relevant)
    before = np.where(ranks > 0, np.arange(len(ranks)) / ranks.clip(1), 1).sum()
    return (float(before) / matches + average_precision(relevant, matches)) / 2


def lire_average_precision(relevant: np.ndarray, matches: int) -> float:
    """Average precision with the query counted as its own first hit, which inflates it."""
    return average_precision(np.r_[True, relevant], matches + 1)


def precision_at(relevant: np.ndarray, k: int) -> float:
    """The share of the first `k` ranks that hold a match."""
    return np.count_nonzero(relevant[:k]) / k


def interpolated_precisions(relevant: np.ndarray, matches: int) -> np.ndarray:
    """For each of `RECALLS`, the best precision at any rank that has at least that recall."""
    ranks = np.flatnonzero(relevant) + 1
    found = np.arange(1, len(ranks) + 1)
    return np.where(found / matches >= RECALLS[:, None], found / ranks, 0).max(axis=1, initial=0)


def metric_title(name: str) -> str:
    """What tables call the metric that JSON and CSV call `name`."""
    titles = {"map": "MAP", "ns_score": "N-S score", "lire_map": "LIRE's MAP (query counted)"}
    titles |= {"map_easy": "MAP, easy", "map_hard": "MAP, hard"}
    return titles.get(name, name.replace("_", " ").capitalize())


def ns_score(relevant: np.ndarray) -> float:
    """UKBench's score, from 1 to 4: the matches among the top four, with the query as one."""
    return 1.0 + np.count_nonzero(relevant[:3])
