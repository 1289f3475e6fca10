"""Where each cleaning means to put files. Only the disk says how far it has come."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from comosearch.common.paths import rebased
from comosearch.index.store.connection import Database


class Move(NamedTuple):
    origin: str
    held: str


def cleanings(db: Database) -> dict[int, bool]:
    """Whether each is finished, by its id, the latest first."""
    return dict(db.execute("SELECT id, is_finished FROM cleanings ORDER BY id DESC"))


def moves(db: Database, cleaning: int) -> list[Move]:
    query = "SELECT origin, held FROM moves WHERE cleaning = ? ORDER BY origin, held"
    return [Move(*map(os.fsdecode, row)) for row in db.execute(query, (cleaning,))]


def begin(db: Database, cleaning: int | None, planned: Iterable[Move]) -> int:
    """Add moves to a cleaning, or to a new one, and return its id."""
    cleaning = cleaning or db.execute("INSERT INTO cleanings VALUES (NULL, 0)").lastrowid or 0
    rows = [(os.fsencode(held), cleaning, os.fsencode(origin)) for origin, held in planned]
    db.executemany("INSERT INTO moves VALUES (?, ?, ?)", rows)
    return cleaning


def move_folder(db: Database, old: str, new: str) -> None:
    """A holding folder goes along with the folder that it is in."""
    for row in db.execute("SELECT origin, held FROM moves").fetchall():
        moved = [os.fsencode(rebased(os.fsdecode(path), old, new)) for path in row]
        db.execute("UPDATE moves SET origin = ?, held = ? WHERE held = ?", (*moved, row[1]))


def reopen(db: Database, cleaning: int) -> None:
    db.execute("UPDATE cleanings SET is_finished = 0 WHERE id = ?", (cleaning,))


def settle(db: Database, cleaning: int, void: Iterable[Move]) -> None:
    """Finish a cleaning, without the moves that did not happen or have been undone."""
    db.executemany("DELETE FROM moves WHERE held = ?", [(os.fsencode(m.held),) for m in void])
    db.execute("UPDATE cleanings SET is_finished = 1 WHERE id = ?", (cleaning,))
    db.execute("DELETE FROM cleanings WHERE id NOT IN (SELECT cleaning FROM moves)")
