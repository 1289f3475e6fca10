"""The rows for files and their pictures."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from comosearch.index.results import Entry
from comosearch.index.store import Database

UNDER = "(path = :path OR path >= :first AND path < :past)"
ENTRY_COLUMNS = "files.id, path, width, height, size"
FILES_WITH_PICTURES = "files JOIN pictures ON pictures.id = files.picture"
AMONG = "IN (SELECT value FROM json_each(?))"


class Stamp(NamedTuple):
    """What the file system says of a file. While it stays the same, so does the content."""

    size: int
    modified: int
    changed: int
    inode: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        fields = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        return cls(*(value & (1 << 63) - 1 for value in fields))  # SQLite's integers are signed.

    def matches(self, other: "Stamp") -> bool:
        """Inodes are left out: some file systems number their files anew at each mount."""
        return self[:3] == other[:3]


class Stored(NamedTuple):
    stamp: Stamp
    picture: int | None
    problem: str | None


def under(path: str) -> dict[str, bytes]:
    """The values for `UNDER`, which picks a path and all that lies under it."""
    encoded, slash = os.fsencode(path), os.sep.encode()
    stem = encoded.rstrip(slash)
    return {"path": encoded, "first": stem + slash, "past": stem + bytes([slash[0] + 1])}


def among(ids: Iterable[int]) -> tuple[str]:
    """The value for `AMONG`, which takes any number of ids."""
    return (json.dumps(list(ids)),)


def files_under(db: Database, path: str) -> Iterator[tuple[str, Stored]]:
    query = (
        f"SELECT path, size, modified, changed, inode, picture, problem FROM files WHERE {UNDER}"
    )
    for row in db.execute(query, under(path)):
        yield os.fsdecode(row[0]), Stored(Stamp(*row[1:5]), row[5], row[6])


def entry_from(row: tuple) -> Entry:
    """From a row that starts with `ENTRY_COLUMNS`."""
    return Entry(row[0], os.fsdecode(row[1]), row[2], row[3], row[4])


def entries_of(db: Database, pictures: Iterable[int]) -> Iterator[tuple[int, Entry]]:
    """Each file that holds one of `pictures`, with its picture."""
    query = f"SELECT {ENTRY_COLUMNS}, picture FROM {FILES_WITH_PICTURES} WHERE picture {AMONG}"
    return ((row[5], entry_from(row)) for row in db.execute(query, among(pictures)))


def signatures_of(db: Database, pictures: list[int]) -> tuple[list[int], list[bytes], list[bytes]]:
    """The ids, digests and signatures of `pictures`, in their order."""
    rows = _in_order(db, "pictures.id, digest, signature", pictures)
    return [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]


def details_of(db: Database, pictures: list[int]) -> list[bytes]:
    return [details for (details,) in _in_order(db, "details", pictures)]


def _in_order(db: Database, columns: str, pictures: list[int]) -> list[tuple]:
    # CROSS JOIN makes SQLite follow the list, so that nothing needs sorting.
    query = f"SELECT {columns} FROM json_each(?) AS list CROSS JOIN pictures ON pictures.id = value"
    return db.execute(query, among(pictures)).fetchall()


def picture_with(db: Database, digest: bytes) -> int | None:
    row = db.execute("SELECT id FROM pictures WHERE digest = ?", (digest,)).fetchone()
    return row[0] if row else None


def put_picture(
    db: Database, digest: bytes, size: tuple[int, int], features: tuple[bytes, bytes]
) -> int:
    """Store a picture unless it is there already, and return its id."""
    insert = "INSERT INTO pictures VALUES (NULL, ?, ?, ?, ?, ?)"
    return picture_with(db, digest) or db.execute(insert, (digest, *size, *features)).lastrowid or 0


def put_file(db: Database, path: str, stored: Stored) -> None:
    """Store a file's row. It keeps its id if it had one."""
    db.execute(
        """INSERT INTO files VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (path) DO UPDATE
        SET size = ?2, modified = ?3, changed = ?4, inode = ?5, picture = ?6, problem = ?7""",
        (os.fsencode(path), *stored.stamp, stored.picture, stored.problem),
    )


def drop_files(db: Database, files: dict[str, Stored]) -> int:
    """Drop rows, and the pictures that only they held. Returns how many had a picture."""
    db.executemany("DELETE FROM files WHERE path = ?", [(os.fsencode(path),) for path in files])
    pictures = [stored.picture for stored in files.values() if stored.picture]
    drop_unused(db, pictures)
    return len(pictures)


def drop_unused(db: Database, pictures: Iterable[int]) -> None:
    """Drop those of `pictures` that no file holds any more."""
    unused = "NOT EXISTS (SELECT 1 FROM files WHERE picture = pictures.id)"
    db.execute(f"DELETE FROM pictures WHERE id {AMONG} AND {unused}", among(pictures))


def picture_count(db: Database) -> int:
    return int(db.execute("SELECT total(pictures) FROM blocks").fetchone()[0])
