"""All that a search needs from each picture, taken in one decode."""

from typing import NamedTuple

import numpy as np

from comosearch.common.work import Progress
from comosearch.como import Parameters
from comosearch.como.measured import MeasuredBlocks, hu_of_boxes
from comosearch.eval import Dataset
from comosearch.tuning.centres import random_patches
from comosearch.tuning.fitness import voter_boxes
from comosearch.tuning.views import Views


class Measured(NamedTuple):
    """A part of a set, with what is kept of each of its pictures, in order."""

    dataset: Dataset
    blocks: MeasuredBlocks
    patches: np.ndarray
    """(n, 7): the Hu invariants of random patches, for Algorithm 1; with the paper's fitness."""
    voters: np.ndarray
    """(pictures, 7, 64): those of the blocks of the paper's fitness."""
    pixels: list[np.ndarray]
    """With the fitness of words, whose patches have too many blocks to keep."""


def measure_part(
    part: Dataset, views: Views, fitness: str, *, balanced: bool, progress: Progress
) -> Measured | None:
    """There is no `Measured` if what can be read of the part has no query."""
    floor = Parameters.published().min_entropy_bits

    def measured(number: int, rgb: np.ndarray) -> tuple:
        blocks, (height, width) = MeasuredBlocks.of(rgb, floor), rgb.shape[:2]
        patches = voters = np.empty((0, 0))
        if fitness == "paper":
            boxes = random_patches(width, height, np.random.default_rng([views.seed, number]))
            every_box = np.vstack([boxes, voter_boxes(width, height)])
            patches, voters = np.split(hu_of_boxes(rgb, every_box, balanced=balanced), [len(boxes)])
        pixels = rgb if fitness == "words" else None
        return blocks.balanced() if balanced else blocks, patches, voters.T, pixels

    part, found, _ = views.measure(part, measured, "Measuring", progress)
    if not part.matches:
        return None
    blocks, patches, voters, pixels = zip(*found, strict=True)
    stacked = MeasuredBlocks.joined(blocks), np.vstack(patches), np.array(voters, order="C")
    return Measured(part, *stacked, [rgb for rgb in pixels if rgb is not None])
