"""Dividing a set into a part to tune on, and queries that the tuning never sees."""

from typing import NamedTuple

import numpy as np

from comosearch.common.errors import InputError
from comosearch.eval import Dataset

MOST_IMAGES = 1200
"""The tuning part is cut to this size, which bounds the time and memory of a search."""

_LEAST_GROUPS = 4
_MOST_OF_A_GROUP = 100


class Split(NamedTuple):
    """No image of a held-out query's group is in `seen`, not even as a distractor."""

    seen: Dataset
    held_out: frozenset[str]
    """The paths of the queries that are held out."""


def split_by_group(dataset: Dataset, seed: int = 0) -> Split:
    """Hold out a random half of the groups of matching images."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.unique(dataset.query_groups))
    if len(groups) < _LEAST_GROUPS:
        raise InputError(
            f"Tuning needs at least {_LEAST_GROUPS} groups of matching images, so that half can "
            f"be held out, and {dataset.folder} has {len(groups)}."
        )
    held, used = np.split(groups, [len(groups) // 2])
    members = [np.flatnonzero(dataset.groups == group)[:_MOST_OF_A_GROUP] for group in used]
    distractors = rng.permutation(np.flatnonzero(~np.isin(dataset.groups, groups)))
    chosen = sorted(np.concatenate([*members, distractors])[:MOST_IMAGES].tolist())
    position = {image: number for number, image in enumerate(chosen)}
    matches = {
        position[query]: frozenset(position[image] for image in kept)
        for query, found in dataset.matches.items()
        if query in position and (kept := found & position.keys())
    }
    seen = Dataset(dataset.kind, dataset.folder, [dataset.images[i] for i in chosen], matches)
    queries = np.array(list(dataset.matches))[np.isin(dataset.query_groups, held)]
    return Split(seen, frozenset(dataset.images[query] for query in queries))
