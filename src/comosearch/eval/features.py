"""Decoding a set's images once, for work that then tries many things on what it kept."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from comosearch.common.skipping import Problem, map_readable
from comosearch.common.work import Progress
from comosearch.images import load_picture
from comosearch.model.presets import preset_settings

Kept = TypeVar("Kept")


def measure_images(
    paths: Sequence[str], measure: Callable[[int, np.ndarray], Kept], task: str, progress: Progress
) -> tuple[dict[str, Kept], list[Problem]]:
    """Apply `measure` to each image's position and its pixels, at the size that an index uses."""
    max_side = preset_settings("paper")["max_side"]

    def measured(number: int) -> Kept:
        return measure(number, load_picture(paths[number], max_side).rgb)

    skipped: list[Problem] = []
    results = map_readable(measured, paths, skipped, task, progress)
    return {paths[number]: kept for number, kept in results}, skipped
