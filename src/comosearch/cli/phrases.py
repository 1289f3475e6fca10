"""Words in place of a picture, and what `como search` says about a phrase's hits."""

import os
from typing import TYPE_CHECKING

from comosearch.cli.output import say
from comosearch.common.errors import InputError
from comosearch.common.text import counted

if TYPE_CHECKING:
    from comosearch.index import Hit
    from comosearch.index.searchable import Searchable


def phrase_in(arguments: list[str], index: "Searchable") -> str | None:
    """The phrase that arguments spell, if none of them is a file or looks like a file's name."""
    from comosearch.model.presets import NEEDS_SEMANTIC

    if not arguments or any(os.path.lexists(a) or set(a) & set("./\\_*~") for a in arguments):
        return None
    phrase = " ".join(arguments)
    if not index.reads_text():
        raise InputError(f"{phrase}: no such file. {NEEDS_SEMANTIC}")
    say(f"There is no file '{phrase}', so it is taken as a phrase, as with --text.")
    return phrase


def say_unseen(unseen: int) -> None:
    """Say how many pictures a phrase cannot find."""
    if unseen:
        say(
            f"Words cannot find {counted(unseen, 'picture')} yet. Unless it is running already, "
            "`como upgrade --preset semantic` embeds the rest."
        )


def say_how_it_fits(phrase: str, hits: "list[Hit]") -> None:
    """Tell the hits of a phrase alone that show it from those that are only the next best."""
    fitting = sum(hit.score >= 0.5 for hit in hits)
    if not hits:
        say(f"Nothing fits '{phrase}'. Use English, or --min-score 0 to see the nearest anyway.")
    elif fitting < len(hits):
        say(f"Hits that score under 0.5 may not show it: {len(hits) - fitting:,} of {len(hits):,}.")
