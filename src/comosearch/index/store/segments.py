"""Every frame's FAISS indexes, cached in files.

Frames are split by model and by id into segments, with a file each, so a change touches one
file. Frames that are newer than their segment's file are read from SQLite, until there are enough
to be worth saving.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from comosearch.index import limits
from comosearch.index.store import contents, models
from comosearch.index.store.cache_files import SUFFIX, read_cache, write_cache
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.matching.inverted_file import Postings
from comosearch.matching.local_features import LocalFeatures
from comosearch.model import Model
from comosearch.model.gallery import Gallery, Records

_SEGMENT = 16384  # As in the schema.
_LAYOUT = 3  # Grows whenever a gallery's arrays change their meaning.
_RECORDS_AT_A_TIME = 1024
_MOST_UNSAVED = 256
_MOST_UNSAVED_BESIDE_A_WRITER = 2048


class Part(NamedTuple):
    """A gallery, and the id and tag of the frame at each of its positions."""

    gallery: Gallery
    frames: np.ndarray
    tags: np.ndarray
    alive: np.ndarray | None = None
    """Which of them the index still has, unless it has them all."""

    def living(self, column: np.ndarray) -> np.ndarray:
        return column if self.alive is None else column[self.alive]


class _Segment(NamedTuple):
    model: int
    digest: str
    number: int
    frames: int
    checksum: int
    compressed: bool

    @property
    def stem(self) -> str:
        tier = "compressed" if self.compressed else "exact"
        return f"{tier}-{self.number:05}-{self.digest}-{_LAYOUT}"


class Segments:
    """The galleries of an index, kept in line with its database."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[_Segment, list[Part]] = {}
        self._refreshing = threading.Lock()

    def parts(self, db: Database) -> dict[Model, list[Part]]:
        """The frames that `db` shows, by the model that each is searched under."""
        with self._refreshing:
            if (segments := _segments(db)) != list(self._loaded):
                self._loaded = {s: self._loaded.get(s) or self._load(db, s) for s in segments}
            loaded = self._loaded
        by_model: dict[Model, list[Part]] = {}
        for segment, parts in loaded.items():
            by_model.setdefault(models.load(db, segment.digest), []).extend(parts)
        return by_model

    def save(self, db: Database, since: list[tuple]) -> None:
        """After a change: leave no trace of what was removed, and spare searches the building."""
        with self._refreshing:
            segments = _segments(db)
            for segment in segments:
                if segment[:-1] not in since or not self._files(segment):
                    self._loaded.pop(segment, None)
                    self._load(db, segment, is_final=True)
            stems = {segment.stem for segment in segments}
            self._loaded = {s: self._loaded[s] for s in segments if s in self._loaded}
            files = self._store.folder.glob(f"*{SUFFIX}")
            _delete([file for file in files if file.stem.rpartition("-")[0] not in stems])

    def _files(self, segment: _Segment) -> list[Path]:
        return list(self._store.folder.glob(f"{segment.stem}-*{SUFFIX}"))

    def _load(self, db: Database, segment: _Segment, *, is_final: bool = False) -> list[Part]:
        model, files = models.load(db, segment.digest), self._files(segment)
        held = (parts[0] for other, parts in self._loaded.items() if other.stem == segment.stem)
        saved = None if is_final else next(held, None)
        file = None
        while files and not saved:
            saved = _read(file := files.pop(), model, segment)
        others = [path for path in self._files(segment) if path != file]
        if saved and (len(saved.frames), int((saved.frames + saved.tags).sum())) == segment[3:5]:
            _delete(others if is_final else [])
            return [saved._replace(alive=None)]

        frames, tags = _members(db, segment)
        if saved:
            alive = (at := _positions(saved, frames, tags)) >= 0
            unsaved = np.delete(np.arange(len(frames)), at[alive])
            most = _MOST_UNSAVED if is_final else _MOST_UNSAVED_BESIDE_A_WRITER
            if len(unsaved) <= most and (alive.all() or (alive.any() and not is_final)):
                parts = [saved._replace(alive=None if alive.all() else alive)]
                _delete(others if is_final else [])
                if len(unsaved) and not is_final:
                    parts.append(_build(db, model, segment, frames[unsaved], tags[unsaved]))
                return parts

        part = _build(db, model, segment, frames, tags, saved)
        del saved  # Windows deletes no file that is mapped.
        stale, arrays = self._files(segment), part.gallery.arrays | {"frames": frames, "tags": tags}
        with suppress(OSError):  # A read-only or full disk costs only time: this is a cache.
            file = write_cache(self._store.folder, segment.stem, arrays)
            stale = [path for path in stale if path != file]
            part = _read(file, model, segment) or part  # Mapped, it takes no memory of its own.
        _delete(stale)
        return [part]


def _segments(db: Database) -> list[_Segment]:
    rows = models.segments(db)
    compressed = sum(row[3] for row in rows) > limits.EXACT_FRAMES
    return [_Segment._make((*row, compressed)) for row in rows]


def _members(db: Database, segment: _Segment) -> tuple[np.ndarray, np.ndarray]:
    query = "SELECT id, tag FROM frames WHERE id >= ? AND id < ? AND model = ? ORDER BY id"
    first = segment.number * _SEGMENT
    rows = db.execute(query, (first, first + _SEGMENT, segment.model)).fetchall()
    frames, tags = np.array(rows, np.int64).T.copy()
    return frames, tags


def _build(
    db: Database,
    model: Model,
    segment: _Segment,
    frames: np.ndarray,
    tags: np.ndarray,
    earlier: Part | None = None,
) -> Part:
    """Finding keypoints' words takes most of the time, so those of an `earlier` part are reused."""

    def postings() -> Iterator[Postings]:
        new = np.arange(len(frames))
        if earlier:
            positions = _positions(earlier, frames, tags)
            new = np.delete(new, positions[positions >= 0])
            yield from earlier.gallery.inverted_file.moved(positions)
        for start in range(0, len(new), _RECORDS_AT_A_TIME):
            some = new[start : start + _RECORDS_AT_A_TIME]
            records = contents.records_of(db, model, "local_features", frames[some].tolist())
            pictures = list(map(LocalFeatures.read, records))
            yield Postings.of(pictures, some, model.local_features.vocabulary)

    records = stored_records(db, model, frames.tolist())
    gallery = Gallery.build(model, records, compressed=segment.compressed)
    if model.verifies:
        gallery.add_inverted_file(postings())
    return Part(gallery, frames, tags)


def _positions(part: Part, frames: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """Where each of a part's frames is among these, or -1."""
    at = np.searchsorted(frames, part.frames).clip(max=len(frames) - 1)
    return np.where((frames[at] == part.frames) & (tags[at] == part.tags), at, -1)


def stored_records(db: Database, model: Model, frames: list[int]) -> Records:
    """Those of frames that are searched under `model`, in their order."""

    def records(name: str) -> Iterator[list[bytes]]:
        for start in range(0, len(frames), _RECORDS_AT_A_TIME):
            yield contents.records_of(db, model, name, frames[start : start + _RECORDS_AT_A_TIME])

    return records


def _read(file: Path, model: Model, segment: _Segment) -> Part | None:
    if (arrays := read_cache(file)) is None:
        return None
    gallery = Gallery(model, arrays, compressed=segment.compressed)
    return Part(gallery, arrays["frames"], arrays["tags"])


def _delete(files: list[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
