"""Files as users see them, and the SQL of a filter."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from comosearch.common.text import folded
from comosearch.index.filters import EVERYTHING, Filter
from comosearch.index.results import Entry
from comosearch.index.store import files
from comosearch.index.store.connection import AMONG, Database, among, under

FILES = "files JOIN contents ON contents.id = files.content"
FACTS = "files.id, path, {0}.width, {0}.height, size, digest, taken, camera"
COLUMNS = FACTS.format("contents")
LARGEST_INTEGER = 2**63 - 1


def condition(where: Filter) -> tuple[str, list]:
    """SQL that holds for the rows of `FILES` that pass a filter, and its values."""
    parts: list[tuple[str, list]] = [("files.content NOT NULL", [])]
    if where.folders:
        parts.append(under(where.folders))
    if where.since:
        parts.append(("taken >= ?", [where.since]))
    if where.until:  # The tilde sorts after all that could follow in a date.
        parts.append(("taken < ?", [f"{where.until}~"]))
    if where.keyword is not None:
        labelled = "files.content IN (SELECT content FROM labels WHERE folded = ?)"
        parts.append((labelled, [folded(where.keyword)]))
    return " AND ".join(sql for sql, _ in parts), [value for _, some in parts for value in some]


def _source(where: Filter) -> str:
    return FILES if where.has_dates else "files"


def entry_from(row: tuple, frame: int = 0) -> Entry:
    """From a row that starts with `COLUMNS`."""
    id_, path, width, height, size, digest, taken, camera = row[:8]
    facts = id_, os.fsdecode(path), width, height, size
    return Entry(*facts, digest=digest.hex(), taken=taken, camera=camera, frame=frame)


def page(db: Database, where: Filter, offset: int, limit: int | None) -> list[Entry]:
    """In the order of their paths."""
    sql, values = condition(where)
    # Paging through the path index first spares a lookup for every file that is skipped.
    query = f"""SELECT {COLUMNS} FROM {FILES} WHERE files.id IN (
        SELECT files.id FROM {_source(where)} WHERE {sql} ORDER BY path LIMIT ? OFFSET ?
    ) ORDER BY path"""
    return [entry_from(row) for row in db.execute(query, [*values, *_bounds(offset, limit)])]


def newest_page(db: Database, where: Filter, offset: int, limit: int | None) -> list[Entry]:
    """The latest taken first, and after them those with no date, the latest written first."""
    sql, values = condition(where)
    order = "ORDER BY taken DESC, modified DESC, files.id"
    # Sorting ids alone spares carrying every path through the sort.
    query = f"""SELECT {COLUMNS} FROM {FILES} WHERE files.id IN (
        SELECT files.id FROM {FILES} WHERE {sql} {order} LIMIT ? OFFSET ?
    ) {order}"""
    return [entry_from(row) for row in db.execute(query, [*values, *_bounds(offset, limit)])]


def _bounds(offset: int, limit: int | None) -> tuple[int, int]:
    return -1 if limit is None else min(limit, LARGEST_INTEGER), min(offset, LARGEST_INTEGER)


def with_id(db: Database, id_: int) -> Entry | None:
    query = f"SELECT {COLUMNS} FROM {FILES} WHERE files.id = ?"
    row = db.execute(query, (id_,)).fetchone() if 0 < id_ <= LARGEST_INTEGER else None
    return entry_from(row) if row else None


def of_contents(
    db: Database, contents: Iterable[int], where: Filter = EVERYTHING
) -> Iterator[tuple[int, Entry]]:
    """Each file that holds one of `contents` and passes the filter, with its content."""
    sql, values = condition(where)
    query = f"SELECT {COLUMNS}, content FROM {FILES} WHERE content {AMONG} AND {sql}"
    return ((row[8], entry_from(row)) for row in db.execute(query, [among(contents), *values]))


def of_frames(db: Database, frames: Iterable[int], where: Filter) -> Iterator[tuple[int, Entry]]:
    """Each file that holds one of `frames` and passes the filter, at that frame's size."""
    sql, values = condition(where)
    # Unnamed, the index of paths would be chosen for a folder, and read once for every frame.
    by_content = "" if db.format == 1 else "INDEXED BY files_by_content"
    query = f"""SELECT {FACTS.format("frames")}, number, frames.id
        FROM (SELECT value FROM json_each(?)) CROSS JOIN frames ON frames.id = value
        CROSS JOIN contents ON contents.id = frames.content
        CROSS JOIN files {by_content} ON files.content = contents.id WHERE {sql}"""
    rows = db.execute(query, [among(frames), *values])
    return ((row[9], entry_from(row, row[8])) for row in rows)


def frames_passing(db: Database, where: Filter) -> list[int]:
    """The ids of the frames of the files that pass a filter. Some may repeat."""
    sql, values = condition(where)
    query = f"""SELECT frames.id FROM {_source(where)}
        JOIN frames ON frames.content = files.content WHERE {sql}"""
    return [frame for (frame,) in db.execute(query, values)]


def shared_contents(db: Database, where: Filter) -> list[int]:
    """The contents that more than one of the files that pass a filter hold."""
    sql, values = condition(where)
    query = f"SELECT content FROM {_source(where)} WHERE {sql} GROUP BY content HAVING count(*) > 1"
    return [content for (content,) in db.execute(query, values)]


def count(db: Database, where: Filter = EVERYTHING) -> int:
    if where == EVERYTHING:  # SQLite counts a whole table without reading it.
        return db.execute("SELECT count(*) FROM files").fetchone()[0] - files.count_unreadable(db)
    sql, values = condition(where)
    return int(
        db.execute(f"SELECT count(*) FROM {_source(where)} WHERE {sql}", values).fetchone()[0]
    )


def count_under(db: Database, where: Filter, models: Iterable[int]) -> int:
    """How many of the files that pass a filter are searched under one of `models`."""
    sql, values = condition(where)
    query = f"""SELECT count(*) FROM {_source(where)} WHERE {sql}
        AND files.content IN (SELECT content FROM frames WHERE model {AMONG})"""
    return int(db.execute(query, [*values, among(models)]).fetchone()[0])


def count_undated(db: Database, where: Filter) -> int:
    """How many files the filter's dates leave out for having none."""
    if not where.has_dates:
        return 0
    sql, values = condition(replace(where, since=None, until=None))
    query = f"SELECT count(*) FROM {FILES} WHERE taken IS NULL AND {sql}"
    return int(db.execute(query, values).fetchone()[0])
