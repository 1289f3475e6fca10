"""Options that several commands share."""

import glob
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from comosearch.common.errors import InputError
from comosearch.common.files import expanded


def output_option(*names: str, metavar: str = "FILE", help: str) -> Any:
    """An option that names a place to write. The command passes it to `check_outputs`."""
    return typer.Option(*names, metavar=metavar, help=help, callback=_with_home)


def paths_argument(help: str) -> Any:
    """Any number of paths, in which `*` and `?` work on Windows as they do elsewhere."""
    return typer.Argument(help=help, callback=_with_wildcards)


def _with_home(path: Path | None) -> Path | None:
    return path and expanded(path)


def _with_wildcards(paths: list[Any] | None) -> list[Any]:
    if sys.platform == "win32" and paths:  # Its shells leave wildcards to the program.
        return [type(path)(match) for path in paths for match in _matches(path) or [path]]
    return paths or []


def _matches(path: Path | str) -> list[str]:
    pattern = str(expanded(path)).replace("[", "[[]")  # Brackets are common in names.
    return sorted(glob.glob(pattern, recursive=True)) if {"*", "?"} & set(pattern) else []


def _as_date(text: str | None) -> str | None:
    if text is None:
        return None
    from comosearch.index.filters import parse_date

    try:
        return parse_date(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from error


class Preset(StrEnum):
    default = "default"
    paper = "paper"
    semantic = "semantic"


AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON object on each line.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace an output file even if como did not write it.")
]
HtmlFile = Annotated[
    Path | None, output_option("--html", help="Also write a page with the pictures on it.")
]
IndexFolder = Annotated[
    Path | None,
    typer.Option(
        "--index",
        envvar="COMO_INDEX",
        metavar="DIR",
        help="The index's folder. Unless given, it is in your user data folder.",
    ),
]
IndexFolders = Annotated[
    list[Path] | None,
    typer.Option("--index", metavar="DIR", help="The index's folder. Repeat it to search several."),
]
Within = Annotated[
    list[Path] | None, typer.Option("--in", metavar="FOLDER", help="Only files in this folder.")
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="DATE",
        help="Only pictures taken from 2019, 2019-07 or 2019-07-14 on.",
        callback=_as_date,
    ),
]
Until = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Only pictures taken by the end of it.", callback=_as_date),
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Describe on this Dask scheduler.")
]
ParametersFile = Annotated[
    Path | None,
    typer.Option("--parameters", metavar="FILE", help="CoMo parameters to replace the authors'."),
]
ModelFile = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", help="A model from `como train`.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Leave out matching names or paths. Repeatable."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Runs with one seed repeat exactly.")]
Words = Annotated[int | None, typer.Option(min=2, help="The size of the codebook, if not 2048.")]
WeightingName = Annotated[
    str | None,
    typer.Option(metavar="SMART", help="The words' weighting, from nnn to ltc, if not lnc."),
]
