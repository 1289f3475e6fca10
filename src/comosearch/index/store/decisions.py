"""What the user has decided about duplicates. It goes by content, so it outlasts a move."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from comosearch.index.results import Entry
from comosearch.index.store.connection import Database


class Decisions(NamedTuple):
    keepers: dict[str, int]
    """For the digest of each chosen keeper, the id of the chosen file."""
    dismissals: dict[str, set[int]]
    """For a digest, the dismissed groups that it was in."""
    dismissed_files: set[tuple[str, int]]

    def are_apart(self, first: str, second: str) -> bool:
        return first in self.dismissals and not self.dismissals[first].isdisjoint(
            self.dismissals.get(second, ())
        )


def load(db: Database) -> Decisions:
    keepers = {digest.hex(): file for digest, file in db.execute("SELECT * FROM keepers")}
    dismissals, files = defaultdict(set), set()
    for number, digest, file in db.execute("SELECT * FROM dismissals"):
        dismissals[digest.hex()].add(number)
        files.add((digest.hex(), file))
    return Decisions(keepers, dict(dismissals), files)


def choose_keeper(db: Database, group: Sequence[Entry], keeper: Entry) -> None:
    db.executemany("DELETE FROM keepers WHERE digest = ?", _digests(group))
    db.execute("INSERT INTO keepers VALUES (?, ?)", (bytes.fromhex(keeper.digest), keeper.id))
    _revise(db)


def dismiss(db: Database, group: Sequence[Entry]) -> None:
    [number] = db.execute("SELECT coalesce(max(number), 0) + 1 FROM dismissals").fetchone()
    rows = [(number, bytes.fromhex(file.digest), file.id) for file in group]
    db.executemany("INSERT INTO dismissals VALUES (?, ?, ?)", rows)
    _revise(db)


def forget(db: Database, group: Sequence[Entry] | None) -> None:
    for table in ("keepers", "dismissals"):
        if group is None:
            db.execute(f"DELETE FROM {table}")
        else:
            db.executemany(f"DELETE FROM {table} WHERE digest = ?", _digests(group))
    _revise(db)


def _digests(group: Sequence[Entry]) -> list[tuple[bytes]]:
    return [(bytes.fromhex(file.digest),) for file in group]


def _revise(db: Database) -> None:
    db.execute("UPDATE revision SET number = number + 1")
