"""Splitting a set by group: a part to search on, one to stop on, and queries to judge by."""

from typing import NamedTuple

import numpy as np

from comosearch.common.errors import InputError
from comosearch.eval import Dataset

MOST_IMAGES = 1200
"""The part that is searched on is cut to this size, which bounds a search's time and memory."""

_LEAST_GROUPS = 4
_MOST_OF_A_GROUP = 100


class Split(NamedTuple):
    """No image of a group is in two parts, not even as a distractor."""

    seen: Dataset
    held_out: frozenset[str]
    """The paths of the queries that are held out."""
    validation: Dataset | None
    """Groups that the search does not see, and that say when it should stop."""


def split_by_group(
    dataset: Dataset, seed: int = 0, *, validation: bool = True, most: int = MOST_IMAGES
) -> Split:
    """Hold out a random half of the groups of matching images, and validate on a third of the rest.

    `seen` has at most `most` images, and `validation` half as many.
    """
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.unique(dataset.query_groups))
    if len(groups) < _LEAST_GROUPS:
        raise InputError(
            f"Tuning needs at least {_LEAST_GROUPS} groups of matching images, or as many photos "
            f"with --views, so that half can be held out, and {dataset.folder} has {len(groups)}."
        )
    held, used = np.split(groups, [len(groups) // 2])
    checked, used = np.split(used, [max(1, len(used) // 3) if validation else 0])
    distractors = rng.permutation(np.flatnonzero(~np.isin(dataset.groups, groups)))
    queries = np.array(list(dataset.matches))[np.isin(dataset.query_groups, held)]
    return Split(
        _part(dataset, used, distractors, most),
        frozenset(dataset.images[query] for query in queries),
        _part(dataset, checked, distractors[:0], most // 2) if validation else None,
    )


def _part(dataset: Dataset, groups: np.ndarray, distractors: np.ndarray, most: int) -> Dataset:
    each = min(_MOST_OF_A_GROUP, max(2, most // 4))
    members = [np.flatnonzero(dataset.groups == group)[:each] for group in groups]
    chosen = np.concatenate([*members, distractors])[:most]
    return only_images(dataset, {dataset.images[image] for image in chosen})


def only_images(dataset: Dataset, paths: set[str]) -> Dataset:
    """A query stays while its image does, with those of its matches that are left, if any."""
    chosen = [image for image, path in enumerate(dataset.images) if path in paths]
    position = {image: number for number, image in enumerate(chosen)}
    matches = {
        position[query]: frozenset(position[image] for image in found & position.keys())
        for query, found in dataset.matches.items()
        if query in position
    }
    return Dataset(dataset.kind, dataset.folder, [dataset.images[i] for i in chosen], matches)
