"""Ground truth for any file names: TREC qrels, or a table of pairs or of labels."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from comosearch.common.errors import InputError
from comosearch.eval.datasets import Judgement, grouped
from comosearch.eval.lines import read_lines
from comosearch.eval.names import Names

_SEPARATORS = "\t,;| "
_LINES_SAMPLED = 500
_FORMS = "'query,match', 'picture,label' or TREC's 'query 0 picture relevance'"

_QUERY = re.compile(r"quer(y|ies)|q.?id|anchor|probe", re.I)
_MATCH = re.compile(r"match|relevant|positive|duplicate|doc", re.I)
_LABEL = re.compile(r"(label|group|class|category|cluster|identity)s?([ _-]?(id|name))?\Z", re.I)
_FILE_NAME = re.compile(r"\.[a-z][a-z\d]{1,3}\Z", re.I)


class _Row(NamedTuple):
    place: str
    cells: list[str]


def qrels(names: Names, file: Path | None) -> Iterable[Judgement]:
    if file is None or file.is_dir():
        raise InputError(f"Name a file with --ground-truth, whose lines are {_FORMS}.")
    headings, rows = _table(names, file)
    width = len(rows[0].cells)
    if width == 4:
        return _pairs(names, [_Row(at, [q, d, grade]) for at, (q, _, d, grade) in rows], True)
    first, second = headings[:2] or ("", "")
    if (_QUERY.match(second) and not _QUERY.match(first)) or _LABEL.match(first):
        rows, second = [_Row(at, [b, a, *rest]) for at, (a, b, *rest) in rows], first
    if width == 3:
        if not headings and any(names.candidates(row.cells[2]) for row in rows):
            raise InputError(f"{file} needs the headings 'query,match,relevance', or two columns.")
        return _pairs(names, rows, False)
    if _has_labels(names, second, rows):
        return grouped((label, names.find(name)) for _, (name, label) in rows if label)
    return _pairs(names, [_Row(at, [*cells, "1"]) for at, cells in rows], False)


def _table(names: Names, file: Path) -> tuple[list[str], list[_Row]]:
    """The headings, if there are any, and the rows, all of one width, without titles or notes."""
    lines = list(read_lines(file))

    def is_picture(cell: str) -> bool:
        return bool(names.candidates(cell))

    def pictures_named(separator: str) -> int:
        some = lines[:: 1 + len(lines) // _LINES_SAMPLED]
        return sum(sum(map(is_picture, _cells(line, separator))) for _, line in some)

    separator = max(_SEPARATORS, key=pictures_named)
    rows = [_Row(f"{file}, line {number}", _cells(line, separator)) for number, line in lines]
    rows = [row for row in rows if row.cells and not _is_comment(row.cells[0], names)]

    def is_data(cells: list[str]) -> bool:
        is_heading = any(_QUERY.fullmatch(cell) or _LABEL.match(cell) for cell in cells)
        has_file = len(cells) > 1 and any(map(_FILE_NAME.search, cells))
        return has_file or (any(map(is_picture, cells)) and not is_heading)

    if not (start := [at for at, row in enumerate(rows) if is_data(row.cells)][:1]):
        raise InputError(f"{file} names no picture of {names.folder}. Its lines must be {_FORMS}.")
    above, rows = rows[: start[0]], rows[start[0] :]
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    width = max(widths, key=widths.__getitem__, default=0)
    headings = next((row.cells for row in reversed(above) if len(row.cells) == width), [])
    # A column with no heading, before the others, is empty or holds the rows' numbers.
    margin = int(width > 2 and not (headings[0] if headings else any(r.cells[0] for r in rows)))
    table = []
    for place, cells in rows:
        if cells == headings or (len(cells) != width and not is_data(cells)):
            continue
        cells, wanted = cells[margin:], width - margin
        cells += [""] * (wanted == 2 and len(cells) == 1)
        if len(cells) != wanted or wanted > 4 or not cells[0]:
            raise InputError(
                f"{place}: expected {_FORMS} on every line; found {str(cells)[:120]}. Put a name "
                "that has a space or a comma in double quotes."
            )
        table.append(_Row(place, cells))
    return headings[margin:], table


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
    except csv.Error:
        cells = [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_comment(cell: str, names: Names) -> bool:
    return cell.startswith("#") and not names.candidates(cell)


def _has_labels(names: Names, heading: str, rows: list[_Row]) -> bool:
    """Whether the second of two columns holds labels, and not the names of matches."""
    if _LABEL.match(heading) or _MATCH.match(heading):
        return bool(_LABEL.match(heading))
    if any(_FILE_NAME.search(row.cells[1]) for row in rows):
        return False
    if not (named := [row for row in rows if names.candidates(row.cells[1])]):
        return True
    if any(_FILE_NAME.search(row.cells[0]) for row in rows):
        raise InputError(
            f"{named[0].place}: {named[0].cells[1]!r} could be a label or a picture. Begin the "
            "file with the headings 'picture,label' or 'query,match'."
        )
    return False


def _pairs(names: Names, rows: list[_Row], encoded: bool) -> Iterator[Judgement]:
    """From rows of query, picture and relevance. Any relevance above 0 is a match."""
    judged: dict[tuple[str | None, str], dict[str | None, bool]] = {}
    for place, (query, picture, grade) in rows:
        try:
            if math.isnan(relevance := float(grade.replace(",", "."))):
                raise ValueError
        except ValueError:
            raise InputError(f"{place}: the relevance must be a number, not {grade!r}.") from None
        path = names.find(query, encoded=encoded)
        own = judged.setdefault((path, "" if path else query), {})
        if picture and (relevance > 0 or names.candidates(picture, encoded=encoded)):
            match = names.find(picture, encoded=encoded)
            if own.setdefault(match, relevance > 0) != (relevance > 0):
                raise InputError(f"{place}: an earlier line says the opposite of this pair.")
    for (path, _), own in judged.items():
        yield Judgement(path, [match for match, is_relevant in own.items() if is_relevant])
