"""From several features to one score for each keyword, by concatenation, vote or average."""

from dataclasses import dataclass

import numpy as np

from comosearch.annotate.choices import Classifier, Combination
from comosearch.annotate.classifiers import Arrays, class_scores, fit_classifier
from comosearch.annotate.features import Measurements, parse_feature


@dataclass(frozen=True)
class Recipe:
    """What a model is made of."""

    features: tuple[str, ...]
    classifier: Classifier = Classifier.ridge
    combination: Combination = Combination.concatenate
    mirror: bool = False
    """Whether it also learns from the examples' mirror images."""

    def __str__(self) -> str:
        joined = ", ".join(self.features)
        return f"{self.classifier}, {self.combination}: {joined}" + "; mirrored" * self.mirror


@dataclass(frozen=True)
class Predictor:
    """A fitted recipe. Its `parts` are the features' scaling, then each classifier."""

    recipe: Recipe
    parts: list[Arrays]

    @classmethod
    def fit(
        cls, recipe: Recipe, measured: Measurements, classes: np.ndarray, weights: np.ndarray
    ) -> "Predictor":
        """Learn `classes`, numbered from 0 with no gaps."""
        scaling = {name: _scaling(name, measured[name]) for name in recipe.features}
        predictor = cls(recipe, [scaling])
        for vectors in predictor._inputs(measured):
            predictor.parts.append(fit_classifier(recipe.classifier, vectors, classes, weights))
        return predictor

    def vectors(self, measured: Measurements, names: tuple[str, ...] = ()) -> np.ndarray:
        """Features side by side, each with the same share of a total variance of 1."""
        names, scaling = names or self.recipe.features, self.parts[0]
        blocks = [(measured[name] - scaling[name][0]) * scaling[name][1] for name in names]
        vectors = np.hstack(blocks) * np.float32(len(names) ** -0.5)
        # Rounded, so that a model's file can hold its examples in half the space with no loss.
        return (vectors.view(np.uint32) + 0x8000 & 0xFFFF0000).view(np.float32)

    def scores(self, measured: Measurements) -> np.ndarray:
        """(regions, classes): the higher, the likelier."""
        each = [
            class_scores(self.recipe.classifier, arrays, vectors)
            for arrays, vectors in zip(self.parts[1:], self._inputs(measured), strict=True)
        ]
        scores = np.array(each)
        if len(each) == 1 or self.recipe.combination == Combination.average:
            return scores.mean(axis=0)
        votes = np.eye(scores.shape[2])[scores.argmax(axis=2)].sum(axis=0)
        # A tie goes to the class that the voters were least against. This is under one vote.
        behind = (scores.max(axis=2, keepdims=True) - scores).mean(axis=0)
        return votes - 0.99 * behind / (1 + behind)

    def _inputs(self, measured: Measurements) -> list[np.ndarray]:
        if self.recipe.combination != Combination.concatenate:
            return [self.vectors(measured, (name,)) for name in self.recipe.features]
        return [self.vectors(measured)]


def probabilities(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """Scores as shares that sum to 1. Cross-validation finds the `sharpness` that is honest."""
    odds = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True)))
    return odds / odds.sum(axis=1, keepdims=True)


def _scaling(name: str, values: np.ndarray) -> np.ndarray:
    """Two rows: the means, and the factors that bring the total variance to 1."""
    variances = values.var(axis=0, dtype=float)
    if (feature := parse_feature(name)[0]).is_histogram or feature.is_embedding:
        variances[:] = variances.mean()
    factors = np.where(variances > 1e-10, (len(variances) * variances + 1e-10) ** -0.5, 0)
    return np.array([values.mean(axis=0, dtype=float), factors], np.float32)
