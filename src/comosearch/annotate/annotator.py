"""A trained model: giving keywords to a picture's regions, and its file."""

from dataclasses import asdict, dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import xxhash

from comosearch.annotate.choices import Classifier, Combination
from comosearch.annotate.classifiers import Arrays
from comosearch.annotate.examples import as_mask, sampled
from comosearch.annotate.features import SEMANTIC, Measurements, measure
from comosearch.annotate.growing import neighbour_pairs
from comosearch.annotate.novelty import is_familiar
from comosearch.annotate.predictor import Predictor, Recipe, probabilities
from comosearch.annotate.prototypes import belonging
from comosearch.annotate.regions import Regions
from comosearch.annotate.screen import Screen, Sight
from comosearch.annotate.segmenter import Segmenter
from comosearch.common.archive import read_archive, write_archive
from comosearch.common.arrays import fitted
from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, replacing
from comosearch.common.work import Progress, no_progress
from comosearch.images import Source, load_picture
from comosearch.index import Index, Label, TagReport
from comosearch.model import siglip

FORMAT = 2
"""Adds the screen and embeddings. A model with neither is still written as format 1."""

_KIND = "annotator"
_SIDES = range(8, 4097)
_NEIGHBOURS_SAY = 0.3
_LEAST_COVER = 0.02  # A keyword on less of a scene than this is more often wrong than right.


