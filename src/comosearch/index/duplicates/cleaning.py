"""Setting spare files aside.

A move is a rename within one drive, so a file is always whole and in exactly one place. All the
moves are in the journal before the first is made.
"""

import os
import secrets
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from comosearch.common.errors import StoreError
from comosearch.common.paths import lineage
from comosearch.common.stamps import Stamp
from comosearch.common.work import Progress, tracked
from comosearch.index.duplicates.holdings import HOLDING_FOLDER, holds, is_in_trash
from comosearch.index.duplicates.protections import Protections
from comosearch.index.results import CleanReport, Duplicate, Entry, Group, Problem
from comosearch.index.store import files, journal
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.journal import Move
from comosearch.index.store.places import load_places


class Spare(NamedTuple):
    file: Duplicate
    keeper: Duplicate
    base: str
    """The folder that its holding folder is in."""


class _Refusal(Exception):
    """Says why a file stays."""


def plan(
    store: Store, groups: Iterable[Group], only: Iterable[Entry] | None, *, copies: bool
) -> tuple[list[Spare], CleanReport]:
    """The files to set aside, and a report that has those that must stay."""
    places, groups = store.read(load_places), list(groups)
    roots = places.reach(places.roots)
    protections, spares, report = Protections(roots), {}, CleanReport()
    wanted = None if only is None else {entry.path for entry in only}
    keepers = {group[0].path for group in groups if group}
    for group in groups:
        for file in group:
            is_asked_for = file.relation == "identical" or (copies and file.relation == "copy")
            if not (is_asked_for if wanted is None else file.path in wanted):
                continue
            if file.path in keepers:
                reason: str | None = "it is a keeper"
            elif not file.removable:
                reason = f"it is no spare ({file.reason})"
            elif not is_asked_for:
                reason = "it is a copy, and only identical files were asked for"
            elif is_in_trash(group[0].path) and not is_in_trash(file.path):
                reason = f"its keeper is in the trash: {group[0].path}"
            else:
                reason = protections.reason(file.path, group[0].path)
            if reason:
                report.left.append(Problem(file.path, reason))
            else:
                spares[file.path] = Spare(file, group[0], _base(file.path, roots))
    return list(spares.values()), report


def _base(path: str, roots: Collection[str]) -> str:
    """The highest indexed folder above a file that is on its drive and can be written to."""
    base, *above = lineage(os.path.dirname(path))
    with suppress(OSError):
        device, step = os.stat(base).st_dev, base
        for folder in above if any(root in above for root in roots) else ():
            if os.path.ismount(step) or os.stat(step := folder).st_dev != device:
                break
            if folder in roots and os.access(folder, os.W_OK):
                base = folder
    return base


def set_aside(
    store: Store, spares: list[Spare], report: CleanReport, progress: Progress, *, apply: bool
) -> CleanReport:
    """Hold the store's `changing` to `apply`."""
    if not (apply and spares):
        for file, _, base in spares:
            report.add(file.path, file.size, os.path.join(base, HOLDING_FOLDER))
        return report
    # One that was interrupted goes on, so that one undo takes all of it back.
    last, is_finished = next(iter(store.read(journal.cleanings).items()), (0, True))
    run = f"{datetime.now(UTC):%Y-%m-%d %H.%M.%S} {secrets.token_hex(2)}"
    moves = [
        Move(file.path, os.path.join(base, HOLDING_FOLDER, run, os.path.relpath(file.path, base)))
        for file, _, base in spares
    ]
    with store.writing() as db:
        cleaning = journal.begin(db, None if is_finished else last, moves)
    store.flush()

    confirmed: dict[str, Stamp] = {}
    for spare, move in tracked(zip(spares, moves, strict=True), "Moving", len(moves), progress):
        try:
            _move(spare, move, confirmed)
        except (_Refusal, OSError) as error:
            report.left.append(Problem(move.origin, getattr(error, "strerror", None) or str(error)))
        else:
            report.add(move.origin, spare.file.size, holding_folder(move.held))
    # A full disk must not hide what has moved. The journal has it, and the next scan will see.
    with suppress(StoreError), store.writing() as db:
        _settle(db, cleaning)
    return report


def _settle(db: Database, cleaning: int) -> None:
    void = []
    gone: dict[str, files.Stored] = {}
    for move in journal.moves(db, cleaning):
        if not os.path.lexists(move.origin):
            gone.update(files.files_under(db, move.origin) if os.path.lexists(move.held) else ())
        elif not os.path.lexists(move.held):
            void.append(move)
            remove_empty_folders(move.held)
    files.drop_files(db, gone)
    journal.settle(db, cleaning, void)


def _move(spare: Spare, move: Move, confirmed: dict[str, Stamp]) -> None:
    file, keeper, _ = spare
    for entry, name in ((keeper, "its keeper"), (file, "it")):
        try:
            stamp = Stamp.of(entry.path)
        except OSError:
            raise _Refusal(f"{name} is out of reach") from None
        if confirmed.get(entry.path) != stamp and not holds(entry.path, entry.digest):
            raise _Refusal(f"{name} has changed, or cannot be read")
        confirmed[entry.path] = stamp
    os.makedirs(os.path.dirname(move.held), exist_ok=True)
    if any(Stamp.of(entry.path) != confirmed[entry.path] for entry in (keeper, file)):
        raise _Refusal("it or its keeper is being changed")
    status = os.lstat(file.path)
    is_one_file = status.st_ino and os.path.samefile(file.path, keeper.path)
    if is_one_file or status.st_nlink > 1 or any(map(os.path.islink, (file.path, keeper.path))):
        raise _Refusal("it or its keeper is now a link")
    os.rename(move.origin, move.held)
    # Some network drives cannot say that two paths are one file, except in this way.
    if not os.path.isfile(keeper.path):
        os.rename(move.held, move.origin)
        raise _Refusal("its keeper went with it")


def holding_folder(held: str) -> str:
    return next(step for step in lineage(held) if os.path.basename(step) == HOLDING_FOLDER)


def remove_empty_folders(held: str) -> None:
    """Those above a held file's place, up to the holding folder itself."""
    top = holding_folder(held)
    for folder in lineage(os.path.dirname(held)):
        if len(folder) >= len(top):
            with suppress(OSError):
                os.rmdir(folder)
