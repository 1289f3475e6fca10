"""All that tuning needs from each picture, taken in one decode."""

from typing import NamedTuple

import numpy as np

from comosearch.common.work import Progress
from comosearch.como import Parameters, quantise
from comosearch.como.measured import MeasuredBlocks, hu_of_boxes
from comosearch.eval.features import measure_images
from comosearch.index import Problem
from comosearch.tuning.centres import random_patches
from comosearch.tuning.fitness import voter_boxes

_PUBLISHED = Parameters.published()


class Seen(NamedTuple):
    """The readable pictures of the tuning part, in order."""

    paths: list[str]
    published_codes: np.ndarray
    blocks: MeasuredBlocks
    patches: np.ndarray
    """(n, 7): the Hu invariants of random patches, for Algorithm 1; with the paper's fitness."""
    voters: np.ndarray
    """(pictures, 7, 64): those of the blocks of the paper's fitness."""


def measure_seen(
    paths: list[str], *, balanced: bool, for_paper: bool, seed: int, progress: Progress
) -> tuple[Seen | None, list[Problem]]:
    """Measure the tuning part. There is no `Seen` if none of it can be read."""

    def measured(number: int, rgb: np.ndarray) -> tuple:
        blocks = MeasuredBlocks.of(rgb, _PUBLISHED.min_entropy_bits)
        codes, (height, width) = _codes(blocks, _PUBLISHED), rgb.shape[:2]
        patches = voters = np.empty((0, 0))
        if for_paper:
            boxes = random_patches(width, height, np.random.default_rng([seed, number]))
            every_box = np.vstack([boxes, voter_boxes(width, height)])
            patches, voters = np.split(hu_of_boxes(rgb, every_box, balanced=balanced), [len(boxes)])
        return codes, blocks.balanced() if balanced else blocks, patches, voters.T

    found, skipped = measure_images(paths, measured, "Measuring", progress)
    if not found:
        return None, skipped
    codes, blocks, patches, voters = zip(*found.values(), strict=True)
    stacked = MeasuredBlocks.joined(blocks), np.vstack(patches), np.array(voters, order="C")
    return Seen([paths[at] for at in found], np.array(codes), *stacked), skipped


def describe_unseen(
    paths: list[str], tuned: Parameters, progress: Progress
) -> tuple[dict[str, np.ndarray], list[Problem]]:
    """The global codes, (2, 144), of each readable picture: as published, and as tuned."""

    def described(_: int, rgb: np.ndarray) -> np.ndarray:
        blocks = MeasuredBlocks.of(rgb, _PUBLISHED.min_entropy_bits)
        for_tuned = blocks if tuned.moment_weights is None else blocks.balanced()
        return np.array([_codes(blocks, _PUBLISHED), _codes(for_tuned, tuned)])

    found, skipped = measure_images(paths, described, "Checking", progress)
    return {paths[at]: codes for at, codes in found.items()}, skipped


def _codes(blocks: MeasuredBlocks, parameters: Parameters) -> np.ndarray:
    return quantise(blocks.histograms(parameters)[0], parameters)
