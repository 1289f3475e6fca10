"""Scoring a method from outside the product, by its vectors or by its TREC run."""

import hashlib
import math
import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded
from comosearch.common.text import counted
from comosearch.eval.datasets import Dataset, Query
from comosearch.eval.evaluation import Evaluation, Method
from comosearch.eval.features import unreadable
from comosearch.eval.lines import read_lines
from comosearch.eval.names import Names
from comosearch.eval.ranking import QUERIES_AT_ONCE, UNKNOWN, Ranking, rankings

_SAVING = "np.savez(FILE, names=np.array(names, dtype=str), vectors=vectors)"


def evaluate_vectors(
    dataset: Dataset,
    vectors: PathLike | ArrayLike,
    names: Iterable[PathLike] | None = None,
    *,
    name: str | None = None,
    depth: int | None = None,
) -> Evaluation:
    """Rank a set by the cosine of its pictures' vectors.

    `vectors` is an .npz file of `names` and `vectors`, or an array with a row for each of `names`,
    which are `dataset.names` unless given. `name` is what reports call the method.
    """
    source = "vectors"
    if isinstance(vectors, str | os.PathLike):
        source = os.fspath(vectors)
        names, vectors = _read_vectors(expanded(vectors))
    given = dataset.names if names is None else list(map(os.fsdecode, names))
    units = _unit_vectors(np.asarray(vectors), given, source)
    places = _Places(dataset)
    rows = _rows_by_name(places, given, units, source)

    def row_of(picture: Query, is_outside: bool) -> int | None:
        return rows.get(picture, rows.get(picture.path)) if is_outside else rows.get(picture.path)

    def all_rows() -> list[int | None]:
        count = len(dataset.images)
        return [row_of(picture, at >= count) for at, picture in enumerate(dataset.pictures)]

    # With fewer pictures to choose from, a method would seem better than it is.
    lacking = [one for one, row in zip(dataset.pictures, all_rows(), strict=True) if row is None]
    skipped = unreadable(lacking)
    broken = {problem.path for problem in skipped}
    if lacking := [picture for picture in lacking if picture.path not in broken]:
        raise InputError(
            f"{source} has no vector for {counted(len(lacking), 'picture')} of the set, such as "
            f"{lacking[0].name}. {' '.join(places.notes('which is no picture of the set'))}".strip()
        )
    dataset = dataset.without(broken)
    keys, queries = units[np.array(all_rows())], np.array(list(dataset.matches))
    cosines = (
        keys[queries[at : at + QUERIES_AT_ONCE]] @ keys.T
        for at in range(0, len(queries), QUERIES_AT_ONCE)
    )
    digest = hashlib.sha256(keys.data).hexdigest()[:16]
    notes = places.notes("which is no picture of the set, and is left out")
    method = Method(name or os.path.basename(source), "vectors", digest, notes)
    return Evaluation(dataset, method, rankings(dataset, cosines, depth), skipped)


def evaluate_run(
    dataset: Dataset, run: PathLike, *, name: str | None = None, depth: int | None = None
) -> Evaluation:
    """Score a TREC run as `trec_eval -c` does: a query that the run leaves out finds nothing."""
    file, places = expanded(run), _Places(dataset)
    position = {path: number for number, path in enumerate(dataset.images)}
    listed: dict[int, tuple[array, array]] = defaultdict(lambda: (array("i"), array("d")))
    numbers: dict[str, int] = {}
    for asked, hit, score in _run_lines(file):
        if (asking := places.query(asked)) is not None:
            listed[asking][0].append(numbers.setdefault(hit, len(numbers)))
            listed[asking][1].append(score)
    if not listed:
        example = dataset.names[next(iter(dataset.matches))]
        raise InputError(f"{file} has none of the set's queries, such as {example}.")
    paths = [places.names.find(hit, encoded=True) for hit in numbers]
    # An outside query's own picture is known, and no part of the set.
    images = np.array([position.get(path, len(position)) if path else UNKNOWN for path in paths])
    by_name = np.argsort(np.argsort(list(numbers)))
    found = {}
    for query in dataset.matches:
        hits, scores = map(np.array, listed.get(query, (array("i"), array("d"))))
        order = np.lexsort((by_name[hits], scores))[::-1]  # Ties go as in trec_eval.
        order = order[images[hits[order]] < len(position)]
        ranking = Ranking(images[hits[order]].astype(np.int32), scores[order])
        known, times = np.unique(ranking.images[ranking.images != UNKNOWN], return_counts=True)
        if (times > 1).any():
            twice = dataset.names[known[times.argmax()]]
            raise InputError(f"{file} lists {twice} twice for {dataset.names[query]}.")
        found[query] = ranking.without(dataset.left_out(query), depth or dataset.depth)
    notes = places.notes("which is no picture of the set, and counts as a wrong hit")
    if absent := [query for query in dataset.matches if query not in listed]:
        notes.append(
            f"Of the queries, {len(absent):,} are not in the run and score 0, such as "
            f"{dataset.names[absent[0]]}."
        )
    with file.open("rb") as opened:
        digest = hashlib.file_digest(opened, "sha256").hexdigest()[:16]
    return Evaluation(dataset, Method(name or file.name, "run", digest, notes), found)