@dataclass(frozen=True, eq=False)
class Annotator:
    """Gives keywords to pictures. Get one from `train` or `Annotator.load`."""

    keywords: list[str]
    segmenter: Segmenter
    predictor: Predictor
    sharpness: float
    novelty: Arrays
    """Examples and how far from them is fair; or, with embeddings, each keyword's prototype."""
    screen: Screen | None = None

    @property
    def features(self) -> list[str]:
        """All that the model measures."""
        screened = self.screen.predictor.recipe.features if self.screen else ()
        return list(dict.fromkeys((*self.predictor.recipe.features, *screened)))

    def annotate(
        self, source: Source, regions: np.ndarray | None = None, *, min_confidence: float = 0
    ) -> list[Label]:
        """A picture's keywords, the most confident first, each with the outlines of its regions.

        `regions` is a mask or label map to use in place of the model's own regions.
        """
        rgb = fitted(load_picture(source, self.segmenter.side).rgb, self.segmenter.side)
        if regions is not None:
            regions = sampled(regions, rgb.shape[:2])
            regions = regions if self.segmenter.subject == "regions" else as_mask(regions)
            if not regions.any():
                return []
        return self._labels(*self.paint(rgb, regions), min_confidence)

    def _labels(
        self, painted: np.ndarray, confidences: dict[int, float], min_confidence: float
    ) -> list[Label]:
        labels = [
            Label(self.keywords[number], round(confidence, 4), _outlines(painted == number + 1))
            for number, confidence in confidences.items()
            if confidence >= min_confidence
        ]
        return sorted(labels, key=lambda label: -label.confidence)

    def paint(
        self, rgb: np.ndarray, given: np.ndarray | None = None
    ) -> tuple[np.ndarray, dict[int, float]]:
        """At working size: each pixel's 1 + keyword, or 0; and the confidence of those found."""
        return self._paint(self.segmenter.divide(rgb, given), are_given=given is not None)

    def _paint(self, regions: Regions, *, are_given: bool) -> tuple[np.ndarray, dict[int, float]]:
        # Where the examples were lone objects, a picture without one must be a close match.
        strict = self.segmenter.subject == "object" and not are_given and bool(regions.labels.all())
        measured = measure(regions, self.features)
        scores, trust = self.judge(measured, strict)
        if self.screen and self.segmenter.subject == "regions" and not are_given:
            trust *= self.screen.trust(Sight.of(regions, measured, SEMANTIC in measured))
        grown = not are_given and regions.count > 1
        shares = probabilities(scores, self.sharpness)
        if grown:
            shares = _with_neighbours(shares, regions)
        chosen = np.where(trust >= 0.5, shares.argmax(axis=1), -1)
        confidences = {}
        for number in np.unique(chosen[chosen >= 0]).tolist():
            areas = regions.areas * (chosen == number)
            share = np.average(shares[:, number], weights=areas)
            if grown and (areas.sum() < _LEAST_COVER * regions.labels.size or share < 0.5):
                chosen[chosen == number] = -1
            else:
                confidences[number] = float(np.average(shares[:, number] * trust, weights=areas))
        return np.append(0, chosen + 1)[regions.labels], confidences

    def judge(self, measured: Measurements, strict: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each measured region's scores, and from 0 to 1 how like the training examples it is.

        Below 0.5 it gets no keyword.
        """
        scores = self.predictor.scores(measured)
        classes = scores.argmax(axis=1)
        if "prototypes" in self.novelty:
            return scores, belonging(self.novelty, measured[SEMANTIC], classes)
        vectors = self.predictor.vectors(measured)
        trust = is_familiar(self.novelty, vectors, classes, strict=strict).astype(float)
        if self.screen and self.segmenter.subject != "regions":
            trust *= self.screen.trust(Sight(measured, np.ones(len(scores))))
        return scores, trust

    def tag(
        self,
        index: Index,
        *,
        min_confidence: float = 0,
        replace: bool = False,
        progress: Progress = no_progress,
    ) -> TagReport:
        """Give keywords to the pictures of an index that this model has not yet seen.

        It decides on the keywords that it knows. Other models' stay, unless told to `replace` them.
        """

        def label_embedding(embedding: np.ndarray) -> list[Label]:
            return self._labels(*self._paint(_blank(embedding), are_given=False), min_confidence)

        needs_no_pixels = self.segmenter.subject == "picture" and self.features == [SEMANTIC]
        return index.tag(
            f"{xxhash.xxh3_128_hexdigest(self._content)} {min_confidence:g}",
            lambda rgb: self.annotate(rgb, min_confidence=min_confidence),
            max_side=self.segmenter.side,
            known=None if replace else self.keywords,
            label_embedding=label_embedding if needs_no_pixels else None,
            progress=progress,
        )

    def save(self, path: PathLike) -> None:
        """Write the model: settings and arrays, with no pickle."""
        with replacing(path) as file:
            file.write(self._content)

    @cached_property
    def _content(self) -> bytes:
        parts = [self.novelty, *self.predictor.parts]
        settings = {
            "kind": _KIND,
            "format": FORMAT if self.screen or SEMANTIC in self.features else 1,
            "keywords": self.keywords,
            "view": asdict(self.segmenter),
            "recipe": asdict(self.predictor.recipe),
            "sharpness": self.sharpness,
        }
        if self.screen:
            settings["screen"] = self.screen.predictor.recipe.features
            parts += [*self.screen.predictor.parts, self.screen.limits]
        settings["parts"] = [list(part) for part in parts]
        arrays = {f"{n}/{key}": _packed(part[key]) for n, part in enumerate(parts) for key in part}
        write_archive(file := BytesIO(), settings, arrays)
        return file.getvalue()

    @classmethod
    def load(cls, path: PathLike) -> "Annotator":
        """Read a model that `save` wrote, in this release or an earlier one."""
        settings, arrays = read_archive(Path(path))
        if settings.get("kind") != _KIND:
            raise InputError(f"{path} is not a model from `como annotate train`.")
        if not isinstance(settings.get("format"), int):
            raise InputError(f"{path} is damaged: it does not say its format.")
        if settings["format"] > FORMAT:
            raise InputError(f"{path} is from a later release of como-search. Upgrade to use it.")
        try:
            novelty, *parts = (
                {name: _unpacked(arrays[f"{n}/{name}"]) for name in names}
                for n, names in enumerate(settings["parts"])
            )
            saved = settings["recipe"]
            recipe = Recipe(
                tuple(saved["features"]),
                Classifier(saved["classifier"]),
                Combination(saved["combination"]),
                saved["mirror"],
            )
            screen = None
            if "screen" in settings:
                *parts, scaling, classifier, limits = parts
                screening = Recipe(tuple(settings["screen"]))
                screen = Screen(Predictor(screening, [scaling, classifier]), limits)
            segmenter, predictor = Segmenter(**settings["view"]), Predictor(recipe, parts)
            keywords, sharpness = settings["keywords"], settings["sharpness"]
            loaded = cls(keywords, segmenter, predictor, sharpness, novelty, screen)
            is_sound = loaded._has_sound_settings() and loaded._has_sound_arrays()
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged.") from error
        if not is_sound:
            raise InputError(f"{path} is damaged.")
        return loaded

    def _has_sound_settings(self) -> bool:
        return (
            isinstance(self.keywords, list)
            and all(isinstance(keyword, str) for keyword in self.keywords)
            and self.segmenter.subject in ("regions", "object", "picture")
            and isinstance(self.segmenter.side, int)
            and self.segmenter.side in _SIDES
            and 0 <= self.sharpness < np.inf
        )

    def _has_sound_arrays(self) -> bool:
        """Judging a blank picture shows whether they fit the features, keywords and each other."""
        parts = [self.novelty, *self.predictor.parts]
        parts += [*self.screen.predictor.parts, self.screen.limits] if self.screen else []
        if not all(
            a.dtype.kind in "if" and np.isfinite(a).all() for p in parts for a in p.values()
        ):
            return False
        blank = _blank(np.ones(siglip.WIDTH, np.float32))
        measured = measure(blank, self.features)
        self._paint(blank, are_given=False)
        return all(
            self.predictor.parts[0][name].shape == (2, measured[name].size)
            for name in self.predictor.recipe.features
        ) and self.judge(measured, strict=True)[0].shape == (1, len(self.keywords))


def _blank(embedding: np.ndarray) -> Regions:
    """A stand-in for a picture of which only the embedding is known."""
    regions = Regions(np.zeros((32, 32, 3), np.uint8))
    regions.embeddings = np.tile(embedding, (2, 1))
    return regions


def _packed(array: np.ndarray) -> np.ndarray:
    """Floats whose lower 16 bits are all zero, as a predictor's vectors are, without those bits."""
    if array.dtype == np.float32 and array.ndim == 2 and not (array.view("u4") & 0xFFFF).any():
        return (array.view("u4") >> 16).astype(np.uint16)
    return array


def _unpacked(array: np.ndarray) -> np.ndarray:
    return (array.astype("u4") << 16).view(np.float32) if array.dtype == np.uint16 else array


def _with_neighbours(shares: np.ndarray, regions: Regions) -> np.ndarray:
    """Grown regions are pieces of larger things, so their neighbours' keywords are evidence."""
    pairs, lengths = neighbour_pairs(regions.labels)
    borders = np.zeros((regions.count, regions.count))
    borders[*(pairs - 1).T] = lengths
    borders += borders.T
    around = borders @ shares / borders.sum(axis=1, keepdims=True)
    combined = shares * (around + 0.02) ** _NEIGHBOURS_SAY
    return combined / combined.sum(axis=1, keepdims=True)


def _outlines(mask: np.ndarray) -> list[list[tuple[float, float]]]:
    """Polygons from 0 to 1. A hole is a polygon too, so fill them by the even-odd rule."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    extent = np.maximum(np.array(mask.shape[::-1]) - 1, 1)
    polygons = (cv2.approxPolyDP(contour, 0.8, closed=True)[:, 0] for contour in contours)
    return [[(x, y) for x, y in (p / extent).round(4).tolist()] for p in polygons if len(p) > 2]
