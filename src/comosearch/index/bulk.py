"""A whole collection at once: many searches, everyone's neighbours, and descriptors as arrays."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from comosearch.common.errors import InputError, StoreError
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.images import Source, several_pictures
from comosearch.index.results import Entry, Hit
from comosearch.index.retrieval.shards import Shard
from comosearch.index.store import entries
from comosearch.model import Model
from comosearch.model.extractors import GlobalDescriptor
from comosearch.model.extractors.fisher import FisherVector

_RECORDS_AT_A_TIME = 256
_COLUMNS = {"path": object, "rank": int, "neighbour": object, "score": float, "confirmed": bool}


class Descriptors(NamedTuple):
    """A vector for each file, in the order of `Index.entries`."""

    names: list[str]
    """The files' paths."""
    vectors: np.ndarray
    """float32 (files, dimensions), to be compared by cosine."""


def search_many(
    search: Callable[[Any], list[Hit]], queries: Iterable[Source], progress: Progress
) -> list[list[Hit]]:
    queries = several_pictures(queries)
    return list(tracked(map_threads(search, queries), "Searching", len(queries), progress))


def neighbours(
    search: Callable[[Entry, int], list[Hit]],
    files: Sequence[Entry],
    k: int | None,
    progress: Progress,
) -> dict[str, np.ndarray]:
    if k is not None and k < 1:
        raise InputError("k must be at least 1, or None for every neighbour.")
    count = k or len(files)

    def rows_of(entry: Entry) -> list[tuple]:
        hits = [hit for hit in search(entry, count + 1) if hit.path != entry.path][:count]
        return [
            (entry.path, rank, hit.path, hit.score, hit.confirmed)
            for rank, hit in enumerate(hits, 1)
        ]

    found = tracked(map_threads(rows_of, files), "Searching", len(files), progress)
    rows = [row for some in found for row in some]
    return {
        name: np.array([row[at] for row in rows], kind)
        for at, (name, kind) in enumerate(_COLUMNS.items())
    }


def descriptors(model: Model, shards: Sequence[Shard], name: str | None) -> Descriptors:
    if name not in (None, *model.descriptors):
        raise InputError(f"This index's descriptors are {', '.join(model.descriptors)}.")
    chosen = model.descriptors if name is None else {name: model.descriptors[name]}
    if any(s.model.versions.get(key) != model.versions[key] for s in shards for key in chosen):
        raise StoreError("Some pictures still have an older model's features. Run `como upgrade`.")
    weights = {
        key: each.settings.get("weight", 1) if name is None else 1 for key, each in chosen.items()
    }
    total = sum(weights.values())

    def joined(records: Callable[[str], Sequence[bytes]]) -> np.ndarray:
        parts = ((_units(each, records(key)), weights[key]) for key, each in chosen.items())
        return np.hstack([units * (weight / total) ** 0.5 for units, weight in parts])

    files = [
        [pair for pair in entries.of_frames(s.db, s.frames(), s.where) if pair[1].frame == 0]
        for s in shards
    ]
    names = sorted((entry.path for some in files for _, entry in some), key=os.fsencode)
    row_of = {path: row for row, path in enumerate(names)}
    width = joined(lambda key: [bytes(chosen[key].size)]).shape[1]
    vectors = np.empty((len(names), width), np.float32)
    for shard, own in zip(shards, files, strict=True):
        for start in range(0, len(own), _RECORDS_AT_A_TIME):
            frames, some = zip(*own[start : start + _RECORDS_AT_A_TIME], strict=True)
            rows = [row_of[entry.path] for entry in some]
            vectors[rows] = joined(partial(shard.records, frames=list(frames)))
    return Descriptors(names, vectors)


def _units(descriptor: GlobalDescriptor, records: Sequence[bytes]) -> np.ndarray:
    """Keys as vectors of length 1, or 0 for a picture that had nothing to describe."""
    keys = descriptor.keys(descriptor.stack(records))
    if keys.dtype == np.uint8:
        bits = np.unpackbits(keys, axis=1).astype(np.float32)
        are_signs = isinstance(descriptor, FisherVector)
        keys = (2 * bits - 1) * bits.any(axis=1, keepdims=True) if are_signs else bits
    return keys / np.linalg.norm(keys, axis=1, keepdims=True).clip(1e-30)
