"""The Oxford and Paris buildings: the classic text files, and the revisited sets' .mat file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from comosearch.common.errors import InputError
from comosearch.eval.datasets import Dataset, Judgement, Query, assemble
from comosearch.eval.lines import read_lines
from comosearch.eval.names import Names
from comosearch.images import Region

_QUERY_FILE = "_query.txt"
_EXPECTED = "a folder of files such as all_souls_1_query.txt, or a file such as gnd_roxford5k.mat"


def oxford(names: Names, place: Path | None) -> Dataset:
    place = place or Path(names.folder)
    if place.is_dir():
        queries = sorted(place.rglob(f"[!.]*{_QUERY_FILE}"))
        places = {file.parent for file in queries} | set(place.rglob("gnd_*.mat"))
        if len(places) != 1:
            raise InputError(
                f"Expected one ground truth in {place}, and found {len(places)}. With "
                f"--ground-truth, name {_EXPECTED}."
            )
        if queries:
            judgements = (_classic(names, file) for file in queries)
            return assemble("oxford", names.folder, names.images, judgements, names.unknown)
        [place] = places
    return _revisited(names, place)


def _classic(names: Names, file: Path) -> Judgement:
    """The query's whole picture stays in the set, and the files list it as a match."""
    name = file.name.removesuffix(_QUERY_FILE)

    def listed(grade: str) -> list[str | None]:
        lines = read_lines(file.with_name(f"{name}_{grade}.txt"))
        return [names.find(line.strip()) for _, line in lines]

    try:
        picture, *corners = (word for _, line in read_lines(file) for word in line.split())
        box = _box(corners)
    except (ValueError, OverflowError):
        raise InputError(f"{file} must hold a name and a box: NAME X1 Y1 X2 Y2.") from None
    path = names.find(picture.removeprefix("oxc1_"))
    return Judgement(path and Query(name, path, box), listed("good") + listed("ok"), listed("junk"))


def _revisited(names: Names, file: Path) -> Dataset:
    """A query's picture is no part of the set, unless `imlist` has it."""
    from scipy.io import loadmat

    if file.suffix.lower() in (".pkl", ".pickle"):
        raise InputError(f"{file} is a pickle, which could run code. Use the set's .mat file.")
    with file.open("rb") as opened:
        try:
            content = loadmat(opened, simplify_cells=True)
        except Exception as error:  # SciPy's reader raises whatever it trips on.
            raise InputError(
                f"{file} is not a MATLAB file of version 7 or earlier. Name {_EXPECTED}."
            ) from error
    try:
        images, queries = (
            [names.find(str(name).strip()) for name in np.atleast_1d(content[key])]
            for key in ("imlist", "qimlist")
        )
        judgements = list(_judgements(content, images, queries))
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not the ground truth of Oxford or Paris: {fault}.") from error
    only_queries = set(queries) - set(images)
    ranked = [path for path in names.images if path not in only_queries]
    return assemble("oxford", names.folder, ranked, judgements, names.unknown)


def _judgements(
    content: dict[str, Any], images: list[str | None], queries: list[str | None]
) -> Iterator[Judgement]:
    def listed(numbers: Any) -> list[str | None]:
        numbers = np.ravel(numbers).astype(int)
        if ((numbers < 1) | (numbers > len(images))).any():
            raise ValueError(f"its images are not numbered from 1 to {len(images)}")
        return [images[number - 1] for number in numbers]

    for path, truth in zip(queries, np.atleast_1d(content["gnd"]), strict=True):
        query = path and Query(Path(path).stem, path, _box(truth["bbx"]))
        if "ok" in truth:  # The classic judgements, in this form.
            yield Judgement(query, listed(truth["ok"]), listed(truth["junk"]))
        else:
            hard = listed(truth["hard"])
            yield Judgement(query, listed(truth["easy"]) + hard, listed(truth["junk"]), hard)


def _box(corners: Iterable[Any]) -> Region:
    left, top, right, bottom = (round(float(value)) for value in corners)
    if right <= left or bottom <= top:
        raise ValueError("a box is empty")
    return left, top, right - left, bottom - top
