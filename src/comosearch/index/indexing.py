"""Bringing the index up to date with the disk, in steps that each leave it whole."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from comosearch.common.work import Progress, map_threads, tracked
from comosearch.index import catalogue, roots
from comosearch.index.catalogue import Stamp, Stored
from comosearch.index.describing import Described, Failed, digest_file
from comosearch.index.results import IndexReport, Problem
from comosearch.index.store import Database, Store
from comosearch.index.survey import Survey, survey

Describer = Callable[[list[str]], Iterable[Described | Failed]]
"""Describes files, and yields the results in order."""
Item = TypeVar("Item")

_SECONDS_BETWEEN_COMMITS = 0.25


def update(
    store: Store,
    paths: Collection[str],
    exclude: Collection[str] | None,
    describer: Describer,
    progress: Progress,
) -> IndexReport:
    """Index what is new or changed under `paths`, or under all roots, and drop what is gone."""
    with store.writing() as db:
        roots.follow(db, paths, exclude)
    with store.reading() as db:
        state = survey(db, paths)
    report = IndexReport(offline=state.offline)
    report.skipped += [Problem(*failure) for failure in state.unreadable.items()]
    changed = []
    for path, stamp in state.found.items():
        stored = state.stored.get(path)
        if stored is None or not stored.stamp.matches(stamp):
            changed.append(path)
        elif stored.problem:
            report.skipped.append(Problem(path, stored.problem))
        else:
            report.unchanged += 1
    changed.sort()

    recognised = _recognise(store, changed, state, progress)
    with store.writing() as db:
        _rearrange(db, recognised, state, report)
    if new := [path for path in changed if path not in recognised]:
        progress("Indexing", done := 0, len(new))
        for batch in batches(zip(new, describer(new), strict=True)):
            with store.writing() as db:
                for path, result in batch:
                    _record(db, path, result, state, report)
            progress("Indexing", done := done + len(batch), len(new))
    report.skipped.sort(key=lambda problem: problem.path)
    return report


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Gather what arrives into lists, each worth one commit."""
    batch, started = [], time.monotonic()
    for item in items:
        batch.append(item)
        if time.monotonic() - started >= _SECONDS_BETWEEN_COMMITS:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch


def _recognise(store: Store, paths: list[str], state: Survey, progress: Progress) -> dict[str, int]:
    """Find the files whose content the index has already: moved, copied or merely touched."""
    with store.reading() as db:
        same_size = "SELECT 1 FROM files WHERE size = ?"
        suspects = [p for p in paths if db.execute(same_size, (state.found[p].size,)).fetchone()]
        if not suspects:
            return {}
        digests = tracked(map_threads(digest_file, suspects), "Checking", len(suspects), progress)
        return {
            path: picture
            for path, digest in zip(suspects, digests, strict=True)
            if digest and (picture := catalogue.picture_with(db, digest))
        }


def _rearrange(
    db: Database, recognised: dict[str, int], state: Survey, report: IndexReport
) -> None:
    """Make all the changes that need no describing."""
    vacated = defaultdict(list)
    for path, row in state.gone.items():
        vacated[row.picture].append(path)
    inodes: dict[int, dict[tuple[int, int], str]] = {}
    displaced = []
    for path, picture in recognised.items():
        stamp, before = state.found[path], state.stored.get(path)
        if before is None and vacated[picture]:
            del state.gone[origin := vacated[picture].pop()]
        elif before is None:
            if picture not in inodes:
                inodes[picture] = _inodes(db, picture)
            origin = _renamed_from(inodes[picture], stamp)
        else:
            origin = ""
        if origin and _move(db, origin, path):
            report.moved += 1
        elif before and before.picture == picture:
            report.unchanged += 1
        elif before and before.picture:
            report.updated += 1
            displaced.append(before.picture)
        else:
            report.added += 1
        catalogue.put_file(db, path, Stored(stamp, picture, None))
    report.removed += catalogue.drop_files(db, state.gone)
    catalogue.drop_unused(db, displaced)
    for path, root in state.changed_roots.items():
        roots.save_root(db, path, root)


def _inodes(db: Database, picture: int) -> dict[tuple[int, int], str]:
    rows = db.execute("SELECT inode, modified, path FROM files WHERE picture = ?", (picture,))
    return {(inode, modified): os.fsdecode(path) for inode, modified, path in rows}


def _renamed_from(inodes: dict[tuple[int, int], str], stamp: Stamp) -> str:
    """A file's path before it left a folder that is offline or was not walked.

    The same inode tells a move from a copy of a file on a drive that is only unplugged.
    """
    origin = inodes.pop((stamp.inode, stamp.modified), "")
    return "" if os.path.lexists(origin) else origin


def _move(db: Database, origin: str, path: str) -> bool:
    names = (os.fsencode(path), os.fsencode(origin))
    return db.execute("UPDATE files SET path = ? WHERE path = ?", names).rowcount > 0


def _record(
    db: Database, path: str, result: Described | Failed, state: Survey, report: IndexReport
) -> None:
    before = state.stored.get(path)
    had = before.picture if before else None
    if isinstance(result, Failed):
        report.skipped.append(Problem(path, result.reason))
        if not result.lasting:
            return
        catalogue.put_file(db, path, Stored(state.found[path], None, result.reason))
    else:
        picture = catalogue.put_picture(db, result.digest, result.size, result.features)
        catalogue.put_file(db, path, Stored(state.found[path], picture, None))
        report.updated += had is not None
        report.added += had is None
    if had:
        catalogue.drop_unused(db, [had])
