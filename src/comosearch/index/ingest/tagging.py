"""Giving keywords to the pictures that an annotator has not seen."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from comosearch.common.errors import ImageError
from comosearch.common.skipping import Problem
from comosearch.common.work import Progress, map_threads
from comosearch.images import load_picture
from comosearch.index.ingest.commits import store_as_they_come
from comosearch.index.ingest.describing import digest_file
from comosearch.index.results import Label, TagReport
from comosearch.index.store import contents, keywords, models
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store

if TYPE_CHECKING:
    import numpy as np

Labeller = Callable[["np.ndarray"], list[Label]]
_Content = tuple[int, bytes]


class Tagger(NamedTuple):
    """An annotator, as an index sees it."""

    id: str
    label: Labeller
    """Is given a picture whose longer side is at most `max_side`."""
    max_side: int
    keywords: Collection[str] | None
    """Those on which it overrules earlier annotators. None stands for all."""
    label_embedding: Labeller | None
    """Is given a picture's embedding instead, where the index holds that."""


def tag(store: Store, tagger: Tagger, progress: Progress) -> TagReport:
    """Label the pictures that `tagger` has not seen, or on which another has had a say since."""
    report, waiting = TagReport(), defaultdict(list)
    with store.reading() as db:
        model = models.load_current(db) if tagger.label_embedding else None
        for content, digest, path, seen in keywords.files_to_tag(db, tagger.id, tagger.keywords):
            if seen:
                report.unchanged += 1
            else:
                waiting[content, digest].append(path)

    def stored_embedding(digest: bytes) -> "np.ndarray | None":
        from comosearch.model.extractors.embedding import NAME

        if not model or not model.embedding:
            return None
        with store.reading() as db:
            frame = contents.frame_with(db, digest, 0)
            record = contents.features_of(db, model, frame).get(NAME) if frame else None
        return model.embedding.read(record) if record else None

    def labelled(key: _Content) -> list[Label] | str:
        if tagger.label_embedding and (embedding := stored_embedding(key[1])) is not None:
            return tagger.label_embedding(embedding)
        for path in waiting[key]:
            if digest_file(path) == key[1]:
                try:
                    return tagger.label(load_picture(path, tagger.max_side).rgb)
                except ImageError as error:
                    return error.reason
        return "it is missing, or has changed since it was indexed"

    def record(db: Database, item: tuple[_Content, list[Label] | str]) -> None:
        key, result = item
        if isinstance(result, str):
            report.skipped += [Problem(path, result) for path in waiting[key]]
        else:
            keywords.put_labels(db, key[0], tagger.id, result, tagger.keywords)
            report.tagged += len(waiting[key])

    results = zip(waiting, map_threads(labelled, waiting), strict=True)
    store_as_they_come(store, results, record, "Tagging", len(waiting), progress)
    return report
