"""Ground truth for any file names: TREC qrels, or a table of pairs or of labels."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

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
_GRADE = re.compile(r"rel|score|grade|label|same|is.?match", re.I)
_NOTE = re.compile(r"(note|comment|remark)s?|", re.I)
_NO_LABEL = re.compile(r"nan|n/a|null|#\S+[!?]|#n/a|", re.I)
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
        if any(_FILE_NAME.search(row.cells[1]) for row in rows):
            raise InputError(
                f"{file} has four columns, and is not TREC's. Give a line to each match."
            )
        return _pairs(names, [_Row(at, [q, d, grade]) for at, (q, _, d, grade) in rows], True)
    first, second = headings[:2] or ("", "")
    if (_QUERY.match(second) and not _QUERY.match(first)) or _LABEL.match(first):
        rows, second = [_Row(at, [b, a, *rest]) for at, (a, b, *rest) in rows], first
    if width == 3:
        if not _GRADE.search("".join(headings[2:])):
            raise InputError(
                f"{file} needs two columns, or three with the headings 'query,match,relevance'."
            )
        return _pairs(names, rows, False)
    if _has_labels(names, second, rows):
        labelled = (row.cells for row in rows if not _NO_LABEL.fullmatch(row.cells[1]))
        return grouped((normalize("NFKC", label), names.find(name)) for name, label in labelled)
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
        has_file = len(cells) > 1 and any(map(_FILE_NAME.search, cells))
        return has_file or (any(map(is_picture, cells)) and not any(map(_is_heading, cells)))

    if not (start := [at for at, row in enumerate(rows) if is_data(row.cells)][:1]):
        raise InputError(f"{file} names no picture of {names.folder}. Its lines must be {_FORMS}.")
    above, rows = rows[: start[0]], rows[start[0] :]
    headings = next((row.cells for row in reversed(above) if len(row.cells) > 1), [])
    rows = [row for row in rows if row.cells != headings]
    columns = range(max(len(row.cells) for row in rows))
    filled = {at for row in rows for at, cell in enumerate(row.cells) if cell}
    unwanted = {at for at in columns if at not in filled} if len(filled) > 1 else set()
    if any(map(_is_heading, headings)):
        unwanted |= _asides(headings, rows[0].cells)
    headings, *kept = (
        _trimmed([cell for at, cell in enumerate(cells) if at not in unwanted])
        for cells in (headings, *(row.cells for row in rows))
    )
    widths = Counter(len(cells) for cells in kept if len(cells) > 1)
    width, table = max(widths, key=widths.__getitem__, default=0), []
    for (place, _), cells in zip(rows, kept, strict=True):
        if len(cells) != width and not is_data(cells):
            continue
        cells += [""] * (width == 2 and len(cells) == 1)
        if len(cells) != width or width > 4 or not cells[0]:
            raise InputError(
                f"{place}: expected {_FORMS} on every line; found {str(cells)[:120]}. Put a name "
                "that has a space or a comma in double quotes."
            )
        table.append(_Row(place, cells))
    return headings * (len(headings) == width), table


def _is_heading(cell: str) -> bool:
    return bool(_QUERY.fullmatch(cell) or _LABEL.match(cell))


def _asides(headings: list[str], cells: list[str]) -> set[int]:
    """Columns that say nothing of matches: notes, row numbers, or all but a file's label."""
    labels = {at for at, heading in enumerate(headings) if _LABEL.match(heading)}
    files = {at for at, cell in enumerate(cells) if _FILE_NAME.search(cell)}
    if len(labels) == len(files) == 1 and not any(map(_QUERY.match, headings)):
        return set(range(len(headings))) - labels - files
    return {at for at, heading in enumerate(headings) if _NOTE.fullmatch(heading)}


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    try:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True)
    except csv.Error:
        cells = [line]
    return _trimmed([cell.strip() for cell in cells])


def _trimmed(cells: list[str]) -> list[str]:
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
