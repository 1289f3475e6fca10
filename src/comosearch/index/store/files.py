"""The rows for files, as indexing keeps them up to date."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from comosearch.common.paths import rebased
from comosearch.common.stamps import Stamp
from comosearch.index.store.connection import AMONG, Database, among, under
from comosearch.index.store.contents import drop_unused


class Stored(NamedTuple):
    stamp: Stamp
    content: int | None
    problem: str | None


def files_under(db: Database, path: str) -> Iterator[tuple[str, Stored]]:
    return _select(db, *under([path]))


def files_holding(db: Database, contents: Iterable[int]) -> Iterator[tuple[str, Stored]]:
    return _select(db, f"content {AMONG} ORDER BY path", [among(contents)])


def files_at_inode(db: Database, stamp: Stamp) -> Iterator[tuple[str, Stored]]:
    return _select(db, "size = ? AND inode = ?", [stamp.size, stamp.inode])


def _select(db: Database, condition: str, values: list) -> Iterator[tuple[str, Stored]]:
    columns = "path, size, modified, changed, inode, content, problem"
    for row in db.execute(f"SELECT {columns} FROM files WHERE {condition}", values):
        yield os.fsdecode(row[0]), Stored(Stamp(*row[1:5]), row[5], row[6])


def has_file_of_size(db: Database, size: int) -> bool:
    return db.execute("SELECT 1 FROM files WHERE size = ?", (size,)).fetchone() is not None


def put_file(db: Database, path: str, stored: Stored) -> None:
    """Store a file's row. It keeps its id if it had one."""
    db.execute(
        """INSERT INTO files VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (path) DO UPDATE
        SET size = ?2, modified = ?3, changed = ?4, inode = ?5, content = ?6, problem = ?7""",
        (os.fsencode(path), *stored.stamp, stored.content, stored.problem),
    )


def move_file(db: Database, origin: str, path: str) -> bool:
    """Rename a row, in place of any that has the new name. Returns whether there was one."""
    names = (os.fsencode(path), os.fsencode(origin))
    return db.execute("UPDATE OR REPLACE files SET path = ? WHERE path = ?", names).rowcount > 0


def move_folder(db: Database, old: str, new: str) -> int:
    """Give all that was under `old` the same place under `new`, and count the pictures' files."""
    moving = dict(files_under(db, old))
    displaced = [stored.content for _, stored in files_under(db, new) if stored.content]
    # Where one folder lies inside the other, a path must move before another takes its place.
    for path in sorted(moving, key=len, reverse=len(new) > len(old)):
        move_file(db, path, rebased(path, old, new))
    drop_unused(db, displaced)
    return sum(stored.content is not None for stored in moving.values())


def drop_files(db: Database, files: Mapping[str, Stored]) -> int:
    """Drop rows, and the contents that only they held. Returns how many held a picture."""
    db.executemany("DELETE FROM files WHERE path = ?", [(os.fsencode(path),) for path in files])
    contents = [stored.content for stored in files.values() if stored.content]
    drop_unused(db, contents)
    return len(contents)


def count_unreadable(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM files WHERE content IS NULL").fetchone()[0])


def revision(db: Database) -> int:
    return int(db.execute("SELECT number FROM revision").fetchone()[0])
