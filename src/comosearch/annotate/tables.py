"""The two papers' experiments: each feature with each classifier, and both combinations."""

import time
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from comosearch.annotate.annotator import Annotator
from comosearch.annotate.choices import Classifier, Combination
from comosearch.annotate.evaluation import in_terms_of
from comosearch.annotate.examples import find_examples
from comosearch.annotate.features import measure
from comosearch.annotate.predictor import Predictor, Recipe
from comosearch.annotate.regions import Regions
from comosearch.annotate.samples import collect_samples
from comosearch.annotate.training import require_every_keyword
from comosearch.common.files import PathLike
from comosearch.common.work import Progress, no_progress, tracked

_FEATURES = ("hu", "zernike", "legendre", "histogram", "haralick", "como")
_COMBINED = ("histogram", "legendre", "haralick")
_COMBINATIONS = (Combination.concatenate, Combination.vote)
_CLASSIFIERS = tuple(kind for kind in Classifier if kind != Classifier.ridge)


@dataclass(frozen=True)
class Cell:
    """One experiment. Times are the processor's, for all the regions of a folder."""

    features: tuple[str, ...]
    combination: Combination
    classifier: Classifier
    accuracy: float
    feature_seconds: float
    """Measuring the test regions."""
    train_seconds: float
    classify_seconds: float


def paper_tables(
    annotator: Annotator,
    train_folder: PathLike,
    test_folder: PathLike,
    *,
    masks: PathLike | None = None,
    progress: Progress = no_progress,
) -> list[Cell]:
    """Run every experiment, on regions found as `annotator` finds them."""
    learning = find_examples(train_folder, masks)
    testing = in_terms_of(learning.keywords, find_examples(test_folder, masks))
    _warm_up()
    learned, held = (
        collect_samples(examples, annotator.segmenter, _FEATURES, [], progress, augment=False)
        for examples in (learning, testing)
    )
    require_every_keyword(learning, learned)
    recipes = [Recipe((name,), kind) for name in _FEATURES for kind in _CLASSIFIERS]
    recipes += [Recipe(_COMBINED, kind, how) for how in _COMBINATIONS for kind in _CLASSIFIERS]
    cells = []
    for recipe in tracked(recipes, "Running experiments", len(recipes), progress):
        started = time.process_time()
        predictor = Predictor.fit(recipe, learned.measured, learned.classes, learned.weights)
        trained = time.process_time()
        right = predictor.scores(held.measured).argmax(axis=1) == held.classes
        cells.append(
            Cell(
                recipe.features,
                recipe.combination,
                recipe.classifier,
                float(right.mean()),
                sum(held.seconds[name] for name in recipe.features),
                trained - started,
                time.process_time() - trained,
            )
        )
    return cells


def _warm_up() -> None:
    """Keep compiling and importing out of the timings."""
    measure(Regions(np.zeros((8, 8, 3), np.uint8)), _FEATURES)
    for module in ("svm", "neural_network", "naive_bayes"):
        import_module(f"sklearn.{module}")
