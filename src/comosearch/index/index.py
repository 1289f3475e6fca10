"""`Index`: the one door that the command line, the server and the evaluation all go through.

Heavy libraries are imported by the methods that need them, so opening an index is instant.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from comosearch.common.errors import StoreError, require_extra
from comosearch.common.files import PathLike
from comosearch.common.paths import canonical
from comosearch.common.skipping import Problem
from comosearch.common.stamps import Stamp
from comosearch.common.work import Progress, no_progress
from comosearch.index.facts import facts_of
from comosearch.index.filters import Filter, Paths, Where, canonical_paths
from comosearch.index.ingest import roots
from comosearch.index.results import Entry, IndexReport, Info, Label, TagReport, UpgradeReport
from comosearch.index.searchable import Member, Result, Searchable
from comosearch.index.store import browsing, entries, files, keywords, models
from comosearch.index.store.database import Store
from comosearch.index.store.places import editing_places
from comosearch.index.tidying import Tidying

if TYPE_CHECKING:
    import numpy as np

    from comosearch.index.bulk import Descriptors
    from comosearch.index.ingest.describing import Describer
    from comosearch.index.ingest.tagging import Labeller
    from comosearch.index.store.connection import Database
    from comosearch.model import Model


class Index(Tidying):
    """A searchable collection of pictures, kept in a folder. Threads may share one.

    With no `folder`, it is the one in `COMO_INDEX`, or else in the user's data folder. A new
    index takes `model` (a `Model` or its file), or the shipped model of `preset`. An existing
    index has its own, and raises `StoreError` if asked for another: `upgrade` changes it.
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
        self._members = [Member(self._store)]
        is_new = not self._store.exists()
        if is_new and not create:
            raise StoreError(f"There is no index at {self.folder}. Run `como index FOLDER` first.")
        wanted = None
        if is_new or model is not None:
            from comosearch.model import choose_model

            self._store.remember(wanted := choose_model(preset, model))
            if is_new:
                if wanted.embedding:  # Said now, rather than after everything else is indexed.
                    from comosearch.model.siglip.weights import require_runtime

                    require_runtime()
                self._store.create(wanted)
        try:
            is_other = wanted and model is not None and not wanted.is_equivalent(self.model)
            if preset not in (None, its := self.preset) or is_other:
                made_with = "another model" if is_other else f"the {its} preset"
                raise StoreError(
                    f"The index at {self.folder} was made with {made_with}. Use it as it is, "
                    "change it with `como upgrade`, or start a new one with --index."
                )
        except BaseException:
            self.close()
            raise

    @staticmethod
    def exists(folder: PathLike | None = None) -> bool:
        """Whether there is an index in `folder` already."""
        return Store(_resolved(folder)).exists()

    @property
    def preset(self) -> str:
        return self._store.read(models.current).preset

    @property
    def model(self) -> "Model":
        """The index's own copy of the model that describes its pictures."""
        return self._store.read(models.load_current)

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
        are remembered for those folders, or with no path are added to every folder's. `cluster`
        is the address of a Dask scheduler.
        """
        from comosearch.index.ingest.indexing import update

        exclude = [exclude] if isinstance(exclude, str) else exclude
        named = canonical_paths(paths) | canonical_paths(more)
        with _describer(cluster, threads) as describer, self._changing():
            return update(self._store, named, exclude, describer, progress)

    def upgrade(
        self,
        *,
        preset: str | None = None,
        model: "Model | PathLike | None" = None,
        cluster: str | None = None,
        threads: int | None = None,
        progress: Progress = no_progress,
    ) -> UpgradeReport:
        """Move to `model`, or to the newest shipped model of `preset` or of the index's own.

        Only missing features are computed, and the index can be searched all the while. With
        neither argument, an upgrade that is unfinished goes on to the model that it began for.
        """
        from comosearch.index.ingest.upgrading import upgrade

        with _describer(cluster, threads) as describer, self._changing():
            return upgrade(self._store, preset, model, describer, progress)

    def remove(self, paths: Paths, *more: PathLike) -> int:
        """Drop files or folders from the index, never from the disk. Returns how many files."""
        given = canonical_paths(paths) | canonical_paths(more)
        with self._changing(), self._store.writing() as db, editing_places(db) as places:
            roots.respell(db, places)
            return sum(roots.forget(db, places, path) for path in sorted(places.spell(given)))

    def relocate(self, old: PathLike, new: PathLike) -> int:
        """Re-point a folder that has moved, without describing anything. Returns how many files."""
        with self._changing(), self._store.writing() as db, editing_places(db) as places:
            # The old place may now be a link to the new one.
            literal = os.path.abspath(os.path.expanduser(old))
            origin = literal if any(files.files_under(db, literal)) else canonical(old)
            return roots.relocate(db, places, origin, canonical(new))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._store.changing():
            before = self._store.read(models.segments)
            yield
            with self._store.writing() as db:
                models.drop_unused(db)
            with self._store.reading() as db:
                after = models.segments(db)
                if after != before or (after and not any(self.folder.glob("*.faiss"))):
                    self._members[0].shards.segments.save(db, before)
            for leftover in self.folder.glob(".*.partial"):
                with suppress(OSError):
                    leftover.unlink()

    def entries(
        self,
        offset: int = 0,
        limit: int | None = None,
        *,
        newest_first: bool = False,
        **where: Unpack[Where],
    ) -> list[Entry]:
        """The indexed files, in the order of their paths, or by date with the undated last."""
        page = entries.newest_page if newest_first else entries.page
        return self._filtered(partial(page, offset=offset, limit=limit), where)

    def folders(self, **where: Unpack[Where]) -> dict[str, int]:
        """How many files are under each folder directly `within`, or under each outermost one."""
        return self._filtered(browsing.folder_counts, where)

    def months(self, **where: Unpack[Where]) -> dict[str | None, int]:
        """How many files were taken in each month, the latest first. None has the undated."""
        return self._filtered(browsing.month_counts, where)

    def _filtered(self, read: "Callable[[Database, Filter], Result]", where: Where) -> Result:
        return self._store.read(lambda db: read(db, self._members[0].filter(db, where)))

    def followed_folders(self) -> list[str]:
        """The outermost folders that `add` refreshes, with those that their links lead to."""
        return self._store.read(browsing.followed_folders)

    def skipped(self) -> list[Problem]:
        """The files that are not read again until they change, each with its reason."""
        return self._store.read(browsing.unreadable)

    def is_current(self, entry: Entry) -> bool:
        """Whether the entry's file is in reach, and holds what was indexed."""
        from comosearch.index.ingest.describing import digest_file

        rows = self._store.read(lambda db: dict(files.files_under(db, entry.path)))
        with suppress(OSError, KeyError):
            is_untouched = rows[entry.path].stamp.matches(Stamp.of(entry.path))
            if is_untouched and (now := self.entry(entry.id)) and now.path == entry.path:
                return now.digest == entry.digest
        return digest_file(entry.path) == bytes.fromhex(entry.digest)

    def neighbours(
        self,
        k: int | None = 5,
        *,
        min_score: float = 0.0,
        progress: Progress = no_progress,
        **where: Unpack[Where],
    ) -> "dict[str, np.ndarray]":
        """Each file's `k` best hits among the others, or with None all that reach `min_score`.

        The columns, ready for `pandas.DataFrame`, are path, rank, neighbour, score and confirmed.
        """
        from comosearch.index.bulk import neighbours

        search = partial(self.search, min_score=min_score, **where)
        return neighbours(search, self.entries(**where), k, progress)

    def descriptors(self, name: str | None = None, **where: Unpack[Where]) -> "Descriptors":
        """Each file's global descriptors as one vector: all of the model's, or the one named."""
        from comosearch.index.bulk import descriptors

        [member] = self._members
        return self._store.read(
            lambda db: descriptors(
                models.load_current(db), member.shards.of(db, member.filter(db, where)), name
            )
        )

    def entry(self, id: int) -> Entry | None:
        """The file with this id, if the index has it."""
        return self._store.read(lambda db: entries.with_id(db, id))

    def tag(
        self,
        annotator_id: str,
        label: "Labeller",
        *,
        max_side: int,
        known: Collection[str] | None = (),
        label_embedding: "Labeller | None" = None,
        progress: Progress = no_progress,
    ) -> TagReport:
        """Store the labels that `label` gives each picture not yet tagged under `annotator_id`.

        They replace earlier labels for the same keywords and the `known` ones; with None, all.
        Where the index holds a picture's embedding, `label_embedding` is given that instead.
        """
        from comosearch.index.ingest.tagging import Tagger, tag

        tagger = Tagger(annotator_id, label, max_side, known, label_embedding)
        with self._store.changing():
            return tag(self._store, tagger, progress)

    def labels(self, id: int) -> list[Label]:
        """The keywords of the file with this id, the most confident first."""
        return self._store.read(lambda db: keywords.labels_of(db, id))

    def revision(self) -> int:
        """A number that grows whenever a file is added, edited, moved, tagged or removed."""
        return self._store.read(files.revision)

    def generation(self) -> int:
        """Changes when another index takes this one's place, and revisions start again."""
        return self._store.read(lambda db: db.opened[0])

    def has_waiting_writer(self) -> bool:
        """Whether another thread or process is waiting to change the index."""
        return self._store.has_waiting_writer()

    def info(self) -> Info:
        """Facts about the index."""
        return self._store.read(lambda db: facts_of(db, self.folder))


class Indexes(Searchable):
    """Several indexes, searched together with the hits that one index of all their files gives."""

    def __init__(self, folders: Collection[PathLike | None]) -> None:
        self._members = []
        try:
            for folder in dict.fromkeys(map(_resolved, folders or [None])):
                self._members += Index(folder, create=False)._members
        except BaseException:
            self.close()
            raise


@contextmanager
def _describer(cluster: str | None, threads: int | None) -> "Iterator[Describer]":
    from comosearch.index.ingest.describing import describe_on_threads

    if cluster is None:
        yield partial(describe_on_threads, threads=threads)
    else:
        require_extra("cluster", "distributed")
        from comosearch.index.ingest.cluster import Cluster

        with closing(Cluster(cluster)) as workers:
            yield workers.describe


def _resolved(folder: PathLike | None) -> Path:
    if not (folder := folder or os.environ.get("COMO_INDEX")):
        import platformdirs

        folder = platformdirs.user_data_path("como-search", appauthor=False) / "index"
    return Path(canonical(folder))
