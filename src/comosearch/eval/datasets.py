"""A benchmark set: which images are queries, and which images match each."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike
from comosearch.common.paths import canonical
from comosearch.eval.names import Names, relative_name
from comosearch.images import Region, find_images

DEPTH = 1000
"""How far down a ranking is read, as at TREC."""


class Query(NamedTuple):
    """A picture, or a box of one, that is searched by and is never a hit."""

    name: str
    path: str
    box: Region | None = None


class Judgement(NamedTuple):
    """A query with its matches, as paths. None stands for an image that is not there."""

    query: str | Query | None
    matches: Sequence[str | None]
    ignored: Collection[str | None] = ()
    hard: Sequence[str | None] | None = None


@dataclass(frozen=True)
class Dataset:
    """Images, and the ground truth over them by position in `images`."""

    kind: str
    folder: str
    images: list[str]
    matches: dict[int, frozenset[int]]
    """The other images that match each usable query."""
    unused: dict[str, int] = field(default_factory=dict)
    """How many queries cannot be used, by reason."""
    outside: list[Query] = field(default_factory=list)
    """Queries that are not among `images`. Their positions follow the last image's."""
    ignored: dict[int, frozenset[int]] = field(default_factory=dict)
    """Junk: images that are taken out of a query's ranking, being neither right nor wrong."""
    hard: dict[int, frozenset[int]] = field(default_factory=dict)
    """Which of each query's matches are hard, if the set says. The others are easy."""
    unknown: list[str] = field(default_factory=list)
    """The names in the ground truth that no picture has."""

    @classmethod
    def from_matches(
        cls,
        folder: PathLike,
        matches: Mapping[PathLike, Iterable[PathLike]],
        *,
        ignored: Mapping[PathLike, Iterable[PathLike]] | None = None,
        boxes: Mapping[PathLike, Region] | None = None,
    ) -> "Dataset":
        """The pictures in `folder`, with each query's matches, junk and box, all by file name."""
        names = Names(canonical(folder), pictures_in(folder))
        junk = {names.require(query): found for query, found in (ignored or {}).items()}
        box_of = {names.require(query): box for query, box in (boxes or {}).items()}

        def paths(some: Iterable[PathLike]) -> list[str]:
            return list(map(names.require, [some] if isinstance(some, str | os.PathLike) else some))

        def judgement(path: str, found: list[str]) -> Judgement:
            if path not in box_of:
                return Judgement(path, found, paths(junk.get(path, ())))
            query = Query(relative_name(path, names.folder), path, box_of[path])
            return Judgement(query, found, {path, *paths(junk.get(path, ()))}.difference(found))

        judgements = (judgement(names.require(q), paths(found)) for q, found in matches.items())
        return assemble("custom", names.folder, names.images, judgements)

    @classmethod
    def from_labels(cls, paths: Iterable[PathLike], labels: Iterable[Hashable]) -> "Dataset":
        """Every picture is a query, and matches those with its label. None marks a distractor."""
        files, labels = list(map(canonical, paths)), list(labels)
        if not files or len(files) != len(labels):
            raise InputError(f"There are {len(files):,} paths and {len(labels):,} labels.")
        try:
            folder = os.path.commonpath([os.path.dirname(path) for path in files])
        except ValueError:  # They are on several drives.
            folder = os.path.dirname(files[0])
        labelled = (pair for pair in zip(labels, files, strict=True) if pair[0] is not None)
        return assemble("custom", folder, sorted(set(files)), grouped(labelled))

    @cached_property
    def pictures(self) -> list[Query]:
        """What each position stands for: the images, then the outside queries."""
        return [Query(relative_name(p, self.folder), p) for p in self.images] + self.outside

    @cached_property
    def names(self) -> list[str]:
        """The name at each position. An image's is its path from the set's folder."""
        return [picture.name for picture in self.pictures]

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each image, which it shares with all that a chain of matches leads to."""
        groups = np.arange(len(self.images) + len(self.outside))
        for query, found in self.matches.items():
            if len(joined := np.unique(groups[[query, *found]])) > 1:
                groups[np.isin(groups, joined)] = joined[0]
        return groups

    @property
    def query_groups(self) -> np.ndarray:
        """Each query's group, in the order of `matches`."""
        return self.groups[list(self.matches)]

    @property
    def depth(self) -> int:
        """How far down a ranking the set's protocol reads."""
        return len(self.images) if self.kind == "oxford" else DEPTH

    def left_out(self, query: int) -> frozenset[int]:
        """What has no place in a query's ranking."""
        return self.ignored.get(query, frozenset()) | {query}

    def without(self, unreadable: Collection[str]) -> "Dataset":
        """The same set, had these files been missing."""
        known = [None if path in unreadable else path for path in self.images]
        queries = [*known, *(None if query.path in unreadable else query for query in self.outside)]
        judgements = (
            Judgement(
                queries[query],
                [known[image] for image in found],
                [known[image] for image in self.ignored.get(query, ())],
                [known[image] for image in self.hard[query]] if self.hard else None,
            )
            for query, found in self.matches.items()
        )
        images = [path for path in known if path]
        rest = assemble(self.kind, self.folder, images, judgements, self.unknown)
        return replace(rest, unused=dict(Counter(self.unused) + Counter(rest.unused)))


def pictures_in(folder: PathLike) -> list[str]:
    if not (images := find_images(folder)):
        raise InputError(f"There are no pictures in {canonical(folder)}.")
    return images


def grouped(labelled: Iterable[tuple[Hashable, str | None]]) -> Iterator[Judgement]:
    """Each image as a query, whose matches share a label with it."""
    groups: dict[Hashable, list[str | None]] = defaultdict(list)
    queries: dict[Hashable, tuple[str | None, list[Hashable]]] = {}
    for label, path in labelled:
        groups[label].append(path)
        queries.setdefault(path or object(), (path, []))[1].append(label)
    for path, labels in queries.values():
        yield Judgement(path, [image for label in labels for image in groups[label]])


def assemble(
    kind: str,
    folder: str,
    images: list[str],
    judgements: Iterable[Judgement],
    unknown: Iterable[str] = (),
) -> Dataset:
    """Number the images, and keep the queries that can be used."""
    position = {path: number for number, path in enumerate(images)}
    made, reasons = Dataset(kind, folder, images, {}), Counter[str]()

    def positions(paths: Iterable[str | None]) -> frozenset[int]:
        return frozenset(position[path] for path in paths if path)

    for query, found, ignored, hard in judgements:
        others = [path for path in found if path != query]
        if query is None:
            reasons["the query's image is missing or unreadable"] += 1
        elif not others:
            reasons["it has no matches"] += 1
        elif None in others:
            reasons["some of its matches are missing or unreadable"] += 1
        else:
            number = position[query] if isinstance(query, str) else len(images) + len(made.outside)
            made.outside.extend([] if isinstance(query, str) else [query])
            made.matches[number] = positions(others)
            if junk := positions(ignored):
                if both := junk & made.matches[number]:
                    raise InputError(f"{images[min(both)]} is both a match and junk for a query.")
                made.ignored[number] = junk
            if hard is not None:
                made.hard[number] = positions(hard)
    made = replace(made, unused=dict(reasons), unknown=list(unknown))
    if not made.matches:
        why = "; ".join(f"{count}: {reason}" for reason, count in reasons.items())
        example = f" No picture there is called {made.unknown[0]!r}." if made.unknown else ""
        raise InputError(
            f"{folder} has no usable {kind} query ({why or 'none is named'}).{example}"
        )
    return made
