"""Telling the pictures that a model is for from the rest of a library, which get no keyword.

One patch of carpet looks like grass. A whole picture seldom looks like a field, so the evidence
of all its regions is pooled before any of them is believed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from comosearch.annotate.classifiers import MOST_CENTRES, Arrays
from comosearch.annotate.decoys import decoy, garbled
from comosearch.annotate.examples import Examples, load_with_map
from comosearch.annotate.features import Measurements, measure
from comosearch.annotate.novelty import doubt
from comosearch.annotate.predictor import Predictor, Recipe
from comosearch.annotate.regions import Regions
from comosearch.annotate.samples import Samples
from comosearch.annotate.segmenter import Segmenter
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.model.siglip import SIDE, embed_picture

_WITHHELD = 0.08  # The share of fair new pictures that the classifier may turn away,
_WITHHELD_BY_EMBEDDING = 0.04  # and the embedding besides.
_CLEAR_MARGIN = -0.4  # No picture is turned away whose keywords lead "other" by this much,
_CLEAR_NEARNESS = 0.2  # or that is this much nearer to an example than to a decoy.
_SOFTNESS = 0.05
_NEARNESS_SCALE = 3
_MOST_PICTURES = 250
_LEAST_DECOYS = 40
_EMBEDDED_DECOYS = 100


class Sight(NamedTuple):
    """A picture's own regions, measured."""

    measured: Measurements
    areas: np.ndarray
    embedding: np.ndarray | None = None
    """Of the whole picture, for a model that uses embeddings."""

    @classmethod
    def of(cls, regions: Regions, measured: Measurements, embed: bool) -> "Sight":
        return cls(measured, regions.areas, regions.embeddings[0] if embed else None)


@dataclass(frozen=True)
class Screen:
    """A classifier of the keywords and, last, "other"; and the limits of what passes."""

    predictor: Predictor
    limits: Arrays

    def trust(self, sight: Sight) -> float:
        """From 0 to 1. A picture passes from 0.5."""
        leads = [self.limits["margin"] - _margin(self.predictor, sight)]
        if sight.embedding is not None:
            nearness = _nearness(sight.embedding, self.limits["examples"], self.limits["decoys"])
            leads.append(_NEARNESS_SCALE * (nearness - self.limits["nearness"]))
        return float(expit(min(leads) / _SOFTNESS))


def train_screen(
    examples: Examples,
    segmenter: Segmenter,
    samples: Samples,
    folds: np.ndarray,
    embed: bool,
    progress: Progress,
) -> Screen:
    """Learn `samples`, each with its fold, against decoys and garbled copies of the examples.

    Some of the examples, held out in turn, set the limits.
    """
    features, fold_of = tuple(samples.measured), dict(zip(samples.pictures, folds, strict=True))
    chosen = np.sort(np.random.default_rng(0).permutation(list(fold_of))[:_MOST_PICTURES]).tolist()
    decoys = max(_LEAST_DECOYS, len(chosen) * 3 // 2)

    def sight(rgb: np.ndarray, embed: bool = False) -> Sight:
        regions = segmenter.divide(rgb)
        return Sight.of(regions, measure(regions, features), embed)

    def seen(turn: int) -> tuple[Sight, list[Samples]]:
        number, other = chosen[turn], int(samples.classes.max()) + 1
        rgb = load_with_map(examples.items[number].path, None, segmenter.side)[0]
        others = [_as_samples(sight(garbled(rgb, turn)), other, number)]
        for seed in range(turn, decoys, len(chosen)):
            others.append(_as_samples(sight(decoy(seed, rgb.shape)), other, -1))
        return sight(rgb, embed), others

    results = map_threads(seen, range(len(chosen)))
    sights, others = zip(
        *tracked(results, "Learning what is other", len(chosen), progress), strict=True
    )
    strangers = _drawn(Samples.joined([s for some in others for s in some]), MOST_CENTRES // 2)
    rows = Samples.joined([_drawn(samples, MOST_CENTRES - len(strangers.classes)), strangers])
    row_folds = np.array([fold_of.get(picture, -1) for picture in rows.pictures])
    sight_folds = np.array([fold_of[number] for number in chosen])

    def fitted(part: Samples) -> Predictor:
        classes = np.unique(part.classes, return_inverse=True)[1]
        return Predictor.fit(Recipe(features), part.measured, classes, part.weights)

    margins = []
    for fold in np.unique(sight_folds):
        if len(np.unique((rest := rows[row_folds != fold]).classes)) > 1:
            predictor = fitted(rest)
            margins += [
                _margin(predictor, sights[at]) for at in np.flatnonzero(sight_folds == fold)
            ]
    limit = max(np.quantile(margins or [0], 1 - _WITHHELD), _CLEAR_MARGIN)
    limits = {"margin": np.array(limit + doubt(len(chosen)) * max(0.5 - limit, 0) / 2)}
    if embed:
        seeds = range(min(decoys, _EMBEDDED_DECOYS))
        made_up = map_threads(lambda seed: embed_picture(decoy(seed, (SIDE, SIDE))), seeds)
        embeddings = np.array([each.embedding for each in sights])
        limits |= _embedding_limits(embeddings, sight_folds, np.array(list(made_up)))
    return Screen(fitted(rows), limits)


def _margin(predictor: Predictor, sight: Sight) -> float:
    """By how much "other" leads the likeliest keyword, over the picture's area."""
    scores = predictor.scores(sight.measured)
    return float(np.average(scores[:, -1] - scores[:, :-1].max(axis=1), weights=sight.areas))


def _nearness(embedding: np.ndarray, examples: np.ndarray, decoys: np.ndarray) -> float:
    """How much nearer a picture is to some example than to any decoy, in cosines."""
    return float((examples @ embedding).max(initial=0) - (decoys @ embedding).max())


def _embedding_limits(examples: np.ndarray, folds: np.ndarray, decoys: np.ndarray) -> Arrays:
    held_out = [
        _nearness(embedding, examples[folds != fold], decoys)
        for embedding, fold in zip(examples, folds, strict=True)
    ]
    limit = min(np.quantile(held_out, _WITHHELD_BY_EMBEDDING), _CLEAR_NEARNESS)
    limit -= doubt(len(examples)) * max(limit, 0) / 2
    return {"examples": examples, "decoys": decoys, "nearness": np.array(limit)}


def _as_samples(sight: Sight, keyword: int, picture: int) -> Samples:
    classes, pictures, mirrored = (np.full(len(sight.areas), v) for v in (keyword, picture, False))
    weights = np.sqrt(sight.areas / sight.areas.sum())
    return Samples(sight.measured, classes, weights, pictures, mirrored)


def _drawn(samples: Samples, most: int) -> Samples:
    """At most so many rows, the larger regions being the likelier, but no class left out."""
    keys = np.random.default_rng(0).exponential(size=len(samples.weights)) / samples.weights
    keys[np.unique(samples.classes, return_index=True)[1]] = 0
    return samples[np.sort(np.argsort(keys, kind="stable")[:most])]
