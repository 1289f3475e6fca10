"""Decoding a set's images once, for work that then tries many things on what it kept."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from comosearch.common.errors import ImageError
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.images import load_picture
from comosearch.index import Problem
from comosearch.model.presets import preset_settings

Kept = TypeVar("Kept")


def measure_images(
    paths: Sequence[str], measure: Callable[[int, np.ndarray], Kept], task: str, progress: Progress
) -> tuple[dict[str, Kept], list[Problem]]:
    """Apply `measure` to each image's position and its pixels, at the size that an index uses."""
    max_side = preset_settings("paper")["max_side"]

    def measured(number: int) -> Kept | Problem:
        try:
            rgb = load_picture(paths[number], max_side).rgb
        except ImageError as error:
            return Problem(paths[number], error.reason)
        return measure(number, rgb)

    found, skipped = {}, []
    results = tracked(map_threads(measured, range(len(paths))), task, len(paths), progress)
    for result, path in zip(results, paths, strict=True):
        if isinstance(result, Problem):
            skipped.append(result)
        else:
            found[path] = result
    return found, skipped
