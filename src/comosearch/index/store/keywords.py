"""Keywords. They belong to a file's content, so they follow a file that moves."""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import replace

from comosearch.common.text import encodable, folded
from comosearch.index.filters import Filter
from comosearch.index.results import Hit, Label
from comosearch.index.store.connection import AMONG, Database
from comosearch.index.store.entries import COLUMNS, FILES, LARGEST_INTEGER, condition, entry_from

_EARLIER = ""
"""Stands for the annotators that a later one has overruled in part."""


def hits_with(db: Database, where: Filter, count: int, min_score: float) -> list[Hit]:
    """The files that have the filter's keyword, scored by its confidence."""
    sql, values = condition(replace(where, keyword=None))
    rows = db.execute(
        f"""SELECT {COLUMNS}, max(confidence) AS score
        FROM {FILES} JOIN labels ON labels.content = files.content
        WHERE folded = ? AND {sql} GROUP BY files.id HAVING score >= ?
        ORDER BY score DESC, path LIMIT ?""",
        (folded(where.keyword or ""), *values, min_score, min(count, LARGEST_INTEGER)),
    )
    return [Hit.of(entry_from(row), row[-1]) for row in rows]


def counts(db: Database) -> dict[str, int]:
    """How many files have each keyword, the commonest first."""
    query = """SELECT min(keyword), count(DISTINCT files.id) AS images
        FROM labels JOIN files USING (content) GROUP BY folded ORDER BY images DESC, folded"""
    return dict(db.execute(query).fetchall())


def count_tagged(db: Database) -> int:
    query = "SELECT count(*) FROM files WHERE content IN (SELECT content FROM tagged)"
    return int(db.execute(query).fetchone()[0])


def labels_of(db: Database, file_id: int) -> list[Label]:
    """Each keyword once, as the annotator that was surest of it gave it."""
    query = """SELECT keyword, max(confidence) AS best, outlines
        FROM labels JOIN files USING (content)
        WHERE files.id = ? GROUP BY folded ORDER BY best DESC, keyword"""
    rows = db.execute(query, (file_id,)) if 0 < file_id <= LARGEST_INTEGER else ()
    return [
        Label(keyword, confidence, [[(x, y) for x, y in shape] for shape in json.loads(outlines)])
        for keyword, confidence, outlines in rows
    ]


def files_to_tag(
    db: Database, annotator: str, known: Collection[str] | None
) -> Iterator[tuple[int, bytes, str, bool]]:
    """Each file's content, digest and path, and whether `annotator` has had the last word on it."""
    sql, values = _about(known)
    query = f"""SELECT files.content, digest, path, annotator NOT NULL AND NOT EXISTS (
            SELECT 1 FROM labels WHERE content = files.content AND annotator != ? AND {sql}
        ) FROM {FILES}
        LEFT JOIN tagged ON tagged.content = files.content AND annotator = ? ORDER BY path"""
    for content, digest, path, seen in db.execute(query, (annotator, *values, annotator)):
        yield content, digest, os.fsdecode(path), seen


def put_labels(
    db: Database, content: int, annotator: str, labels: list[Label], known: Collection[str] | None
) -> None:
    """Store an annotator's labels, in place of any for the keywords that it knows, or for all."""
    sql, values = _about(None if known is None else [*known, *(one.keyword for one in labels)])
    query = f"DELETE FROM labels WHERE content = ? AND {sql} RETURNING annotator"
    for (overruled,) in set(db.execute(query, (content, *values))) - {(annotator,), (_EARLIER,)}:
        # Its other labels stay, but it counts as not having seen the picture, so it can come back.
        db.execute("INSERT OR IGNORE INTO tagged VALUES (?, ?)", (content, _EARLIER))
        move = "UPDATE labels SET annotator = ? WHERE content = ? AND annotator = ?"
        db.execute(move, (_EARLIER, content, overruled))
        db.execute("DELETE FROM tagged WHERE content = ? AND annotator = ?", (content, overruled))
    db.execute("DELETE FROM tagged WHERE content = ? AND annotator = ?", (content, annotator))
    db.execute("INSERT INTO tagged VALUES (?, ?)", (content, annotator))
    for label in labels:
        keyword = encodable(label.keyword)
        shapes = [[(round(float(x), 3), round(float(y), 3)) for x, y in s] for s in label.outlines]
        outlines = json.dumps(shapes, separators=(",", ":"))
        row = (content, annotator, keyword, folded(keyword), float(label.confidence), outlines)
        db.execute("INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?)", row)


def _about(keywords: Collection[str] | None) -> tuple[str, list[str]]:
    """SQL that holds for a label with one of `keywords`, and its values."""
    if keywords is None:
        return "1", []
    # The plus keeps SQLite to the index of contents, which gives a few rows and not thousands.
    return f"+folded {AMONG}", [json.dumps([folded(keyword) for keyword in keywords])]
