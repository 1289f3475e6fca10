"""Keywords. They belong to a picture's content, so they follow a file that moves."""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from comosearch.common.errors import ImageError
from comosearch.common.work import Progress, map_threads
from comosearch.index.catalogue import ENTRY_COLUMNS, FILES_WITH_PICTURES
from comosearch.index.results import Hit, Label, Problem, TagReport
from comosearch.index.store import Database, Store

if TYPE_CHECKING:
    import numpy as np

Labeller = Callable[["np.ndarray"], list[Label]]


def _folded(keyword: str) -> str:
    """One spelling for every letter case and way of composing accents."""
    whole = keyword.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFKC", whole.strip().casefold())


def pictures_with(db: Database, keyword: str) -> list[int]:
    query = "SELECT DISTINCT picture FROM labels WHERE folded = ?"
    return [picture for (picture,) in db.execute(query, (_folded(keyword),))]


def hits_with(db: Database, keyword: str, count: int, offset: int, min_score: float) -> list[Hit]:
    """The files that have a keyword, scored by its confidence."""
    rows = db.execute(
        f"""SELECT {ENTRY_COLUMNS}, max(confidence) AS score
        FROM {FILES_WITH_PICTURES} JOIN labels ON labels.picture = files.picture
        WHERE folded = ? GROUP BY files.id HAVING score >= ?
        ORDER BY score DESC, path LIMIT ? OFFSET ?""",
        (_folded(keyword), min_score, count, offset),
    )
    return [Hit(id_, os.fsdecode(path), *rest) for id_, path, *rest in rows]


def counts(db: Database) -> dict[str, int]:
    """How many files have each keyword, the commonest first."""
    query = """SELECT min(keyword), count(DISTINCT files.id) AS images
        FROM labels JOIN files USING (picture) GROUP BY folded ORDER BY images DESC, folded"""
    return dict(db.execute(query).fetchall())


def labels_of(db: Database, file_id: int) -> list[Label]:
    query = """SELECT keyword, confidence, outlines FROM labels JOIN files USING (picture)
        WHERE files.id = ? ORDER BY confidence DESC, keyword"""
    return [
        Label(keyword, confidence, [[(x, y) for x, y in shape] for shape in json.loads(outlines)])
        for keyword, confidence, outlines in db.execute(query, (file_id,))
    ]


def tag(
    store: Store, annotator: str, label: Labeller, max_side: int, progress: Progress
) -> TagReport:
    """Label the pictures that `annotator` has not seen, in place of any labels they had."""
    from comosearch.images import load_picture
    from comosearch.index.describing import digest_file
    from comosearch.index.indexing import batches

    report, waiting = TagReport(), defaultdict(list)
    with store.reading() as db:
        query = f"""SELECT files.picture, digest, path, annotator IS ? FROM {FILES_WITH_PICTURES}
            LEFT JOIN tagged ON tagged.picture = files.picture ORDER BY path"""
        for picture, digest, path, seen in db.execute(query, (annotator,)):
            if seen:
                report.unchanged += 1
            else:
                waiting[picture, digest].append(os.fsdecode(path))

    def labelled(key: tuple[int, bytes]) -> list[Label] | str:
        for path in waiting[key]:
            if digest_file(path) == key[1]:
                try:
                    return label(load_picture(path, max_side).rgb)
                except ImageError as error:
                    return error.reason
        return "it is missing, or has changed since it was indexed"

    progress("Tagging", done := 0, len(waiting))
    for batch in batches(zip(waiting, map_threads(labelled, waiting), strict=True)):
        with store.writing() as db:
            for key, result in batch:
                if isinstance(result, str):
                    report.skipped += [Problem(path, result) for path in waiting[key]]
                else:
                    _put_labels(db, key[0], annotator, result)
                    report.tagged += len(waiting[key])
        progress("Tagging", done := done + len(batch), len(waiting))
    return report


def _put_labels(db: Database, picture: int, annotator: str, labels: list[Label]) -> None:
    db.execute("DELETE FROM tagged WHERE picture = ?", (picture,))
    db.execute("INSERT INTO tagged VALUES (?, ?)", (picture, annotator))
    for label in labels:
        keyword = label.keyword.encode(errors="backslashreplace").decode()
        shapes = [[(round(float(x), 3), round(float(y), 3)) for x, y in s] for s in label.outlines]
        outlines = json.dumps(shapes, separators=(",", ":"))
        row = (picture, keyword, _folded(keyword), float(label.confidence), outlines)
        db.execute("INSERT INTO labels VALUES (?, ?, ?, ?, ?)", row)
