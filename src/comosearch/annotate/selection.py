"""Choosing a recipe by cross-validation on the training examples."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from comosearch._work import Progress, map_threads, tracked
from comosearch.annotate.choices import Classifier, Combination
from comosearch.annotate.predictor import Predictor, Recipe, probabilities
from comosearch.annotate.samples import Samples

FOLDS = 5

_MOST_ROWS = 2500
_NOTICEABLE = 0.97  # A rival must cut the loss to this share; less is the luck of the folds.
_SLOW = (Classifier.network, Classifier.svm_all)  # Too slow to try unasked with many keywords.


@dataclass(frozen=True)
class Trial:
    """How a recipe did on examples that it had not seen."""

    recipe: Recipe
    accuracy: float | None = None
    """None where the examples are too few to hold any out."""
    loss: float = np.inf
    """Brier's score, which is steadier than accuracy and so the better guide."""
    sharpness: float = 5.0


def group_lookalikes(samples: Samples) -> np.ndarray:
    """A fold for each row, such that pictures of a keyword which share colours share a fold.

    Otherwise views of one object would fall on both sides, and reward learning it by heart.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    folds = np.zeros(samples.pictures.max() + 1, int)
    for number in np.unique(samples.classes):
        rows = (samples.classes == number) & ~samples.mirrored
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            clusters = KMeans(min(FOLDS, rows.sum()), n_init=3, random_state=0)
            groups = clusters.fit_predict(samples.measured["palette"][rows])
        folds[samples.pictures[rows]] = (groups + number) % FOLDS
    return folds[samples.pictures]


def choose_recipe(
    samples: Samples,
    folds: np.ndarray,
    start: Recipe,
    *,
    optional: Sequence[str],
    vary_classifier: bool,
    vary_combination: bool,
    progress: Progress,
) -> list[Trial]:
    """Change one thing about `start` at a time, and keep what clearly helps.

    `optional` features may be added or dropped. Returns every trial, the chosen one first.
    """
    if len(folds) > _MOST_ROWS:
        order = np.random.default_rng(0).permutation(samples.pictures.max() + 1)[samples.pictures]
        kept = np.argsort(order, kind="stable")[:_MOST_ROWS]
        samples, folds = samples[kept], folds[kept]
    best = _cross_validate(start, samples, folds)
    trials = {start: best}

    def challenge(task: str, rivals: Iterable[Recipe]) -> bool:
        nonlocal best
        rivals = [rival for rival in rivals if rival.features and rival not in trials]
        results = map_threads(lambda rival: _cross_validate(rival, samples, folds), rivals)
        trials.update(zip(rivals, list(tracked(results, task, len(rivals), progress)), strict=True))
        winner = min(trials.values(), key=lambda trial: trial.loss)
        if improved := winner.loss < _NOTICEABLE * best.loss - 1e-4:
            best = winner
        return improved

    def toggled(name: str) -> Recipe:
        features = best.recipe.features
        others = tuple(other for other in features if other != name)
        return replace(best.recipe, features=others if name in features else (*features, name))

    if best.accuracy is not None:
        for _ in range(3):
            if not challenge("Choosing features", map(toggled, optional)):
                break
        kinds = [kind for kind in Classifier if kind not in _SLOW]
        rivals = [
            replace(best.recipe, classifier=kind, combination=combination)
            for kind in (kinds if vary_classifier else [start.classifier])
            for combination in (Combination if vary_combination else [start.combination])
        ]
        challenge("Choosing a classifier", [*rivals, replace(best.recipe, mirror=False)])
    return sorted(trials.values(), key=lambda trial: (trial is not best, trial.loss))


def _cross_validate(recipe: Recipe, samples: Samples, folds: np.ndarray) -> Trial:
    scores = np.zeros((len(folds), samples.classes.max() + 1))
    tested = np.zeros(len(folds), bool)
    samples = replace(samples, measured={name: samples.measured[name] for name in recipe.features})
    for fold in np.unique(folds):
        learned = samples[(folds != fold) & (recipe.mirror | ~samples.mirrored)]
        known, classes = np.unique(learned.classes, return_inverse=True)
        held = (folds == fold) & ~samples.mirrored & np.isin(samples.classes, known)
        if len(known) > 1 and held.any():
            predictor = Predictor.fit(recipe, learned.measured, classes, learned.weights)
            scores[held], tested[held] = -np.inf, True
            scores[np.ix_(held, known)] = predictor.scores(samples[held].measured)
    if not tested.any():
        return Trial(recipe)
    scores, classes, weights = scores[tested], samples.classes[tested], samples.weights[tested]
    truth = np.eye(scores.shape[1])[classes]
    # Platt's correction: a few examples, all right, are no reason to be certain.
    hedged = (truth * len(truth) + 1 / truth.shape[1]) / (len(truth) + 1)

    def loss(log_sharpness: float) -> float:
        errors = probabilities(scores, np.exp(log_sharpness)) - hedged
        return float(np.average(np.vecdot(errors, errors), weights=weights))

    fitted = minimize_scalar(loss, bounds=(-3, 6), method="bounded")
    accuracy = float(np.average(scores.argmax(axis=1) == classes, weights=weights))
    return Trial(recipe, accuracy, float(fitted.fun), float(np.exp(fitted.x)))
