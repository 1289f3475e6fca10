"""`--in`, `--since` and `--until`, for the commands that take them."""

from pathlib import Path
from typing import TYPE_CHECKING

from comosearch.cli.output import say
from comosearch.common.errors import InputError
from comosearch.common.text import counted

if TYPE_CHECKING:
    from comosearch.index.filters import Where
    from comosearch.index.searchable import Searchable


def checked_filter(
    index: "Searchable", within: list[Path] | None, since: str | None, until: str | None
) -> "Where":
    """Refuse a folder that the index lacks, and say what the dates leave out for having none."""
    for folder in within or ():
        if not index.count(within=folder):
            raise InputError(
                f"The index has nothing under {folder}. `como info` lists its folders."
            )
    where: Where = {"within": within, "since": since, "until": until}
    if undated := index.undated(**where):
        say(f"Left out {counted(undated, 'picture')} with no date.")
    return where
