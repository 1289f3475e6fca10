"""Benchmark sets: which images are queries, and which images match each."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded
from comosearch.common.paths import canonical, is_within
from comosearch.images import find_images

Judgements = Iterable[tuple[str | None, list[str | None]]]
"""Each query with its matches, as paths. None stands for an image that is not there."""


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

    @cached_property
    def names(self) -> list[str]:
        """The images' paths from the set's folder, or whole if a link led to another drive."""
        drive = Path(self.folder).drive.lower()
        return [
            os.path.relpath(path, self.folder) if Path(path).drive.lower() == drive else path
            for path in self.images
        ]

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each image, which it shares with all that a chain of matches leads to."""
        groups = np.arange(len(self.images))
        for query, found in self.matches.items():
            if len(joined := np.unique(groups[[query, *found]])) > 1:
                groups[np.isin(groups, joined)] = joined[0]
        return groups

    @property
    def query_groups(self) -> np.ndarray:
        """Each query's group, in the order of `matches`."""
        return self.groups[list(self.matches)]

    def without(self, unreadable: Collection[str]) -> "Dataset":
        """The same set, had these files been missing."""
        known = [None if path in unreadable else path for path in self.images]
        judgements = ((known[q], [known[m] for m in found]) for q, found in self.matches.items())
        images = [path for path in known if path]
        return _assemble(self.kind, self.folder, images, judgements, self.unused)


def load_dataset(
    kind: str | None, folder: PathLike, ground_truth: PathLike | None = None
) -> Dataset:
    """Read a whole set or a part of one. `ground_truth` is UCID's file, if it lies elsewhere.

    With None for `kind`, the names of the files must leave no doubt about it.
    """
    if kind not in (None, *LAYOUTS):
        raise InputError(f"The kind of set must be one of {', '.join(LAYOUTS)}, not {kind!r}.")
    if ground_truth is not None and kind not in (None, "ucid"):
        raise InputError("Only ucid has a ground truth file; the others go by their file names.")
    images, root = find_images(folder), canonical(folder)
    if not images:
        raise InputError(f"There are no pictures in {root}.")
    kind = kind or ("ucid" if ground_truth else _kind_of(images, Path(root)))
    judgements = LAYOUTS[kind](images, Path(ground_truth or root))
    return _assemble(kind, root, images, judgements, {})


def _kind_of(images: list[str], root: Path) -> str:
    stems = [Path(path).stem.lower() for path in images]
    if _ucid_truth_files(root):
        return "ucid"
    present = set(images)
    if sum(not present.isdisjoint(find_images(folder)) for folder in _subfolders(root)) > 1:
        return "folders"
    for kind, pattern in {
        "ucid": r"ucid\d+",
        "ukbench": r"ukbench\d+",
        "holidays": r"1\d{5}",
    }.items():
        if sum(bool(re.fullmatch(pattern, stem)) for stem in stems) > len(stems) / 2:
            return kind
    if "0" in stems:  # UCID's plain numbers start at 1.
        return "wang"
    raise InputError(
        f"The names in {root} do not say which images match. Put each group of matches in a "
        f"subfolder, or give the kind of set with --kind: {', '.join(LAYOUTS)}."
    )


def _assemble(
    kind: str, folder: str, images: list[str], judgements: Judgements, unused: dict[str, int]
) -> Dataset:
    position = {path: number for number, path in enumerate(images)}
    matches, reasons = {}, Counter(unused)
    for query, found in judgements:
        others = [path for path in found if path != query]
        if query is None:
            reasons["the query's image is missing or unreadable"] += 1
        elif not others:
            reasons["it has no matches"] += 1
        elif None in others:
            reasons["some of its matches are missing or unreadable"] += 1
        else:
            matches[position[query]] = frozenset(position[path] for path in others if path)
    if not matches:
        why = "; ".join(f"{count}: {reason}" for reason, count in reasons.items())
        raise InputError(f"{folder} has no usable {kind} query ({why or 'none is named'}).")
    return Dataset(kind, folder, images, matches, dict(reasons))


