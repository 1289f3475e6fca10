"""From a file to its features: the work that threads, or a cluster's workers, share out."""

import hashlib
import os
from typing import IO, TYPE_CHECKING, NamedTuple

from comosearch.common.errors import ImageError
from comosearch.images.reading import explained, load_picture, open_file
from comosearch.index.catalogue import Stamp

if TYPE_CHECKING:
    from comosearch.model import Features, Model


class Described(NamedTuple):
    digest: bytes
    size: tuple[int, int]
    features: "Features"


class Failed(NamedTuple):
    reason: str
    lasting: bool
    """The content is at fault, so there is no use in trying again until it changes."""


def describe_file(model: "Model", path: str) -> Described | Failed:
    try:
        with explained(), open_file(path) as file:
            stamp = Stamp.of(os.fstat(file.fileno()))
            picture = load_picture(file, model.max_side)
            digest = _digest(file)
            if Stamp.of(os.fstat(file.fileno())) != stamp:
                return Failed("it changed while it was being read", lasting=False)
    except ImageError as error:
        cause = error.__cause__
        passing = isinstance(cause, MemoryError) or getattr(cause, "errno", None) is not None
        return Failed(error.reason, lasting=not passing)
    return Described(digest, (picture.width, picture.height), model.describe(picture.rgb))


def digest_file(path: str) -> bytes | None:
    """What identifies a file's content, or None if it cannot be read."""
    try:
        with open_file(path) as file:
            return _digest(file)
    except OSError:
        return None


def _digest(file: IO[bytes]) -> bytes:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").digest()[:16]  # type: ignore[call-overload]
