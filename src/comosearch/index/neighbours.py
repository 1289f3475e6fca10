"""The first stage of a search: FAISS over every picture's key, cached in files.

Pictures are split by id into segments, with a file each, so a change touches one small file.
A segment's newest pictures are read from SQLite until there are enough to be worth saving.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from comosearch.common.files import replacing
from comosearch.index import catalogue, limits
from comosearch.index.store import Database
from comosearch.model import Model

_BLOCK = 1024  # As in the schema.
_BLOCKS_A_COMPRESSED_SEGMENT = 16
_MOST_UNSAVED = 256


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Keep the calling thread's use of FAISS to that thread."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


class _Part(NamedTuple):
    index: Any
    last: int
    """It has every picture of its segment up to this id."""
    content: np.ndarray | None = None
    """The memory that `index` points into."""


class _Segment(NamedTuple):
    compressed: bool
    number: int
    last_added: int
    removals: int

    @property
    def ids(self) -> range:
        span = _BLOCK * (_BLOCKS_A_COMPRESSED_SEGMENT if self.compressed else 1)
        return range(self.number * span, (self.number + 1) * span)

    @property
    def stem(self) -> str:
        return f"{'compressed' if self.compressed else 'exact'}-{self.number:05}"


class Neighbours:
    """Finds the pictures whose keys are nearest to a query's."""

    def __init__(self, folder: Path, model: Model) -> None:
        self._folder, self._model = folder, model
        self._loaded: dict[_Segment, list[_Part]] = {}
        self._refreshing = threading.Lock()

    def nearest(
        self, db: Database, signature: np.ndarray, count: int, among: list[int] | None = None
    ) -> np.ndarray:
        """The ids of the `count` nearest pictures, in no order."""
        loaded = self.refresh(db)
        if not loaded:
            return np.empty(0, np.int64)
        key = self._model.keys(signature[None], compressed=next(iter(loaded)).compressed)
        chosen = None if among is None else faiss.IDSelectorBatch(np.array(among, np.int64))
        options = None if chosen is None else faiss.SearchParameters(sel=chosen)
        with one_faiss_thread():  # One query gains nothing from more.
            found = [
                part.index.search(key, min(count, part.index.ntotal), params=options)
                for parts in loaded.values()
                for part in parts
            ]
        distances, ids = (np.concatenate(column, axis=1)[0] for column in zip(*found, strict=True))
        distances, ids = distances[ids >= 0], ids[ids >= 0]
        return ids if len(ids) <= count else ids[np.argpartition(distances, count)[:count]]

    def refresh(self, db: Database) -> dict[_Segment, list[_Part]]:
        """Bring the segments, and their files where that is allowed, in line with `db`."""
        compressed = catalogue.picture_count(db) > limits.EXACT_PICTURES
        rows = db.execute(
            """SELECT number / ? AS segment, max(last_added), sum(removals) FROM blocks
            GROUP BY segment HAVING sum(pictures) > 0""",
            (_BLOCKS_A_COMPRESSED_SEGMENT if compressed else 1,),
        )
        segments = [_Segment(compressed, *row) for row in rows]
        with self._refreshing:
            if segments != list(self._loaded) or not segments:
                self._loaded = {
                    segment: self._loaded.get(segment) or self._load(db, segment)
                    for segment in segments
                }
                stems = {segment.stem for segment in segments}
                for file in self._folder.glob("*.faiss"):
                    if file.name.rsplit("-", 2)[0] not in stems:
                        with suppress(OSError):
                            file.unlink()
            return self._loaded

    def _load(self, db: Database, segment: _Segment) -> list[_Part]:
        files = list(self._folder.glob(f"{segment.stem}-*.faiss"))
        saved = next(filter(None, (self._read(db, segment, file) for file in files)), None)
        if saved and saved.last == segment.last_added:
            return [saved]
        if saved and 0 < segment.last_added - saved.last <= _MOST_UNSAVED:
            unsaved = self._build(db, segment, saved.last + 1)
            return [saved, unsaved] if unsaved.index.ntotal else [saved]
        whole = self._build(db, segment, segment.ids.start)
        with suppress(OSError):  # A read-only or full disk costs only time: this is a cache.
            name = self._write(db, segment, whole)
            for file in files:
                if file.name != name:
                    file.unlink()
        return [whole]

    def _build(self, db: Database, segment: _Segment, first: int) -> _Part:
        sample = self._model.keys(self._model.stack([]), compressed=segment.compressed)
        if sample.dtype == np.uint8:
            index = faiss.IndexBinaryIDMap(faiss.IndexBinaryFlat(8 * sample.shape[1]))
        else:
            index = faiss.IndexIDMap(faiss.IndexFlatL2(sample.shape[1]))
        query = "SELECT id, signature FROM pictures WHERE id >= ? AND id < ? ORDER BY id"
        cursor = db.execute(query, (first, segment.ids.stop))
        while rows := cursor.fetchmany(_BLOCK):
            ids, signatures = zip(*rows, strict=True)
            keys = self._model.keys(self._model.stack(signatures), compressed=segment.compressed)
            index.add_with_ids(keys, np.array(ids, np.int64))
        return _Part(index, segment.last_added)

    def _write(self, db: Database, segment: _Segment, part: _Part) -> str:
        binary = isinstance(part.index, faiss.IndexBinary)
        content = (faiss.serialize_index_binary if binary else faiss.serialize_index)(part.index)
        name = self._name(db, segment, part.last, content)
        with replacing(self._folder / name, mode=0o600) as file:
            file.write(content.data)
        return name

    def _read(self, db: Database, segment: _Segment, file: Path) -> _Part | None:
        try:
            last, content = int(file.name.split("-")[2]), np.fromfile(file, np.uint8)
        except (OSError, ValueError):
            return None
        if file.name != self._name(db, segment, last, content):
            return None
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(content), content.size)
        binary = content[:2].tobytes() == b"IB"
        return _Part(
            (faiss.read_index_binary if binary else faiss.read_index)(reader), last, content
        )

    def _name(self, db: Database, segment: _Segment, last: int, content: np.ndarray) -> str:
        """A name whose checksum holds only for this content, made from this database."""
        query = "SELECT digest FROM pictures WHERE id <= ? ORDER BY id DESC LIMIT 1"
        newest = db.execute(query, (last,)).fetchone()
        origin = xxh3_64_intdigest(f"{self._model.digest} {segment.removals} {newest}".encode())
        return f"{segment.stem}-{last}-{xxh3_64_hexdigest(content.data, seed=origin)}.faiss"
