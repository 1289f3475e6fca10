"""Grouping the copies of each picture.

Each picture is checked against a fixed number of its nearest neighbours, so the work grows
with the collection and not with its pairs.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from comosearch.common.work import Progress, map_threads
from comosearch.index import catalogue
from comosearch.index.neighbours import one_faiss_thread
from comosearch.index.results import Entry
from comosearch.index.store import Database
from comosearch.model import Model, scoring

_NEIGHBOURS = 64
_CHECKED = 24
_BATCH = 256
_MOST_FOR_A_SCAN = 4000  # More pictures than this are searched through a graph.
_SIMILAR_SCORE = 0.6


def find_groups(
    db: Database, model: Model, *, similar: bool, progress: Progress
) -> list[list[Entry]]:
    """Groups of two or more files, the best first in each."""
    ids = [id_ for (id_,) in db.execute("SELECT id FROM pictures ORDER BY digest")]
    groups = DisjointSet(ids)
    pictures = asking = ids
    while len(pictures) > 1 and asking:
        before = {picture: groups.subset_size(picture) for picture in asking}
        for first, second in _links(db, model, pictures, asking, groups, similar, progress):
            groups.merge(first, second)
        # A crowd of copies fills its members' lists of neighbours, and can hide a copy that is
        # less like them. So each crowd that has grown asks again, as one picture.
        leaders = {groups[picture]: picture for picture in reversed(pictures)}
        crowd = {groups[p] for p in asking if groups.subset_size(p) > max(before[p], _CHECKED // 2)}
        pictures = [picture for picture in pictures if leaders[groups[picture]] == picture]
        asking = [picture for picture in pictures if groups[picture] in crowd]

    shared = db.execute("SELECT picture FROM files GROUP BY picture HAVING count(picture) > 1")
    wanted = {picture for (picture,) in shared} | {p for p in ids if groups.subset_size(p) > 1}
    files = defaultdict(list)
    for picture, entry in catalogue.entries_of(db, wanted):
        files[groups[picture]].append(entry)
    ordered = [sorted(group, key=_best_first) for group in files.values()]
    return sorted(ordered, key=lambda group: group[0].path)


def _best_first(entry: Entry) -> tuple[int, int, int, str]:
    """Most pixels, then most bytes, then the shortest path, as "a.jpg" is to "a copy.jpg"."""
    return -entry.width * entry.height, -entry.size, len(entry.path), entry.path


def _links(
    db: Database,
    model: Model,
    pictures: list[int],
    asking: list[int],
    groups: DisjointSet,
    similar: bool,
    progress: Progress,
) -> Iterator[tuple[int, int]]:
    """The pairs that belong together, of one picture from `asking` and one from `pictures`."""
    finder, picture_at = _finder(db, model, pictures, progress), np.array(pictures)

    def tasks() -> Iterator[tuple[list[int], np.ndarray, np.ndarray]]:
        for done, signatures in _batches(db, model, asking):
            progress("Comparing", done, len(asking))
            with one_faiss_thread():
                nearest = finder.search(model.keys(signatures, compressed=True), _NEIGHBOURS + 1)[1]
            for picture, signature, found in zip(
                asking[done : done + _BATCH], signatures, nearest, strict=True
            ):
                others = [p for p in picture_at[found[found >= 0]].tolist() if p != picture]
                rows = model.stack(catalogue.signatures_of(db, others)[2])
                resemblances = model.resemblances(signature, rows)
                best = np.argsort(-resemblances, kind="stable")[:_CHECKED]
                best = best[[not groups.connected(picture, others[at]) for at in best]]
                if len(best):
                    ids = [picture, *(others[at] for at in best)]
                    yield (
                        ids,
                        model.stack_details(catalogue.details_of(db, ids)),
                        resemblances[best],
                    )

    def linked(task: tuple[list[int], np.ndarray, np.ndarray]) -> list[tuple[int, int]]:
        (picture, *others), details, resemblances = task
        verdicts = scoring.look_closely(model, details[0], details[1:], resemblances)
        shots = (verdicts.scores >= _SIMILAR_SCORE) & (verdicts.confirmed | (not model.verifies))
        return [(picture, others[at]) for at in np.flatnonzero(verdicts.copies | (shots & similar))]

    for links in map_threads(linked, tasks()):
        yield from links
    progress("Comparing", len(asking), len(asking))


def _finder(db: Database, model: Model, pictures: list[int], progress: Progress) -> Any:
    """A FAISS index of the pictures' compressed keys."""
    bits = 8 * model.keys(model.stack([]), compressed=True).shape[1]
    if len(pictures) <= _MOST_FOR_A_SCAN:
        finder = faiss.IndexBinaryFlat(bits)
    else:
        finder = faiss.IndexBinaryHNSW(bits, 24)
        finder.hnsw.efConstruction, finder.hnsw.efSearch = 80, 160
    with one_faiss_thread():  # More would build a different graph each time.
        for done, signatures in _batches(db, model, pictures):
            progress("Sorting", done, len(pictures))
            finder.add(model.keys(signatures, compressed=True))
    return finder


def _batches(db: Database, model: Model, pictures: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    for start in range(0, len(pictures), _BATCH):
        yield start, model.stack(catalogue.signatures_of(db, pictures[start : start + _BATCH])[2])
