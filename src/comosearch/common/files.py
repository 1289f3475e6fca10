"""Writing a file so that it is either whole or absent."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def expanded(path: PathLike) -> Path:
    """With `~` spelt out. A name such as `~$notes.docx`, which is nobody's home, stays as it is."""
    return Path(os.path.expanduser(path))


@contextmanager
def replacing(path: PathLike, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a scratch file that takes the place of `path` once the block has succeeded.

    A link stays a link, and what it leads to is replaced.
    """
    target = Path(os.path.realpath(expanded(path)))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        scratch.replace(target)
    except OSError as error:
        if error.filename in (scratch, str(scratch)):
            error.filename = str(target)  # The name that the user knows.
        raise
    finally:
        scratch.unlink(missing_ok=True)
