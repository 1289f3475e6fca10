"""The guard on every file that a command writes: it replaces only an earlier output of its kind.

An output is known by its content, so it can be moved or copied, and the first release's count too.
"""

import os
import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded

MAKER = "como-search"
"""What a page names as its generator, and a chart or drawing as its creator."""

_BYTES_READ = 1 << 22
_INDEX_FILES = re.compile(r"(index|\.new)\.sqlite.*|.*\.faiss|\.(writer|waiter)\.lock", re.I)
_SECONDS_APART = 2  # The coarsest file times, FAT's.


class Output(Enum):
    """The kinds of file that commands write."""

    PAGE = "a page"
    TABLE = "a report's figures"
    SEARCH_MODEL = "a search model"
    ANNOTATION_MODEL = "an annotation model"
    PARAMETERS = "tuned parameters"
    CHECKPOINT = "a checkpoint"
    PICTURE = "a chart or drawing"
    RUN = "a TREC run"
    QRELS = "the ground truth of a TREC run"


_ARCHIVE = rb'PK\x03\x04.{26}settings\.json\{\s*"kind": '
_SVG = rb'<\?xml [^>]*>\s*<!DOCTYPE svg [^>]*>\s*<svg xmlns:xlink="[^>]*>\s*<metadata>'

# Each is matched from a file's first byte, so a document that holds one of our charts is not ours.
_BEGINNINGS = {
    Output.PAGE: [
        rb'<!doctype html>.{,400}<meta name="generator" content="como-search">',
        rb"<!doctype html>.{,300}img-src data:; style-src 'unsafe-inline'\">\s*<title>"
        rb"((Search results|Duplicates|No duplicates)</title>|Retrieval report: )",
    ],
    Output.TABLE: [
        rb'\{\n "version": "[^"]*",\n "seed": \d+,\n "set": ',
        rb"comparison,configuration,model,map,|query,group,matches,map,|recall,result: ",
    ],
    Output.SEARCH_MODEL: [_ARCHIVE + rb'"como search model"'],
    Output.ANNOTATION_MODEL: [_ARCHIVE + rb'"annotator"'],
    Output.PARAMETERS: [rb'\{\n "note": "Tuned by como-search '],
    Output.CHECKPOINT: [rb'\{"run": "[0-9a-f]{64}", "generation": '],
    Output.PICTURE: [
        rb"\x89PNG.{,200}tEXtSoftware\0como(-search| annotate)",
        rb"%PDF-1\.4\n%\xac\xdc \xab\xba\n(?!.*%%EOF.*%%EOF).*/Creator \(como-search\)",
        _SVG + rb".{,1000}<dc:title>como-search</dc:title>",
        _SVG + rb".*<!-- (Mean of the population|Share of the true keyword's regions) -->",
    ],
    Output.RUN: [rb"\S+ Q0 \S+ 1 \S+ como\n"],
    Output.QRELS: [rb"(\S+ 0 \S+ 1\n)++[^\n]*\Z"],
}


def check_outputs(outputs: Iterable[tuple[PathLike | None, Output]], *, force: bool) -> None:
    """Refuse, before any long work, to write where something would be lost, or where we cannot.

    Paths that are None are passed over. `force` gives up an ordinary file, but never a folder, a
    pipe, a device or a part of an index.
    """
    planned: set[Path] = set()
    for given, kind in outputs:
        if given is None:
            continue
        path = expanded(given)
        target = Path(os.path.realpath(path))
        if target in planned:
            raise InputError(f"{path} is named for two outputs. Give each a name of its own.")
        planned.add(target)
        if obstacle := _obstacle(path, target):
            raise InputError(f"{path} {obstacle}. Name another file.")
        if not force and (loss := _loss(path, kind)):
            advice = "Name another file, or give --force."
            raise InputError(f"{path} {loss}, and would be overwritten. {advice}")
    if both := planned & {folder for target in planned for folder in target.parents}:
        raise InputError(f"{min(both)} is named both as a file and as a folder.")


def is_output(path: Path, kind: Output) -> bool:
    """Whether this product wrote the file, as an output of that kind."""
    content = _beginning(path)
    if not any(re.match(pattern, content, re.S) for pattern in _BEGINNINGS[kind]):
        return False
    if kind is not Output.QRELS:
        return True
    # The format has no room for a mark, so it must have been written along with a run of ours.
    run = path.with_suffix("")
    return (
        is_output(run, Output.RUN)
        and _beginning(run).partition(b" ")[0] == content.partition(b" ")[0]
        and abs(path.stat().st_mtime - run.stat().st_mtime) <= _SECONDS_APART
    )


def _obstacle(path: Path, target: Path) -> str | None:
    if path.is_dir():
        return "is a folder"
    if (path.exists() and not path.is_file()) or target.is_symlink():
        return "is not an ordinary file"
    if _INDEX_FILES.fullmatch(target.name) and target.with_name("index.sqlite").exists():
        return "is part of an index"
    folder = next(filter(os.path.lexists, target.parents), None)
    if folder is None:
        return "is on a drive that is not there"
    if not folder.is_dir():
        return f"cannot be written, since {folder} is not a folder"
    return None if os.access(folder, os.W_OK) else f"cannot be written, since {folder} is read-only"


def _loss(path: Path, kind: Output) -> str | None:
    if not path.exists():
        return "is a broken link" if path.is_symlink() else None
    if not path.stat().st_mode & 0o222:
        return "is read-only"
    if path.stat().st_size == 0 or is_output(path, kind):
        return None
    return f"is not {kind.value} that como wrote"


def _beginning(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_BYTES_READ)
