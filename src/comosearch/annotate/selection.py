"""Choosing a recipe by cross-validation on the training examples."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import gmean

from comosearch.annotate.choices import Classifier, Combination
from comosearch.annotate.predictor import Predictor, Recipe, probabilities
from comosearch.annotate.samples import Samples
from comosearch.common.work import Progress, map_threads, tracked

FOLDS = 5
LOOKS = ("palette", "patterns")
"""The features that `split_by_looks` needs."""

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


def split_by_picture(samples: Samples) -> np.ndarray:
    """One split, (1, rows): a fold for each row, with a picture's regions kept together."""
    return samples.pictures[None] % FOLDS


def split_by_looks(samples: Samples) -> np.ndarray:
    """Two splits, (2, rows), that keep a keyword's pictures of like colour and texture together.

    Otherwise views of one object would fall on both sides, and reward learning it by heart. The
    first has five folds. The second has two, and asks more: having seen only the white cups, does
    a recipe know the brown ones?
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    blocks = (samples.measured[name] for name in LOOKS)
    looks = np.hstack([block / np.sqrt(block.var(axis=0).sum() + 1e-9) for block in blocks])
    splits = np.zeros((2, samples.pictures.max() + 1), int)
    for number in np.unique(samples.classes):
        rows = (samples.classes == number) & ~samples.mirrored
        for folds, count in zip(splits, (FOLDS, 2), strict=True):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                clusters = KMeans(min(count, rows.sum()), n_init=3, random_state=0)
                folds[samples.pictures[rows]] = (clusters.fit_predict(looks[rows]) + number) % count
    return splits[:, samples.pictures]


def choose_recipe(
    samples: Samples,
    splits: np.ndarray,
    starts: Sequence[Recipe],
    *,
    optional: Sequence[str],
    vary_classifier: bool,
    vary_combination: bool,
    progress: Progress,
) -> list[Trial]:
    """Take the best of `starts`, change one thing at a time, and keep what clearly helps.

    `optional` features may be added or dropped. Returns every trial, the chosen one first.
    """
    if len(samples.classes) > _MOST_ROWS:
        order = np.random.default_rng(0).permutation(samples.pictures.max() + 1)[samples.pictures]
        kept = np.argsort(order, kind="stable")[:_MOST_ROWS]
        samples, splits = samples[kept], splits[:, kept]
    best = _cross_validate(starts[0], samples, splits)
    trials = {best.recipe: best}

    def challenge(task: str, rivals: Iterable[Recipe]) -> bool:
        nonlocal best
        rivals = [rival for rival in rivals if rival.features and rival not in trials]
        if not rivals:
            return False
        results = map_threads(lambda rival: _cross_validate(rival, samples, splits), rivals)
        trials.update(zip(rivals, list(tracked(results, task, len(rivals), progress)), strict=True))
        winner = min(trials.values(), key=lambda trial: trial.loss)
        if improved := winner.loss < _NOTICEABLE * best.loss:
            best = winner
        return improved

    def toggled(name: str) -> Recipe:
        features = best.recipe.features
        others = tuple(other for other in features if other != name)
        return replace(best.recipe, features=others if name in features else (*features, name))

    if best.accuracy is not None:
        challenge("Choosing features", starts)
        for _ in range(2):
            if not challenge("Choosing features", map(toggled, optional)):
                break
        kinds = [kind for kind in Classifier if kind not in _SLOW]
        rivals = [replace(best.recipe, classifier=kind) for kind in kinds if vary_classifier]
        rivals += [replace(best.recipe, combination=how) for how in Combination if vary_combination]
        challenge("Choosing a classifier", [*rivals, replace(best.recipe, mirror=False)])
    return sorted(trials.values(), key=lambda trial: (trial is not best, trial.loss))


def _cross_validate(recipe: Recipe, samples: Samples, splits: np.ndarray) -> Trial:
    """The first split gives the accuracy, and the most cautious one the sharpness."""
    samples = samples.only(recipe.features)
    trials = [_hold_out(recipe, samples, folds) for folds in splits]
    # A geometric mean, or the split with the larger losses would decide alone.
    loss = float(gmean([trial.loss + 0.005 for trial in trials]))
    return replace(trials[0], loss=loss, sharpness=min(trial.sharpness for trial in trials))


def _hold_out(recipe: Recipe, samples: Samples, folds: np.ndarray) -> Trial:
    tested, found = [], []
    for hidden in (folds == fold for fold in np.unique(folds)):
        learned = samples[~hidden & (recipe.mirror | ~samples.mirrored)]
        known, classes = np.unique(learned.classes, return_inverse=True)
        held = np.flatnonzero(hidden & ~samples.mirrored & np.isin(samples.classes, known))
        if len(known) > 1 and len(held):
            predictor = Predictor.fit(recipe, learned.measured, classes, learned.weights)
            tested.append(held)
            found.append(np.full((len(held), samples.classes.max() + 1), -np.inf))
            found[-1][:, known] = predictor.scores(samples[held].measured)
    if not tested:
        return Trial(recipe)
    scores, rows = np.vstack(found), np.concatenate(tested)
    classes, weights = samples.classes[rows], samples.weights[rows]
    truth = np.eye(scores.shape[1])[classes]
    # Platt's correction: a few examples, all right, are no reason to be certain.
    hedged = (truth * len(truth) + 1 / truth.shape[1]) / (len(truth) + 1)

    def loss(log_sharpness: float) -> float:
        errors = probabilities(scores, np.exp(log_sharpness)) - hedged
        return float(np.average(np.vecdot(errors, errors), weights=weights))

    fitted = minimize_scalar(loss, bounds=(0, 6), method="bounded")
    accuracy = float(np.average(scores.argmax(axis=1) == classes, weights=weights))
    return Trial(recipe, accuracy, float(fitted.fun), float(np.exp(fitted.x)))
