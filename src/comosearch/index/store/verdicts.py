"""The rows that spare a second search for duplicates the work of the first."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from comosearch.index.filters import Filter
from comosearch.index.store.connection import AMONG, Database, among
from comosearch.index.store.entries import FILES, condition

_EXISTS = "EXISTS (SELECT 1 FROM contents WHERE id = ?{})"


def unexamined(db: Database, version: str) -> list[int]:
    """The contents whose likely duplicates have not been looked for in this way."""
    query = """SELECT id FROM contents WHERE NOT EXISTS
        (SELECT 1 FROM examined WHERE content = id AND version = ?)"""
    return [content for (content,) in db.execute(query, (version,))]


def first_frames(db: Database, where: Filter) -> dict[int, int]:
    """For the first frame of each content that passes a filter, the content."""
    sql, values = condition(where)
    query = f"""SELECT frames.id, contents.id FROM {FILES}
        JOIN frames ON frames.content = contents.id WHERE number = 0 AND {sql}"""
    return dict(db.execute(query, values))


def links(db: Database, version: str) -> dict[int, list]:
    query = "SELECT content, links FROM examined WHERE version = ? AND links != '[]'"
    return {content: json.loads(text) for content, text in db.execute(query, (version,))}


def put_links(db: Database, version: str, found: Mapping[int, list]) -> None:
    insert = f"INSERT OR REPLACE INTO examined SELECT ?1, ?2, ?3 WHERE {_EXISTS.format(1)}"
    db.executemany(insert, [(key, version, json.dumps(some)) for key, some in found.items()])


def glimpses(db: Database) -> dict[int, bytes]:
    return dict(db.execute("SELECT content, record FROM glimpses"))


def put_glimpses(db: Database, records: Mapping[int, bytes]) -> None:
    insert = f"INSERT OR REPLACE INTO glimpses SELECT ?1, ?2 WHERE {_EXISTS.format(1)}"
    db.executemany(insert, records.items())


def verdicts(db: Database, version: str, contents: Iterable[int]) -> dict[tuple[int, int], Any]:
    query = f"SELECT first, second, verdict FROM verdicts WHERE version = ? AND first {AMONG}"
    rows = db.execute(query, (version, among(contents)))
    return {(first, second): json.loads(text) for first, second, text in rows}


def put_verdicts(db: Database, version: str, found: Mapping[tuple[int, int], Any]) -> None:
    insert = f"""INSERT OR REPLACE INTO verdicts SELECT ?1, ?2, ?3, ?4
        WHERE {_EXISTS.format(1)} AND {_EXISTS.format(2)}"""
    db.executemany(insert, [(*pair, version, json.dumps(each)) for pair, each in found.items()])
