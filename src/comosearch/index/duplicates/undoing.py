"""Putting back what a cleaning set aside."""

import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from functools import partial

from comosearch.common.errors import StoreError
from comosearch.common.paths import is_within_any
from comosearch.common.stamps import Stamp
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.index.duplicates.cleaning import holding_folder, remove_empty_folders
from comosearch.index.ingest.commits import store_as_they_come
from comosearch.index.ingest.describing import Described, Failed, Job, describe_files, digest_file
from comosearch.index.results import CleanReport, Problem
from comosearch.index.store import contents, files, journal, models
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.journal import Move
from comosearch.index.store.places import load_places


def last_cleaning(store: Store) -> CleanReport:
    report = CleanReport()
    for move in _last(store)[1]:
        with suppress(OSError):
            report.add(move.origin, os.lstat(move.held).st_size, holding_folder(move.held))
    return report


def _last(store: Store, only: Collection[str] | None = None) -> tuple[int, list[Move]]:
    """The latest cleaning, but for those whose files the user has since deleted."""
    for cleaning, is_finished in store.read(journal.cleanings).items():
        moves = store.read(partial(journal.moves, cleaning=cleaning))
        moves = [move for move in moves if only is None or move.origin in only]
        if any(not is_finished or os.path.lexists(move.held) or _is_away(move) for move in moves):
            return cleaning, moves
    return 0, []


def _is_away(move: Move) -> bool:
    """Whether its drive is, which leaves no folder or an empty one."""
    with suppress(OSError):
        return not os.listdir(os.path.dirname(holding_folder(move.held)))
    return True


def undo(
    store: Store,
    changing: Callable[[], AbstractContextManager[None]],
    only: Collection[str] | None,
    progress: Progress,
) -> CleanReport:
    report = CleanReport()
    # The files come back even if the index cannot be written to, as on a full disk.
    with store.changing():
        cleaning, moves = _last(store, only)
        with suppress(StoreError), store.writing() as db:
            journal.reopen(db, cleaning)
        for move in tracked(moves, "Restoring", len(moves), progress):
            _restore(move, report)
    with suppress(StoreError), changing():
        done = [m for m in moves if not os.path.lexists(m.held) and not _is_away(m)]
        _index_again(store, [m.origin for m in done if os.path.isfile(m.origin)], progress)
        with store.writing() as db:
            journal.settle(db, cleaning, done)
    return report


def _restore(move: Move, report: CleanReport) -> None:
    try:
        if os.path.lexists(move.held):
            size = os.lstat(move.held).st_size
            os.makedirs(os.path.dirname(move.origin), exist_ok=True)
            _rename_to_a_free_name(move.held, move.origin)
            report.add(move.origin, size, holding_folder(move.held))
        elif not os.path.lexists(move.origin):
            why = "its drive is out of reach" if _is_away(move) else "it has been deleted"
            report.left.append(Problem(move.origin, why))
    except FileExistsError:
        report.left.append(Problem(move.origin, f"its name is taken, so it stays at {move.held}"))
    except OSError as error:
        report.left.append(Problem(move.origin, f"{error.strerror}, so it stays at {move.held}"))
    remove_empty_folders(move.held)


def _rename_to_a_free_name(old: str, new: str) -> None:
    """Outside Windows a rename overwrites, and only making a link is sure to fail instead."""
    try:
        os.link(old, new)
    except FileExistsError:
        if os.path.islink(new) or not (os.stat(old).st_ino and os.path.samefile(old, new)):
            raise
    except OSError:  # The drive has no hard links.
        if os.path.lexists(new):
            raise FileExistsError from None
        os.rename(old, new)
        return
    os.unlink(old)


def _index_again(store: Store, paths: list[str], progress: Progress) -> None:
    model, places = store.read(models.load_current), store.read(load_places)
    reach = places.reach(places.roots)
    paths = [p for p in paths if is_within_any(p, reach) and not is_within_any(p, places.left_out)]

    def read(path: str) -> tuple[str, Stamp, bytes | Described | Failed]:
        stamp, digest = Stamp.of(path), digest_file(path) or b""
        is_known = store.read(lambda db: contents.content_with(db, digest))
        return path, stamp, digest if is_known else describe_files(model, [Job(path)])[0]

    def record(db: Database, item: tuple[str, Stamp, bytes | Described | Failed]) -> None:
        path, stamp, found = item
        if not isinstance(found, Failed):
            content = contents.content_with(db, found if isinstance(found, bytes) else found.digest)
            if content is None and isinstance(found, Described):
                content = contents.put_content(db, found.digest, found.header, found.frames, model)
            before = [row.content for _, row in files.files_under(db, path) if row.content]
            files.put_file(db, path, files.Stored(stamp, content, None))
            contents.drop_unused(db, before)

    store_as_they_come(store, map_threads(read, paths), record, "Indexing", len(paths), progress)
