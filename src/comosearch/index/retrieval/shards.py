"""What the pipeline searches: the frames of one index, under one model, that pass a filter."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comosearch.index.filters import EVERYTHING, Filter
from comosearch.index.store import contents, entries, files
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.segments import Part, Segments, gallery_of
from comosearch.model import Model
from comosearch.model.gallery import Probe

_KEPT_FILTERS = 8


class Candidates(NamedTuple):
    frames: np.ndarray
    tags: np.ndarray
    similarities: np.ndarray


@dataclass(frozen=True, eq=False)
class Shard:
    db: Database
    model: Model
    where: Filter
    parts: list[Part]

    def frames(self) -> list[int]:
        """In an order that depends on their content alone."""
        return self._living("frames")[np.argsort(self._living("tags"), kind="stable")].tolist()

    def bands(self, probe: Probe, pool: int) -> Iterator[Candidates]:
        """Every frame once, with its exact similarity.

        With exact keys they all come at once. With compressed keys the most promising `pool`
        come first, then twice as many, and so on.
        """
        frames, tags = self._living("frames"), self._living("tags")
        similarities = np.concatenate([p.living(p.gallery.similarities(probe)) for p in self.parts])
        if not self.parts[0].gallery.compressed:
            yield Candidates(frames, tags, similarities)
            return
        while len(frames):
            # Ties stay together, so that the order of adding pictures plays no part.
            last = -min(pool, len(frames))
            chosen = similarities >= np.partition(similarities, last)[last]
            exact = self.similarities(probe, frames[chosen].tolist())
            yield Candidates(frames[chosen], tags[chosen], exact)
            frames, tags, similarities = (
                column[~chosen] for column in (frames, tags, similarities)
            )
            pool *= 2

    def similarities(self, probe: Probe, frames: list[int]) -> np.ndarray:
        """The exact fused similarity of some frames."""
        return gallery_of(self.db, self.model, frames).similarities(probe)

    def records(self, name: str, frames: list[int]) -> list[bytes]:
        return contents.records_of(self.db, self.model, name, frames)

    def _living(self, column: str) -> np.ndarray:
        return np.concatenate([part.living(getattr(part, column)) for part in self.parts])


class Shards:
    """Makes an index's shards, and remembers which frames the latest filters passed."""

    def __init__(self, store: Store) -> None:
        self.segments = Segments(store)
        self._passing: dict[tuple, np.ndarray] = {}

    def of(self, db: Database, where: Filter = EVERYTHING) -> list[Shard]:
        shards = []
        for model, parts in self.segments.parts(db).items():
            if where != EVERYTHING:
                parts = list(_narrowed(parts, self._passes(db, where)))
            if parts:
                shards.append(Shard(db, model, where, parts))
        return shards

    def _passes(self, db: Database, where: Filter) -> np.ndarray:
        """For each frame's id, whether it passes. The last stands for all higher ids."""
        key = (where, db.opened, files.revision(db))
        if (passes := self._passing.get(key)) is None:
            frames = np.array(entries.frames_passing(db, where), np.int64)
            passes = np.zeros(frames.max(initial=0) + 2, bool)
            passes[frames] = True
            self._passing = dict([*list(self._passing.items())[1 - _KEPT_FILTERS :], (key, passes)])
        return passes


def _narrowed(parts: list[Part], passes: np.ndarray) -> Iterator[Part]:
    for part in parts:
        alive = passes.take(part.frames, mode="clip") & (True if part.alive is None else part.alive)
        if alive.any():
            yield part._replace(alive=alive)
