"""Decoding a set's images once, for work that then tries many things on what it kept."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.skipping import Problem, map_readable
from comosearch.common.work import Progress, no_progress
from comosearch.eval.datasets import Query
from comosearch.images import load_picture
from comosearch.model.presets import preset_settings

Kept = TypeVar("Kept")


def measure_images(
    pictures: Sequence[str | Query],
    measure: Callable[[int, np.ndarray], Kept],
    task: str,
    progress: Progress,
) -> tuple[dict[int, Kept], list[Problem]]:
    """Apply `measure` to each image's position and its pixels, at the size that an index uses."""
    max_side = preset_settings("paper")["max_side"]
    paths = [each if isinstance(each, str) else each.path for each in pictures]

    def measured(number: int) -> Kept:
        box = None if isinstance(each := pictures[number], str) else each.box
        try:
            rgb = load_picture(paths[number], max_side, region=box).rgb
        except InputError as error:
            raise InputError(f"{paths[number]}: {error}") from error
        return measure(number, rgb)

    skipped: list[Problem] = []
    return dict(map_readable(measured, paths, skipped, task, progress)), skipped


def unreadable(pictures: Sequence[Query]) -> list[Problem]:
    """Those of some pictures that cannot be read."""
    return measure_images(pictures, lambda *_: None, "", no_progress)[1]