def _numbered(images: list[str], pattern: str, example: str) -> dict[int, str]:
    """The images by the number in their names. Any others stay in the set as distractors."""
    numbered: dict[int, str] = {}
    for path in images:
        match = re.fullmatch(pattern, Path(path).stem, re.IGNORECASE)
        if match and numbered.setdefault(int(match[1]), path) != path:
            raise InputError(
                f"{numbered[int(match[1])]} and {path} both claim number {int(match[1])}. "
                "Name a folder that holds the set once."
            )
    if not numbered:
        raise InputError(f"No file is named as this set's are, such as {example}.")
    return numbered


def _grouped(keyed: Iterable[tuple[Hashable, str]]) -> Judgements:
    groups: dict[Hashable, list[str | None]] = defaultdict(list)
    for key, path in keyed:
        groups[key].append(path)
    return ((path, group) for group in groups.values() for path in group)


def _ukbench(images: list[str], _: Path) -> Judgements:
    files = _numbered(images, r"(?:ukbench)?(\d+)", "ukbench00000.jpg")
    return ((path, [files.get(n // 4 * 4 + i) for i in range(4)]) for n, path in files.items())


def _wang(images: list[str], _: Path) -> Judgements:
    return _grouped((n // 100, path) for n, path in _numbered(images, r"(\d+)", "0.jpg").items())


def _holidays(images: list[str], _: Path) -> Judgements:
    files = _numbered(images, r"(\d{6})", "100000.jpg")
    for group in sorted({number // 100 * 100 for number in files}):
        yield files.get(group), [files[n] for n in range(group + 1, group + 100) if n in files]


def _folders(images: list[str], root: Path) -> Judgements:
    # Each subfolder is walked by itself, because its files may be links to anywhere.
    present = set(images)
    return _grouped(
        (folder, path)
        for folder in _subfolders(root)
        for path in find_images(folder)
        if path in present
    )


def _subfolders(root: Path) -> list[Path]:
    folders = sorted(path for path in root.glob("[!.]*") if path.is_dir())
    return [folder for folder in folders if not is_within(str(root), canonical(folder))]


_UCID_NAME = r"(?:ucid)?(\d+)"


def _ucid(images: list[str], place: Path) -> Judgements:
    files = _numbered(images, _UCID_NAME, "ucid00001.tif or 1.tif")
    if place.is_dir():
        candidates = _ucid_truth_files(place)
        if len(candidates) != 1:
            raise InputError(
                f"Expected one ucid.v2.groundtruth.txt in {place}, and found {len(candidates)}. "
                "Name the file with --ground-truth."
            )
        [place] = candidates
    truth = _read_ucid_truth(expanded(place))
    return ((files.get(query), [files.get(n) for n in truth[query]]) for query in truth)


def _ucid_truth_files(folder: Path) -> list[Path]:
    named = (path for path in folder.rglob("[!.]*") if re.search(r"ground.?truth", path.name, re.I))
    return [path for path in named if path.is_file()]


def _read_ucid_truth(file: Path) -> dict[int, set[int]]:
    truth: dict[int, set[int]] = {}
    matches = None
    for number, line in _lines(file):
        name = re.fullmatch(rf"{_UCID_NAME}(?:\.\w+)?\s*(:?)", line, re.IGNORECASE)
        if name and name[2]:
            matches = truth.setdefault(int(name[1]), set())
        elif name and matches is not None:
            matches.add(int(name[1]))
        else:
            raise InputError(
                f"{file}, line {number}: expected a query such as 'ucid00001.png:' or, below "
                f"one, a match such as 'ucid00015.png'; found {line[:60]!r}."
            )
    if not truth:
        raise InputError(f"{file} names no query, such as 'ucid00001.png:'.")
    return truth


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    content = file.read_bytes()
    text = content.decode(json.detect_encoding(content), errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        if line := line.partition("#")[0].strip():
            yield number, line


LAYOUTS: dict[str, Callable[[list[str], Path], Judgements]] = {
    "ucid": _ucid,
    "ukbench": _ukbench,
    "holidays": _holidays,
    "wang": _wang,
    "folders": _folders,
}
