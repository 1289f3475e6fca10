"""Bringing the index up to date with the disk, in steps that each leave it whole."""

import os
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

from comosearch.common.paths import is_within_any
from comosearch.common.skipping import Problem
from comosearch.common.stamps import Stamp
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.index.ingest import roots
from comosearch.index.ingest.commits import store_as_they_come
from comosearch.index.ingest.crashes import surviving_crashes
from comosearch.index.ingest.describing import Described, Describer, Failed, Job, digest_file
from comosearch.index.ingest.scan import Scan, scan
from comosearch.index.ingest.upgrading import catch_up
from comosearch.index.results import IndexReport
from comosearch.index.store import contents, files, models
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.files import Stored
from comosearch.index.store.places import editing_places

if TYPE_CHECKING:
    from comosearch.model import Model


def update(
    store: Store,
    paths: Collection[str],
    exclude: Collection[str] | None,
    describer: Describer,
    progress: Progress,
) -> IndexReport:
    """Index what is new or changed under `paths`, or under all roots, and drop what is gone."""
    report, describer = IndexReport(), surviving_crashes(describer, store.folder)
    with store.writing() as db, editing_places(db) as places:
        roots.respell(db, places)
        named, before = places.spell(paths), set(places.roots)
        roots.follow(db, places, named, exclude)
        walked = {r for r in (*before, *places.roots) if not named or is_within_any(r, named)}
        state = scan(db, places, named, walked)
        changed = _sort_out(state, named, report)
        recognised = _recognise(db, changed, state, progress)
        _rearrange(db, recognised, state, report)

    def record(db: Database, item: tuple[str, Described | Failed]) -> None:
        _record(db, model, *item, state, report)

    if new := [path for path in changed if path not in recognised]:
        model = store.read(models.load_current).quick
        results = zip(new, describer(model, map(Job, new)), strict=True)
        store_as_they_come(store, results, record, "Indexing", len(new), progress)
    caught_up = catch_up(store, describer, progress, among=state.found)
    report.skipped += caught_up.skipped
    report.incomplete += caught_up.incomplete
    report.skipped.sort(key=lambda problem: problem.path)
    return report


def _sort_out(state: Scan, named: Collection[str], report: IndexReport) -> list[str]:
    """Report what needs no reading, and return the paths that do."""
    report.offline, report.left_out = state.offline, state.left_out
    report.unchanged += sum(state.stored[path].content is not None for path in state.evicted)
    report.skipped += [Problem(*failure) for failure in state.unreadable.items()]
    changed = []
    for path, stamp in state.found.items():
        stored = state.stored.get(path)
        if stored is None or not stored.stamp.matches(stamp) or (stored.problem and path in named):
            changed.append(path)
        elif stored.problem:
            report.skipped.append(Problem(path, stored.problem))
        else:
            report.unchanged += 1
    return sorted(changed)


def _recognise(db: Database, paths: list[str], state: Scan, progress: Progress) -> dict[str, int]:
    """Find the files whose content the index has already: moved, copied or merely touched."""
    if not (suspects := [p for p in paths if files.has_file_of_size(db, state.found[p].size)]):
        return {}
    digests = tracked(map_threads(digest_file, suspects), "Checking", len(suspects), progress)
    return {
        path: content
        for digest, path in zip(digests, suspects, strict=True)
        if digest and (content := contents.content_with(db, digest))
    }


def _rearrange(db: Database, recognised: dict[str, int], state: Scan, report: IndexReport) -> None:
    """Make all the changes that need no describing."""
    vacated = defaultdict(list)
    for path, row in state.gone.items():
        vacated[row.content].append(path)
    displaced = []
    for path, content in recognised.items():
        stamp, before = state.found[path], state.stored.get(path)
        if before is None and vacated[content]:
            del state.gone[origin := vacated[content].pop()]
        else:
            origin = "" if before else _renamed_from(db, stamp, content)
        if origin and files.move_file(db, origin, path):
            report.moved += 1
        elif before and before.content == content:
            report.unchanged += 1
        elif before and before.content:
            report.updated += 1
            displaced.append(before.content)
        else:
            report.added += 1
        files.put_file(db, path, Stored(stamp, content, None))
    report.removed += files.drop_files(db, state.gone)
    contents.drop_unused(db, displaced)


def _renamed_from(db: Database, stamp: Stamp, content: int) -> str:
    """A file's path before it left a folder that is offline or was not walked.

    The same inode tells a move from a copy of a file on a drive that is only unplugged.
    """
    for path, row in files.files_at_inode(db, stamp) if stamp.inode else ():
        if (row.content, row.stamp.modified) == (content, stamp.modified) and not os.path.lexists(
            path
        ):
            return path
    return ""


def _record(
    db: Database,
    model: "Model",
    path: str,
    result: Described | Failed,
    state: Scan,
    report: IndexReport,
) -> None:
    before = state.stored.get(path)
    had = before.content if before else None
    if isinstance(result, Failed):
        report.skipped.append(Problem(path, result.reason))
        if not result.lasting:
            return
        files.put_file(db, path, Stored(state.found[path], None, result.reason))
    else:
        content = contents.content_with(db, result.digest) or contents.put_content(
            db, result.digest, result.header, result.frames, model
        )
        if result.shortfall:
            report.incomplete.append(Problem(path, result.shortfall))
        files.put_file(db, path, Stored(state.found[path], content, None))
        report.updated += had is not None
        report.added += had is None
    if had:
        contents.drop_unused(db, [had])
