"""Examples turned into rows of measurements, one for each region whose keyword is known."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import cv2
import numpy as np

from comosearch.annotate.examples import Examples
from comosearch.annotate.features import Measurements, measure
from comosearch.annotate.regions import Regions
from comosearch.annotate.segmenter import Segmenter
from comosearch.common.errors import InputError
from comosearch.common.skipping import Problem, map_readable
from comosearch.common.work import Progress

Result = TypeVar("Result")

LEAST_SHARE = 0.05
"""Of a photo, that a labelled region must cover to be scored."""

_LEAST_PURITY = 0.6


@dataclass
class Samples:
    """Measured regions. Every array has a row for each."""

    measured: Measurements
    classes: np.ndarray
    """Each region's keyword, or -1 for a grown region that its label map leaves out."""
    weights: np.ndarray
    pictures: np.ndarray
    """The number of the example that the region comes from."""
    mirrored: np.ndarray
    seconds: Counter = field(default_factory=Counter)
    """The processor time that each feature took."""

    def __getitem__(self, rows: np.ndarray) -> "Samples":
        measured = {name: values[rows] for name, values in self.measured.items()}
        return Samples(measured, *(getattr(self, name)[rows] for name in _COLUMNS))

    def only(self, features: Sequence[str]) -> "Samples":
        """The same rows, with just some of their features."""
        return replace(self, measured={name: self.measured[name] for name in features})

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        """The rows of several, in order."""
        names = parts[0].measured
        measured = {name: np.vstack([part.measured[name] for part in parts]) for name in names}
        a, b, c, d = (np.concatenate([getattr(p, name) for p in parts]) for name in _COLUMNS)
        return cls(measured, a, b, c, d, sum((part.seconds for part in parts), Counter()))


_COLUMNS = ("classes", "weights", "pictures", "mirrored")


def each_example(
    examples: Examples,
    side: int,
    work: Callable[[int, np.ndarray, np.ndarray | None], Result],
    skipped: list[Problem],
    progress: Progress,
) -> Iterator[Result]:
    """Give `work` each example's number, picture and map, on every core."""

    def loaded(number: int) -> Result:
        return work(number, *examples.load(examples.items[number], side))

    paths = [example.path for example in examples.items]
    return (result for _, result in map_readable(loaded, paths, skipped, "Measuring", progress))


def collect_samples(
    examples: Examples,
    segmenter: Segmenter,
    features: Sequence[str],
    skipped: list[Problem],
    progress: Progress,
    *,
    augment: bool,
) -> Samples:
    """Measure every example's labelled regions.

    To `augment` adds what else a model can learn from: mirror images of objects, and for label
    maps the smaller labelled regions and the grown regions that lie mostly in one.
    """

    def measured(number: int, rgb: np.ndarray, given: np.ndarray | None) -> list[Samples]:
        return samples_of(examples, number, rgb, given, segmenter, features, augment=augment)

    results = each_example(examples, segmenter.side, measured, skipped, progress)
    return require_samples([part for parts in results for part in parts], skipped)


def require_samples(parts: Sequence[Samples], skipped: Sequence[Problem]) -> Samples:
    """Join the samples, or say why there are none."""
    if any(len(part.classes) for part in parts):
        return Samples.joined(parts)
    if skipped:
        raise InputError(f"No example is usable. {skipped[0].path}: {skipped[0].reason}.")
    raise InputError(f"No label map has a region that covers {LEAST_SHARE:.0%} of its picture.")


def samples_of(
    examples: Examples,
    number: int,
    rgb: np.ndarray,
    given: np.ndarray | None,
    segmenter: Segmenter,
    features: Sequence[str],
    *,
    augment: bool,
) -> list[Samples]:
    """The samples in one example."""

    rows = partial(_rows, number, features)
    if (keyword := examples.items[number].keyword) is not None:
        regions, classes = segmenter.divide(rgb, given), np.array([keyword])
        parts = [rows(regions, classes, np.ones(1), False)]
        if augment:
            mirror = Regions(rgb[:, ::-1], regions.labels[:, ::-1])
            parts.append(rows(mirror, classes, np.ones(1), True))
        return parts
    if given is None or not given.any():
        return []
    labelled = segmenter.divide(rgb, given)
    shares = labelled.areas / given.size
    shares[shares < (0 if augment else LEAST_SHARE)] = 0
    parts = [rows(labelled, np.unique(given[given > 0]) - 1, shares, False)]
    if augment and segmenter.subject == "regions":
        grown, columns = segmenter.divide(rgb), len(examples.keywords) + 1
        pairs = ((grown.labels - 1) * columns + given).reshape(-1)
        overlaps = np.bincount(pairs, minlength=grown.count * columns).reshape(-1, columns)
        pure = overlaps.max(axis=1) >= _LEAST_PURITY * grown.areas
        shares = pure * grown.areas / given.size
        parts.append(rows(grown, overlaps.argmax(axis=1) - 1, shares, False))
    return parts


def distorted_samples(
    examples: Examples,
    segmenter: Segmenter,
    features: Sequence[str],
    mirror: bool,
    progress: Progress,
) -> list[Samples]:
    """Two more views of each object, stretched and tilted a little as another viewpoint would."""

    def measured(number: int, rgb: np.ndarray, given: np.ndarray | None) -> list[Samples]:
        regions, classes = segmenter.divide(rgb, given), np.array([examples.items[number].keyword])
        rng, parts = np.random.default_rng(number), []
        size, centre = rgb.shape[1::-1], regions.centres[0]
        for side in (1, -1 if mirror else 1):
            turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-8, 8), 1)[:, :2]
            linear = turn * np.exp(rng.uniform(-0.2, 0.1, 2)) * (side, 1)
            matrix = np.column_stack([linear, centre - linear @ centre])
            mask = cv2.warpAffine(
                regions.labels.astype("u1"), matrix, size, None, cv2.INTER_NEAREST
            )
            pixels = cv2.warpAffine(rgb, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
            if mask.any():
                distorted = Regions(pixels, mask > 0)
                parts.append(_rows(number, features, distorted, classes, np.ones(1), side < 0))
        return parts

    results = each_example(examples, segmenter.side, measured, [], progress)
    return [part for parts in results for part in parts]


def _rows(
    picture: int,
    features: Sequence[str],
    regions: Regions,
    classes: np.ndarray,
    shares: np.ndarray,
    mirrored: bool,
) -> Samples:
    """Measure regions. Each counts by its share of the picture, and one with none is left out."""
    measured: Measurements = {}
    seconds: dict[str, float] = {}
    for name in features:
        started = time.thread_time()
        measured |= measure(regions, [name])
        seconds[name] = time.thread_time() - started
    pictures, flags = np.full(regions.count, picture), np.full(regions.count, mirrored)
    found = Samples(measured, classes, np.sqrt(shares), pictures, flags)[shares > 0]
    found.seconds.update(seconds)
    return found
