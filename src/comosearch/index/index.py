"""`Index`: the one door that the command line, the server and the evaluation all go through.

Heavy libraries are imported by the methods that need them, so opening an index is instant.
"""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from comosearch.common.errors import InputError, StoreError, require_extra
from comosearch.common.files import PathLike
from comosearch.common.work import Progress, map_threads, no_progress
from comosearch.images.walking import canonical
from comosearch.index import catalogue, keywords, limits, roots
from comosearch.index.catalogue import ENTRY_COLUMNS, FILES_WITH_PICTURES, entry_from
from comosearch.index.results import Entry, Hit, IndexReport, Info, Label, TagReport
from comosearch.index.store import FORMAT, Store

if TYPE_CHECKING:
    from comosearch.images import Region, Source
    from comosearch.index.indexing import Describer
    from comosearch.index.neighbours import Neighbours
    from comosearch.model import Model

Paths = PathLike | Iterable[PathLike]
_LARGEST_INTEGER = 2**63 - 1


class Index:
    """A searchable collection of pictures, kept in a folder. Threads may share one.

    With no `folder`, it is the one in `COMO_INDEX`, or else in the user's data folder. A new
    index takes `model` (a `Model` or its file), or the shipped model of `preset`. An existing
    index has its own, and raises `StoreError` if asked for another.
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        preset: str | None = None,
        model: "Model | PathLike | None" = None,
        create: bool = True,
    ) -> None:
        self.folder = _resolved(folder)
        self._store = Store(self.folder)
        is_new = not self._store.exists()
        if is_new and not create:
            raise StoreError(f"There is no index at {self.folder}. Run `como index FOLDER` first.")
        wanted = None
        if is_new or model is not None:
            from comosearch.model import choose_model

            wanted = choose_model(preset, model)
            if is_new:
                self._store.create(wanted.preset, wanted.digest, wanted.archive)
        try:
            self._check_model(preset, wanted, is_named=model is not None)
        except BaseException:
            self.close()
            raise

    @staticmethod
    def exists(folder: PathLike | None = None) -> bool:
        """Whether there is an index in `folder` already."""
        return Store(_resolved(folder)).exists()

    def _check_model(self, preset: str | None, wanted: "Model | None", *, is_named: bool) -> None:
        with self._store.reading() as db:
            row = db.execute("SELECT preset, digest FROM model").fetchone()
        if row is None:
            raise self._store.damaged("its model is missing")
        self.preset: str = row[0]
        self._digest: str = row[1]
        if wanted and wanted.digest == self._digest:
            self.model = wanted
        elif is_named or preset not in (None, self.preset):
            made_with = "another model" if is_named else f"the {self.preset} preset"
            raise StoreError(
                f"The index at {self.folder} was made with {made_with}, and features of two "
                "models cannot be compared. Use it as it is, or start a new one with --index."
            )

    @cached_property
    def model(self) -> "Model":
        """The index's own copy of the model that describes its pictures."""
        from comosearch.model import Model

        with self._store.reading() as db:
            [archive] = db.execute("SELECT archive FROM model").fetchone()
        if Model.digest_of(archive) != self._digest:
            raise self._store.damaged("its model fails its checksum")
        return Model.load(archive)

    @cached_property
    def _neighbours(self) -> "Neighbours":
        from comosearch.index.neighbours import Neighbours

        return Neighbours(self.folder, self.model)

    def add(
        self,
        paths: Paths = (),
        *more: PathLike,
        exclude: Collection[str] | None = None,
        cluster: str | None = None,
        threads: int | None = None,
        progress: Progress = no_progress,
    ) -> IndexReport:
        """Index files and folders, doing only what has changed since the last time.

        With no path, refresh all that was added before. `exclude` takes shell patterns, which
        are remembered for those folders. `cluster` is the address of a Dask scheduler.
        """
        from comosearch.index.indexing import update

        exclude = [exclude] if isinstance(exclude, str) else exclude
        named = _canonical_paths(paths, more)
        with self._describer(cluster, threads) as describer, self._changing():
            if not named and exclude is not None:
                with self._store.reading() as db:
                    named = set(roots.load_roots(db))
            return update(self._store, named, exclude, describer, progress)

    @contextmanager
    def _describer(self, cluster: str | None, threads: int | None) -> "Iterator[Describer]":
        from comosearch.index.describing import describe_file

        if cluster is None:
            yield lambda files: map_threads(partial(describe_file, self.model), files, threads)
        else:
            require_extra("cluster", "distributed")
            from comosearch.index.cluster import Cluster

            with closing(Cluster(cluster, self.model)) as workers:
                yield workers.describe

    def remove(self, paths: Paths, *more: PathLike) -> int:
        """Drop files or folders from the index, never from the disk. Returns how many files."""
        with self._changing(), self._store.writing() as db:
            return sum(roots.forget(db, path) for path in _canonical_paths(paths, more))

    def relocate(self, old: PathLike, new: PathLike) -> int:
        """Re-point a folder that has moved, without describing anything. Returns how many files."""
        with self._changing(), self._store.writing() as db:
            # The old place may now be a link to the new one.
            literal = os.path.abspath(os.path.expanduser(old))
            origin = literal if any(catalogue.files_under(db, literal)) else canonical(old)
            return roots.relocate(db, origin, canonical(new))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        state = "SELECT total(last_added), total(removals) FROM blocks"
        with self._store.writer_lock():
            with self._store.reading() as db:
                before = db.execute(state).fetchone()
            yield
            with self._store.reading() as db:
                changed = db.execute(state).fetchone() != before
                if changed or (
                    catalogue.picture_count(db) and not any(self.folder.glob("*.faiss"))
                ):
                    self._neighbours.refresh(db)
            for leftover in self.folder.glob(".*.partial"):
                with suppress(OSError):
                    leftover.unlink()

    def search(
        self,
        query: "Source | Entry | None" = None,
        k: int = 10,
        *,
        region: "Region | None" = None,
        keyword: str | None = None,
        min_score: float = 0.0,
        offset: int = 0,
    ) -> list[Hit]:
        """The `k` pictures most like `query`, best first, after skipping `offset` of them.

        `query` is a path, a file's bytes, a Pillow image, an RGB array, or an entry of this
        index, whose stored features are used. `region` is a box of it, as x, y, width, height
        in upright pixels. `keyword` keeps only pictures tagged with it; with no query, it lists
        them by confidence.
        """
        if k < 1 or offset < 0 or not 0 <= min_score <= 1:
            raise InputError("k must be at least 1, offset at least 0, and min_score from 0 to 1.")
        k, offset = min(k, _LARGEST_INTEGER), min(offset, _LARGEST_INTEGER)
        if query is None:
            if keyword is None or region is not None:
                raise InputError("Give a picture to search by, or a keyword and no region.")
            with self._store.reading() as db:
                return keywords.hits_with(db, keyword, k, offset, min_score)

        from comosearch.index.search import query_features, search

        features = query_features(self._store, self.model, query, region)
        with self._store.reading() as db:
            among = None if keyword is None else keywords.pictures_with(db, keyword)
            hits = search(
                db,
                self.model,
                self._neighbours,
                features,
                offset + k,
                among=among,
                is_part=bool(region),
            )
        return [hit for hit in hits[offset:] if hit.score >= min_score]

    def duplicates(
        self, *, similar: bool = False, progress: Progress = no_progress
    ) -> list[list[Entry]]:
        """Groups of copies of one picture, each with its best copy first.

        With `similar`, separate shots of one object or scene are grouped too.
        """
        from comosearch.index.duplicates import find_groups

        with self._store.reading() as db:
            return find_groups(db, self.model, similar=similar, progress=progress)

    def entries(self, offset: int = 0, limit: int | None = None) -> list[Entry]:
        """The indexed files, in the order of their paths."""
        # Paging through the path index first spares a lookup for every file that is skipped.
        query = f"""SELECT {ENTRY_COLUMNS} FROM {FILES_WITH_PICTURES} WHERE files.id IN (
            SELECT id FROM files WHERE picture NOT NULL ORDER BY path LIMIT ? OFFSET ?
        ) ORDER BY path"""
        page = (
            -1 if limit is None else min(limit, _LARGEST_INTEGER),
            min(offset, _LARGEST_INTEGER),
        )
        with self._store.reading() as db:
            return [entry_from(row) for row in db.execute(query, page)]

    def entry(self, id: int) -> Entry | None:
        """The file with this id, if the index has it."""
        query = f"SELECT {ENTRY_COLUMNS} FROM {FILES_WITH_PICTURES} WHERE files.id = ?"
        with self._store.reading() as db:
            row = db.execute(query, (id,)).fetchone() if 0 < id <= _LARGEST_INTEGER else None
        return entry_from(row) if row else None

    def tag(
        self,
        annotator_id: str,
        label: keywords.Labeller,
        *,
        max_side: int,
        progress: Progress = no_progress,
    ) -> TagReport:
        """Store the labels that `label` gives each picture not yet tagged under `annotator_id`."""
        with self._store.writer_lock():
            return keywords.tag(self._store, annotator_id, label, max_side, progress)

    def labels(self, id: int) -> list[Label]:
        """The keywords of the file with this id, the most confident first."""
        with self._store.reading() as db:
            return keywords.labels_of(db, id) if 0 < id <= _LARGEST_INTEGER else []

    def keywords(self) -> dict[str, int]:
        """How many files have each keyword."""
        with self._store.reading() as db:
            return keywords.counts(db)

    def revision(self) -> int:
        """A number that grows whenever a file is added, edited, moved or removed."""
        with self._store.reading() as db:
            return int(db.execute("SELECT number FROM revision").fetchone()[0])

    def info(self) -> Info:
        """Facts about the index."""
        size = 0
        for file in self.folder.iterdir():
            with suppress(OSError):
                size += file.stat().st_size
        with self._store.reading() as db:
            skipped, tagged = db.execute(
                """SELECT (SELECT count(*) FROM files WHERE picture IS NULL),
                (SELECT count(*) FROM tagged JOIN files USING (picture))"""
            ).fetchone()
            return Info(
                path=str(self.folder),
                images=len(self),
                preset=self.preset,
                format=FORMAT,
                model=self._digest,
                exact=catalogue.picture_count(db) <= limits.EXACT_PICTURES,
                bytes=size,
                folders=sorted(p for p, root in roots.load_roots(db).items() if root.is_folder),
                skipped=skipped,
                tagged=tagged,
            )

    def __len__(self) -> int:
        query = "SELECT (SELECT count(*) FROM files) - count(*) FROM files WHERE picture IS NULL"
        with self._store.reading() as db:
            return int(db.execute(query).fetchone()[0])

    def close(self) -> None:
        """Release the database. Everything is saved as it happens."""
        self._store.close()
        vars(self).pop("_neighbours", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _resolved(folder: PathLike | None) -> Path:
    if not (folder := folder or os.environ.get("COMO_INDEX")):
        import platformdirs

        folder = platformdirs.user_data_path("como-search", appauthor=False) / "index"
    return Path(canonical(folder))


def _canonical_paths(paths: Paths, more: tuple[PathLike, ...]) -> set[str]:
    given = (*([paths] if isinstance(paths, str | os.PathLike) else paths), *more)
    if "" in given:  # It would mean the current folder, and is mostly an unset shell variable.
        raise InputError("A path is empty.")
    return {canonical(path) for path in given}
