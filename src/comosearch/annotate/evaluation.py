"""Scoring an annotator on examples that it was not trained on."""

from dataclasses import dataclass, replace

import numpy as np

from comosearch.annotate.annotator import Annotator
from comosearch.annotate.examples import Examples, find_examples
from comosearch.annotate.samples import Samples, each_example, require_samples, samples_of
from comosearch.common.errors import InputError
from comosearch.common.files import PathLike
from comosearch.common.skipping import Problem, map_readable
from comosearch.common.text import folded
from comosearch.common.work import Progress, no_progress
from comosearch.images import find_images


@dataclass(frozen=True)
class KeywordScore:
    """The figures of one keyword. Those with nothing to divide by are None."""

    keyword: str
    regions: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class Evaluation:
    """How often the likeliest keyword of a labelled region is the right one."""

    accuracy: float
    withheld: float
    """The share of the regions that `annotate` would leave without a keyword."""
    pixel_accuracy: float | None
    """For label maps: of labelled pixels, with the model's own regions. No keyword is wrong."""
    images: int
    regions: int
    keywords: list[str]
    confusion: list[list[int]]
    """A row for each true keyword, and a column for each predicted one."""
    per_keyword: list[KeywordScore]
    skipped: list[Problem]
    unrelated_images: int = 0
    unrelated_tagged: float | None = None
    """The share of the pictures that no keyword fits that get one all the same."""


def evaluate(
    annotator: Annotator,
    folder: PathLike,
    *,
    masks: PathLike | None = None,
    unrelated: PathLike | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score `annotator` on a folder laid out as for `train`, and on one of `unrelated` pictures."""
    strangers = [] if unrelated is None else find_images(unrelated)
    if unrelated is not None and not strangers:
        raise InputError(f"{unrelated} holds no pictures.")
    examples = in_terms_of(annotator.keywords, find_examples(folder, masks))
    segmenter, features = annotator.segmenter, annotator.features

    def scored(
        number: int, rgb: np.ndarray, given: np.ndarray | None
    ) -> tuple[list[Samples], int, int]:
        parts = samples_of(examples, number, rgb, given, segmenter, features, augment=False)
        if given is None or examples.numbers is None:
            return parts, 0, 0
        right = (annotator.paint(rgb)[0] == given) & (given > 0)
        return parts, int(right.sum()), int(np.count_nonzero(given))

    skipped: list[Problem] = []
    count = len(annotator.keywords)
    confusion = np.zeros((count, count), int)
    withheld = right_pixels = pixels = 0
    for parts, right, labelled in each_example(examples, segmenter.side, scored, skipped, progress):
        right_pixels, pixels = right_pixels + right, pixels + labelled
        for samples in (part for part in parts if len(part.classes)):
            scores, trust = annotator.judge(samples.measured)
            np.add.at(confusion, (samples.classes, scores.argmax(axis=1)), 1)
            withheld += int((trust < 0.5).sum())
    if not (regions := int(confusion.sum())):
        require_samples([], skipped)
    images = len(examples.items) - len(skipped)
    labels = map_readable(
        lambda at: annotator.annotate(strangers[at]), strangers, skipped, "Annotating", progress
    )
    tagged = [bool(found) for _, found in labels]
    totals = (confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0))
    return Evaluation(
        accuracy=int(confusion.trace()) / regions,
        withheld=withheld / regions,
        pixel_accuracy=_share(right_pixels, pixels),
        images=images,
        regions=regions,
        keywords=annotator.keywords,
        confusion=confusion.tolist(),
        per_keyword=[
            KeywordScore(
                keyword,
                int(true),
                _share(hits, said),
                _share(hits, true),
                _share(2 * hits, true + said),
            )
            for keyword, hits, true, said in zip(annotator.keywords, *totals, strict=True)
        ],
        skipped=skipped,
        unrelated_images=len(tagged),
        unrelated_tagged=_share(sum(tagged), len(tagged)),
    )


def in_terms_of(keywords: list[str], examples: Examples) -> Examples:
    """The same examples, numbered by a model's keywords."""
    places = {folded(keyword): place for place, keyword in enumerate(keywords)}

    def place_of(number: int) -> int:
        if (key := folded(examples.keywords[number])) not in places:
            raise InputError(
                f"The model has not learned the keyword '{examples.keywords[number]}'."
            )
        return places[key]

    if examples.numbers is not None:
        numbers = {value: place_of(number) for value, number in examples.numbers.items()}
        return Examples(keywords, examples.items, numbers)
    items = [replace(item, keyword=place_of(item.keyword or 0)) for item in examples.items]
    return Examples(keywords, items)


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
