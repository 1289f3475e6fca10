"""Reading a benchmark set from the layout that it is published in."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded
from comosearch.common.paths import canonical, is_within
from comosearch.eval.datasets import Dataset, Judgement, assemble, grouped, pictures_in
from comosearch.eval.lines import read_lines
from comosearch.eval.names import Names
from comosearch.eval.oxford import oxford
from comosearch.eval.qrels import qrels
from comosearch.images import find_images

Judgements = Iterable[Judgement]


def load_dataset(
    kind: str | None, folder: PathLike, ground_truth: PathLike | None = None
) -> Dataset:
    """Read a whole set or a part of one. `ground_truth` is for qrels, oxford and ucid.

    With None for `kind`, the files must leave no doubt about it.
    """
    if kind not in (None, *KINDS):
        raise InputError(f"The kind of set must be one of {', '.join(KINDS)}, not {kind!r}.")
    if ground_truth is not None and kind not in (None, "ucid", "qrels", "oxford"):
        raise InputError(
            "Only ucid, qrels and oxford have a ground truth file; the others go by file names."
        )
    images, root = pictures_in(folder), canonical(folder)
    truth = expanded(ground_truth) if ground_truth else None
    kind = kind or (_kind_of_truth(truth) if truth else _kind_of(images, Path(root)))
    if kind in LAYOUTS:
        return assemble(kind, root, images, LAYOUTS[kind](images, truth or Path(root)))
    names = Names(root, images)
    if kind == "oxford":
        return oxford(names, truth)
    return assemble(kind, root, images, qrels(names, truth), names.unknown)


def _kind_of_truth(place: Path) -> str:
    if place.is_dir():
        return "ucid" if _ucid_truth_files(place) else "oxford"
    if place.suffix.lower() in (".mat", ".pkl"):
        return "oxford"
    lines = (line for _, line in _uncommented(place))
    return "ucid" if re.fullmatch(rf"{_UCID_NAME}\S*\s*:", next(lines, ""), re.I) else "qrels"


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
        f"subfolder, give the kind of set with --kind ({', '.join(KINDS)}), or tune with --views."
    )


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


def _ukbench(images: list[str], _: Path) -> Judgements:
    files = _numbered(images, r"(?:ukbench)?(\d+)", "ukbench00000.jpg")
    for number, path in files.items():
        yield Judgement(path, [files.get(number // 4 * 4 + view) for view in range(4)])


def _wang(images: list[str], _: Path) -> Judgements:
    return grouped((n // 100, path) for n, path in _numbered(images, r"(\d+)", "0.jpg").items())


def _holidays(images: list[str], _: Path) -> Judgements:
    files = _numbered(images, r"(\d{6})", "100000.jpg")
    for group in sorted({number // 100 * 100 for number in files}):
        others = [files[n] for n in range(group + 1, group + 100) if n in files]
        yield Judgement(files.get(group), others)


def _folders(images: list[str], root: Path) -> Judgements:
    # Each subfolder is walked by itself, because its files may be links to anywhere.
    present = set(images)
    return grouped(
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
    truth = _read_ucid_truth(place)
    return (Judgement(files.get(query), [files.get(n) for n in truth[query]]) for query in truth)


def _ucid_truth_files(folder: Path) -> list[Path]:
    named = (path for path in folder.rglob("[!.]*") if re.search(r"ground.?truth", path.name, re.I))
    return [path for path in named if path.is_file()]


def _read_ucid_truth(file: Path) -> dict[int, set[int]]:
    truth: dict[int, set[int]] = {}
    matches = None
    for number, line in _uncommented(file):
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


def _uncommented(file: Path) -> Iterable[tuple[int, str]]:
    for number, line in read_lines(file, errors="replace"):
        if line := line.partition("#")[0].strip():
            yield number, line


LAYOUTS: dict[str, Callable[[list[str], Path], Judgements]] = {
    "ucid": _ucid,
    "ukbench": _ukbench,
    "holidays": _holidays,
    "wang": _wang,
    "folders": _folders,
}
KINDS = (*LAYOUTS, "qrels", "oxford")
