"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Preset(StrEnum):
    default = "default"
    paper = "paper"


AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON object on each line.")]
IndexFolder = Annotated[
    Path | None,
    typer.Option(
        "--index",
        envvar="COMO_INDEX",
        metavar="DIR",
        help="The index's folder. Unless given, it is in your user data folder.",
    ),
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
