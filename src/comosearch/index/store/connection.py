"""One connection to an index's database, and the pieces of SQL that its queries share."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from comosearch.model import Model

FORMAT = 2
AMONG = "IN (SELECT value FROM json_each(?))"


class Database(sqlite3.Connection):
    format = FORMAT
    """Of the file. Whatever it is, the connection shows the tables of the present format."""
    opened: tuple = ()
    """What the file was like when this connection opened it."""
    models: "dict[str, Model]"
    """Those that have been loaded, by digest. An index's connections share them."""
    is_frozen = False
    """It takes no locks and sees no changes, so it is good only while the file stays the same."""


class Damage(sqlite3.DatabaseError):
    """Rows that cannot be right."""


def connect(path: Path, options: str) -> Database:
    # Quoted whole, since SQLite would take a UNC path's server for the address's host.
    address = f"file:{quote(os.fsencode(path), safe='')}?{options}"
    return sqlite3.connect(
        address, 60, isolation_level=None, check_same_thread=False, factory=Database, uri=True
    )


def create_tables(db: Database) -> None:
    """Run the schema inside the open transaction, which `executescript` would commit."""
    for statement in _statements(Path(__file__).with_name("schema.sql").read_text("ascii")):
        db.execute(statement)


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for line in script.splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""


def among(ids: Iterable[int]) -> str:
    """The value for `AMONG`, which takes any number of ids."""
    return json.dumps(list(ids))


def under(folders: Iterable[str]) -> tuple[str, list[bytes]]:
    """A condition that picks the paths at or under any of `folders`, and its values."""
    slash, values = os.sep.encode(), []
    for folder in map(os.fsencode, folders):
        stem = folder.rstrip(slash)
        values += [folder, stem + slash, stem + bytes([slash[0] + 1])]
    return f"({' OR '.join(['path = ? OR path >= ? AND path < ?'] * (len(values) // 3))})", values


def frame_tag(digest: bytes, number: int) -> int:
    """48 bits that stand for a frame in every index, whatever its id."""
    return int.from_bytes(digest[:6]) ^ number
