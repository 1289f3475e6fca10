"""Giving keywords to the pictures that an annotator has not seen."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from comosearch.common.errors import ImageError
from comosearch.common.skipping import Problem
from comosearch.common.work import Progress, map_threads
from comosearch.images import load_picture
from comosearch.index.ingest.commits import store_as_they_come
from comosearch.index.ingest.describing import digest_file
from comosearch.index.results import Label, TagReport
from comosearch.index.store import keywords
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store

if TYPE_CHECKING:
    import numpy as np

Labeller = Callable[["np.ndarray"], list[Label]]
_Content = tuple[int, bytes]


def tag(
    store: Store, annotator: str, label: Labeller, max_side: int, progress: Progress
) -> TagReport:
    """Label the pictures that `annotator` has not seen, in place of any labels they had."""
    report, waiting = TagReport(), defaultdict(list)
    with store.reading() as db:
        for content, digest, path, seen in keywords.files_to_tag(db, annotator):
            if seen:
                report.unchanged += 1
            else:
                waiting[content, digest].append(path)

    def labelled(key: _Content) -> list[Label] | str:
        for path in waiting[key]:
            if digest_file(path) == key[1]:
                try:
                    return label(load_picture(path, max_side).rgb)
                except ImageError as error:
                    return error.reason
        return "it is missing, or has changed since it was indexed"

    def record(db: Database, item: tuple[_Content, list[Label] | str]) -> None:
        key, result = item
        if isinstance(result, str):
            report.skipped += [Problem(path, result) for path in waiting[key]]
        else:
            keywords.put_labels(db, key[0], annotator, result)
            report.tagged += len(waiting[key])

    results = zip(waiting, map_threads(labelled, waiting), strict=True)
    store_as_they_come(store, results, record, "Tagging", len(waiting), progress)
    return report
