"""What the pipeline searches: the frames of one index, under one model, that pass a filter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from comosearch.common.work import map_threads
from comosearch.index.filters import EVERYTHING, Filter
from comosearch.index.store import contents, entries, files
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.segments import Part, Segments, stored_records
from comosearch.model import Model
from comosearch.model.gallery import Gallery, Probe

Result = TypeVar("Result")

_KEPT_FILTERS = 8
_FEW_PARTS = 4
_QUICKER_SCANNED = 64  # So many frames in a gallery take as long as one that must be read.


class Candidates(NamedTuple):
    frames: np.ndarray
    tags: np.ndarray
    similarities: np.ndarray
    votes: np.ndarray


@dataclass(frozen=True, eq=False)
class Shard:
    db: Database
    model: Model
    where: Filter
    parts: list[Part]

    def frames(self) -> list[int]:
        """In an order that depends on their content alone."""
        return self._living("frames")[np.argsort(self._living("tags"), kind="stable")].tolist()

    def bands(self, probe: Probe, pool: int, votes: np.ndarray) -> Iterator[Candidates]:
        """Every frame once, with its exact similarity. `votes` has one for each position.

        With exact keys they all come at once. With compressed keys the most promising `pool` come
        first, with any that have votes; then twice as many, and so on.
        """
        frames, tags = self._living("frames"), self._living("tags")
        similarities = np.concatenate(
            self.each_part(lambda p: p.living(p.gallery.similarities(probe)))
        )
        if (alive := self.alive()) is not None:
            votes = votes[alive]
        if not self.parts[0].gallery.compressed:
            yield Candidates(frames, tags, similarities, votes)
            return
        while len(frames):
            # Ties stay together, so that the order of adding pictures plays no part.
            last = -min(pool, len(frames))
            is_chosen = (similarities >= np.partition(similarities, last)[last]) | (votes > 0)
            chosen = np.flatnonzero(is_chosen)
            exact = self.similarities(probe, frames[chosen].tolist())
            yield Candidates(frames[chosen], tags[chosen], exact, votes[chosen])
            frames, tags, similarities, votes = (
                c[~is_chosen] for c in (frames, tags, similarities, votes)
            )
            pool *= 2

    def each_part(self, work: Callable[[Part], Result]) -> list[Result]:
        """On every core, if there is enough to repay starting threads."""
        return list((map_threads if len(self.parts) > _FEW_PARTS else map)(work, self.parts))

    def __len__(self) -> int:
        """Its positions, of which a filter or a removal may have left some without a frame."""
        return sum(len(part.frames) for part in self.parts)

    def alive(self) -> np.ndarray | None:
        """Which positions hold a frame, unless they all do."""
        if all(part.alive is None for part in self.parts):
            return None
        return np.concatenate(
            [np.ones(len(p.frames), bool) if p.alive is None else p.alive for p in self.parts]
        )

    def similarities(self, probe: Probe, frames: list[int]) -> np.ndarray:
        """The exact fused similarity of some frames."""
        if len(self) <= _QUICKER_SCANNED * len(frames) and not self.parts[0].gallery.compressed:
            every = next(self.bands(probe, 0, np.zeros(len(self))))
            order = np.argsort(every.frames)
            return every.similarities[order[np.searchsorted(every.frames, frames, sorter=order)]]
        return Gallery.build(self.model, stored_records(self.db, self.model, frames)).similarities(
            probe
        )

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
