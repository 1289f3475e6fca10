"""Noticing a region that is unlike anything in training."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from comosearch.annotate.choices import Classifier
from comosearch.annotate.classifiers import Arrays, class_scores, fit_classifier, squared_distances

_MOST_EXAMPLES = 1500
_WITHHELD = 0.01  # The share of fair new regions that a test may turn away.
_SURE_FROM = 100  # With fewer examples than this, the limit is set further out.


def doubt(examples: int) -> float:
    """How little a limit from so few examples is to be trusted, from 0 to 1."""
    return max(0, 1 - examples / _SURE_FROM)


def fit_novelty(
    vectors: np.ndarray, sizes: Sequence[int], classes: np.ndarray, folds: np.ndarray
) -> Arrays:
    """Keep examples to compare with, and learn how far a fair new one lies from the nearest.

    Each example stands in for a new one, measured against its keyword's other folds. There is
    a limit for the whole vector, then a wider one for each feature, whose `sizes` are given.
    """
    kept = _spread_over(classes)
    vectors, classes, folds, ends = vectors[kept], classes[kept], folds[kept], np.cumsum(sizes)
    peers = (classes[:, None] == classes) & (folds[:, None] != folds)
    if (has_peer := peers.any(axis=1)).any():
        each = _distances(vectors[has_peer], vectors, ends)
        nearest = [np.where(peers[has_peer], d, np.inf).min(axis=1) for d in each]
    else:
        nearest = [distances.max(axis=1) for distances in _distances(vectors, vectors, ends)]
    *by_feature, whole = nearest
    reach = np.append(1.1 * np.max(by_feature, axis=1), np.quantile(whole, 1 - _WITHHELD))
    reach *= 1 + doubt(len(vectors)) * np.append(np.full(len(sizes), 2), 0.25)
    usual = np.array(np.median(whole) + 1e-3)
    examples = {"examples": vectors, "classes": classes, "ends": ends}
    return examples | {"reach": reach + 1e-3, "usual": usual}


def fit_unlabelled(
    vectors: np.ndarray, unlabelled: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> Arrays:
    """Learn what label maps leave out, such as the cow on the grass, or nothing if too little is.

    The limit is set by cross-validation on the labelled regions, so it does no harm where the
    unlabelled pixels are only more of the same.
    """
    kept = _spread_over(unlabelled)
    vectors, classes, weights, folds = (a[kept] for a in (vectors, unlabelled * 1, weights, folds))
    if min(len(np.unique(folds[classes == number])) for number in (0, 1)) < 2:
        return {}
    scores = np.zeros(len(classes))
    for held in (folds == fold for fold in np.unique(folds)):
        fitted = fit_classifier(Classifier.ridge, vectors[~held], classes[~held], weights[~held])
        scores[held] = class_scores(Classifier.ridge, fitted, vectors[held])[:, 1]
    fair = classes == 0
    limit = np.quantile(scores[fair], 1 - _WITHHELD, weights=weights[fair], method="inverted_cdf")
    fitted = fit_classifier(Classifier.ridge, vectors, classes, weights)
    return fitted | {"limit": np.array(max(limit, 0.5))}


def is_familiar(
    novelty: Arrays, vectors: np.ndarray, classes: np.ndarray, *, strict: bool = False
) -> np.ndarray:
    """Whether each vector is within reach of an example of its class, and unlike the unlabelled."""
    each = _distances(vectors, novelty["examples"], novelty["ends"])
    peers = classes[:, None] == novelty["classes"]
    nearest = np.column_stack([np.where(peers, d, np.inf).min(axis=1) for d in each])
    familiar = np.max(nearest - novelty["reach"], axis=1) <= 0
    if strict:
        familiar &= nearest[:, -1] <= novelty["usual"]
    if "limit" in novelty:
        familiar &= class_scores(Classifier.ridge, novelty, vectors)[:, 1] <= novelty["limit"]
    return familiar


def _distances(a: np.ndarray, b: np.ndarray, ends: np.ndarray) -> Iterator[np.ndarray]:
    """Squared distances in each feature, then in all together."""
    total = np.zeros((len(a), len(b)), np.float32)
    for start, end in pairwise([0, *ends]):
        total += (distances := squared_distances(a[:, start:end], b[:, start:end]))
        yield distances
    yield total


def _spread_over(classes: np.ndarray) -> np.ndarray:
    """A bounded random choice of rows, in which a rare class keeps all that it has."""
    order = np.random.default_rng(0).permutation(len(classes))
    turns = np.empty(len(classes), int)
    for number in np.unique(classes):
        rows = order[classes[order] == number]
        turns[rows] = np.arange(len(rows))
    return np.argsort(turns, kind="stable")[: max(_MOST_EXAMPLES, classes.max() + 1)]
