"""The lines of a ground truth file or a run."""

import json
from collections.abc import Iterator
from pathlib import Path

from comosearch.common.errors import InputError


def read_lines(file: Path, errors: str = "strict") -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    with file.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    try:
        with file.open(encoding=encoding, errors=errors) as text:
            for number, line in enumerate(text, 1):
                if line.strip():
                    yield number, line.rstrip("\n")
    except UnicodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8, or CSV UTF-8.") from error
