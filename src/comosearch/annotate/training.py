"""From a folder of examples to an annotator."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from comosearch.annotate.annotator import Annotator
from comosearch.annotate.choices import Classifier, Combination
from comosearch.annotate.examples import Example, Examples, find_examples
from comosearch.annotate.features import SEMANTIC, parse_feature
from comosearch.annotate.novelty import fit_novelty, fit_unlabelled
from comosearch.annotate.objects import find_object
from comosearch.annotate.predictor import Predictor, Recipe
from comosearch.annotate.prototypes import fit_prototypes
from comosearch.annotate.samples import Samples, collect_samples, distorted_samples
from comosearch.annotate.screen import train_screen
from comosearch.annotate.segmenter import Segmenter
from comosearch.annotate.selection import (
    LOOKS,
    Trial,
    choose_recipe,
    split_by_looks,
    split_by_picture,
)
from comosearch.common.arrays import fitted
from comosearch.common.errors import ImageError, InputError
from comosearch.common.files import PathLike
from comosearch.common.skipping import Problem
from comosearch.common.work import Progress, map_threads, no_progress
from comosearch.images import load_picture
from comosearch.model import siglip

_SIDES = (32, 320)
_APPEARANCE = ("palette", "patterns", "gradients", "energies")
_FEW = 625  # Up to this many pictures of objects, distorted copies of them are learned too.
_COLOUR = ("palette", "layers")
_SHAPE = ("hog", "outline", "fragments")
_PAPERS = ("hu", "zernike", "legendre", "histogram", "haralick")
# The sets that the search starts from, and what else it tries. A scene has too many regions for
# the features that work on one at a time.
_FEATURES: dict[str, tuple[list[tuple[str, ...]], tuple[str, ...]]] = {
    "regions": ([(*_APPEARANCE, "position", "surroundings")], _PAPERS),
    "object": (
        [(*_APPEARANCE, "layers", *_SHAPE), (*_COLOUR, "patterns"), (*_SHAPE, "patterns")],
        (*_PAPERS, "como"),
    ),
    "picture": ([(*_APPEARANCE, "layers", "hog:4")], (*_PAPERS, "como")),
}
# What the screen looks at. An object has none: a picture without one is already turned away.
_SCREENED = {"regions": _FEATURES["regions"][0][0], "object": (), "picture": _APPEARANCE}


@dataclass(frozen=True)
class Training:
    """A new annotator, and how it was arrived at."""

    annotator: Annotator
    images: int
    trials: list[Trial]
    """The recipes that were tried, the chosen one first."""
    skipped: list[Problem]


def train(
    folder: PathLike,
    *,
    masks: PathLike | None = None,
    features: Sequence[str] = (),
    classifier: str | None = None,
    combination: str | None = None,
    progress: Progress = no_progress,
) -> Training:
    """Learn from a folder for each keyword, or from `images` and `labels` with classes.txt.

    Whichever of `features`, `classifier` and `combination` is not given is chosen by
    cross-validation. `masks` is a folder of masks, named like the pictures, that mark the objects.
    """
    for name in features:
        parse_feature(name)
    examples = find_examples(folder, masks)
    is_semantic, is_alone = SEMANTIC in features, len(examples.keywords) == 1
    if is_alone and not is_semantic:
        raise InputError(
            f"Training needs at least two keywords to tell apart; {folder} has only "
            f"'{examples.keywords[0]}'. With --features semantic, one is enough."
        )
    if is_semantic:
        siglip.prepare(progress=progress)
    segmenter = _choose_segmenter(examples, set(features) == {SEMANTIC})
    is_scene = segmenter.subject == "regions"
    usual, others = _FEATURES[segmenter.subject]
    if is_scene and set(features) == {SEMANTIC}:  # Its 14 × 14 patches miss a region's edges.
        features = (SEMANTIC, *usual[0])
    optional = () if features else (*usual[0], *others)
    kind = Classifier(Classifier.nearest if is_alone else classifier or Classifier.ridge)
    how = Combination(combination or Combination.concatenate)
    # The embedding has learned other viewpoints already, and each costs a pass through its model.
    has_views = not is_scene and not is_semantic
    starts = [
        Recipe(tuple(dict.fromkeys(names)), kind, how, mirror=has_views)
        for names in ([features] if features else usual)
    ]
    screened = _SCREENED[segmenter.subject] if is_scene or has_views else ()
    skipped: list[Problem] = []
    names = list(dict.fromkeys((*LOOKS, *features, *optional, *screened)))
    everything = collect_samples(
        examples, segmenter, names, skipped, progress, augment=is_scene or has_views
    )
    samples = everything[everything.classes >= 0]
    require_every_keyword(examples, samples)
    splits = (split_by_picture if is_scene else split_by_looks)(samples)
    trials = choose_recipe(
        samples,
        splits,
        starts,
        optional=optional,
        vary_classifier=classifier is None,
        vary_combination=combination is None,
        progress=progress,
    )

    recipe = trials[0].recipe
    used = recipe.mirror | ~samples.mirrored
    samples = learned = samples[used]
    if has_views and segmenter.subject == "object" and len(examples.items) <= _FEW:
        more = distorted_samples(examples, segmenter, recipe.features, recipe.mirror, progress)
        learned = Samples.joined([*more, samples])
    predictor = Predictor.fit(recipe, learned.measured, learned.classes, learned.weights)
    if is_semantic and not is_scene:
        novelty = fit_prototypes(samples.measured[SEMANTIC], samples.classes)
    else:
        sizes = [samples.measured[name].shape[1] for name in recipe.features]
        vectors = predictor.vectors(samples.measured)
        novelty = fit_novelty(vectors, sizes, samples.classes, splits[0, used])
    if is_scene:
        vectors, folds = predictor.vectors(everything.measured), split_by_picture(everything)[0]
        novelty |= fit_unlabelled(vectors, everything.classes < 0, everything.weights, folds)
        if is_alone and "limit" in novelty:  # What is unlabelled is then the keyword's only rival.
            novelty["limit"] = np.array(0.5)
    screen = None
    if screened:
        screen = train_screen(
            examples, segmenter, samples.only(screened), splits[0, used], is_semantic, progress
        )
    sharpness = trials[0].sharpness
    annotator = Annotator(examples.keywords, segmenter, predictor, sharpness, novelty, screen)
    return Training(annotator, len(examples.items) - len(skipped), trials, skipped)


def require_every_keyword(examples: Examples, samples: Samples) -> None:
    """Refuse a keyword that nothing could be learned about."""
    for number in np.setdiff1d(np.arange(len(examples.keywords)), samples.classes):
        cause = (
            "its folder holds no readable picture. Add some, or remove the folder"
            if examples.numbers is None
            else "no label map marks it. Mark some, or remove it from classes.txt"
        )
        raise InputError(f"The keyword '{examples.keywords[number]}' has no examples: {cause}.")


def _choose_segmenter(examples: Examples, only_embeds: bool) -> Segmenter:
    """Judge by some of the pictures how large they are, and whether they show lone objects."""
    if only_embeds and not examples.items[0].map_path:
        # The embedding finds the object by itself, and an index may hold it already.
        return Segmenter("picture", siglip.WORKING_SIDE)

    def small(example: Example) -> np.ndarray | None:
        with suppress(ImageError):
            return load_picture(example.path, _SIDES[1]).rgb
        return None

    spread = examples.items[:: -(-len(examples.items) // 60)]
    pictures = [rgb for rgb in map_threads(small, spread) if rgb is not None]
    side = max(int(np.median([max(rgb.shape[:2]) for rgb in pictures] or [0])), _SIDES[0])
    if examples.numbers is not None:
        return Segmenter("regions", side)
    if examples.items[0].map_path:
        return Segmenter("object", side)
    objects = sum(map_threads(lambda rgb: find_object(fitted(rgb, side)) is not None, pictures))
    return Segmenter("object" if objects >= 0.75 * len(pictures) else "picture", side)
