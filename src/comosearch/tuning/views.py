"""Groups without ground truth: other shots of a scene, imitated from one photo."""

import zlib
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from comosearch.common.files import PathLike
from comosearch.common.paths import canonical
from comosearch.common.work import Progress
from comosearch.eval import Dataset
from comosearch.eval.datasets import pictures_in
from comosearch.eval.features import measure_images
from comosearch.index import Problem
from comosearch.tuning.split import only_images

Kept = TypeVar("Kept")

VIEWS = 3
"""How many pictures a photo becomes."""

_MOST_PHOTOS = 1200
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


class Views(NamedTuple):
    """Turns each photo into `each` pictures. With 1, it stays as it is."""

    each: int
    seed: int

    def measure(
        self,
        dataset: Dataset,
        measure: Callable[[int, np.ndarray], Kept],
        task: str,
        progress: Progress,
    ) -> tuple[Dataset, list[Kept], list[Problem]]:
        """The set of the readable photos' pictures, and what `measure` makes of each."""

        def measured(number: int, rgb: np.ndarray) -> list[Kept]:
            if self.each == 1:
                return [measure(number, rgb)]
            rng = np.random.default_rng([self.seed, zlib.crc32(np.ascontiguousarray(rgb).data)])
            first = number * self.each
            return [measure(first + view, altered_view(rgb, rng)) for view in range(self.each)]

        found, skipped = measure_images(dataset.images, measured, task, progress)
        readable = only_images(dataset, {dataset.images[number] for number in found})
        return self._widened(readable), [kept for some in found.values() for kept in some], skipped

    def _widened(self, dataset: Dataset) -> Dataset:
        """A query's pictures match each other, and those of its matches."""

        def pictures(photo: int) -> range:
            return range(photo * self.each, (photo + 1) * self.each)

        matches: dict[int, frozenset[int]] = {}
        for query, found in dataset.matches.items():
            group = frozenset(picture for photo in (query, *found) for picture in pictures(photo))
            matches |= {one: group - {one} for one in pictures(query) if len(group) > 1}
        images = [path for path in dataset.images for _ in range(self.each)]
        return Dataset(dataset.kind, dataset.folder, images, matches)


def unlabelled(folder: PathLike, seed: int) -> Dataset:
    """A sample of a folder's photos, each a query that nothing matches until it has views."""
    images = pictures_in(folder)
    chosen = sorted(np.random.default_rng(seed).permutation(len(images))[:_MOST_PHOTOS])
    matches = dict.fromkeys(range(len(chosen)), frozenset[int]())
    return Dataset("views", canonical(folder), [images[at] for at in chosen], matches)


def altered_view(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The photo with another framing, angle, focus and light, at the same size."""
    return _relit(_blurred(_reframed(rgb, rng), rng), rng)


def _reframed(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = rgb.shape[:2]
    size, angle = np.array([width, height]), rng.uniform(-np.pi, np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    foreshortening = np.exp(rng.uniform(-0.25, 0.25) * np.array([1, -1]))
    corners = (_CORNERS + rng.uniform(-0.1, 0.1, (4, 2))) * size * foreshortening @ turn
    # The frame may reach a little past the photo, which brings in what another view lacks.
    corners *= rng.uniform(0.85, 1.2) * (size / np.ptp(corners, axis=0)).min()
    low, high = -corners.min(axis=0), size - corners.max(axis=0)
    corners += low + rng.random(2) * (high - low)
    frame = (_CORNERS + 0.5) * size
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), frame.astype(np.float32))
    return cv2.warpPerspective(rgb, warp, (width, height), borderMode=cv2.BORDER_REFLECT)


def _blurred(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    sigma = rng.uniform(-0.8, 0.8)
    return cv2.GaussianBlur(rgb, (0, 0), sigma) if sigma > 0.3 else rgb


def _relit(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shading, exposure, tint = (
        rng.normal(0, 0.15, (3, 3, 1)),
        rng.normal(0, 0.12),
        rng.normal(0, 0.02, 3),
    )
    gains = (128 * np.exp(shading + exposure + tint)).clip(0, 255).astype(np.uint8)
    return cv2.multiply(rgb, cv2.resize(gains, (rgb.shape[1], len(rgb))), scale=1 / 128)