class _Places:
    """Finds a set's images, and its outside queries, by name."""

    def __init__(self, dataset: Dataset) -> None:
        self.names = Names(dataset.folder, sorted({picture.path for picture in dataset.pictures}))
        images = set(dataset.images)
        self.outside = {
            query.name: query
            for query in dataset.outside
            if images.isdisjoint(self.names.candidates(query.name))
        }
        """Those whose name is not an image's too."""
        self._by_name = {dataset.names[query]: query for query in dataset.matches}
        self._by_path: dict[str, list[int]] = defaultdict(list)
        for query in dataset.matches:
            self._by_path[dataset.pictures[query].path].append(query)

    def query(self, name: str) -> int | None:
        if name in self.outside:
            return self._by_name[name]
        paths = self.names.candidates(name, encoded=True)
        found = [query for path in paths for query in self._by_path.get(path, ())]
        if len(found) > 1:
            raise InputError(f"{name!r} fits {len(found)} queries. Give the query's whole name.")
        return found[0] if found else None

    def notes(self, fate: str) -> list[str]:
        if not (unknown := list(self.names.unknown)):
            return []
        return [f"It names {unknown[0]!r}, {fate} ({counted(len(unknown), 'such name')})."]


def _rows_by_name(
    places: _Places, names: Sequence[str], units: np.ndarray, source: str
) -> dict[str | Query, int]:
    rows: dict[str | Query, int] = {}
    for row, name in enumerate(names):
        picture = places.outside.get(name) or places.names.find(name)
        if picture and not np.array_equal(units[rows.setdefault(picture, row)], units[row]):
            raise InputError(f"{source} has two different vectors for {name}.")
    return rows


def _read_vectors(file: Path) -> tuple[list[str], np.ndarray]:
    with file.open("rb") as opened:
        try:
            with np.lib.npyio.NpzFile(opened, allow_pickle=False) as archive:
                names, vectors = archive["names"].ravel(), archive["vectors"]
        except Exception as error:  # NumPy's reader raises whatever it trips on.
            raise InputError(
                f"{file} must hold the arrays `names` and `vectors`, and no Python objects, which "
                f"could run code. Write it with {_SAVING}."
            ) from error
    return (names if names.dtype.kind == "S" else names.astype(str)).tolist(), vectors


def _unit_vectors(vectors: np.ndarray, names: Sequence[str], source: str) -> np.ndarray:
    if vectors.ndim != 2 or len(vectors) != len(names) or vectors.dtype.kind not in "biuf":
        raise InputError(
            f"{source} needs a row of numbers for each of {counted(len(names), 'name')}, and has "
            f"{vectors.dtype} of shape {vectors.shape}."
        )
    if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(f"In {source}, the vector of {names[is_finite.argmin()]} is not finite.")
    units = vectors.astype(np.float64)
    lengths = np.linalg.norm(units, axis=1, keepdims=True)
    return np.divide(units, lengths, out=units, where=lengths > 0)


def _run_lines(file: Path) -> Iterator[tuple[str, str, float]]:
    for number, line in read_lines(file):
        fields = line.split()
        try:
            query, _, hit, _, score, _ = fields if len(fields) == 6 else line.strip().split("\t")
            if not math.isfinite(value := float(score)):
                raise ValueError
        except ValueError:
            if fields[0].startswith("#"):
                continue
            raise InputError(
                f"{file}, line {number}: expected 'query Q0 picture rank score tag', with %20 for "
                f"a space in a name; found {line[:80]!r}."
            ) from None
        yield query, hit, value
