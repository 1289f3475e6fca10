"""Reading the files behind an index's entries, and no others."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from io import BytesIO
from typing import IO

from fastapi import HTTPException
from PIL import Image
from xxhash import xxh3_128_hexdigest

from comosearch.common.errors import ImageError
from comosearch.common.paths import canonical
from comosearch.common.stamps import Stamp
from comosearch.images import load_picture, thumbnail
from comosearch.images.reading import explained, open_file
from comosearch.index import Entry
from comosearch.web import limits

_LARGEST_KEPT_SIDE = 512
_KEPT_THUMBNAILS = 1024


def version_of(entry: Entry) -> str:
    """A text that changes whenever the entry's file does."""
    with opened(entry.path) as file:
        stamp = Stamp.of(entry.path, os.fstat(file.fileno()))
    return xxh3_128_hexdigest(ascii((entry.path, stamp[:3])).encode())


def thumbnail_of(path: str, version: str, side: int, frame: int) -> bytes:
    """The small ones, which a grid shows over and over, are kept in memory."""
    make = _kept_thumbnail if side <= _LARGEST_KEPT_SIDE else _kept_thumbnail.__wrapped__
    return make(path, version, side, frame)


@lru_cache(_KEPT_THUMBNAILS)
def _kept_thumbnail(path: str, version: str, side: int, frame: int) -> bytes:
    with opened(path) as file:
        return thumbnail(file, side, frame=frame)


def full_size_of(entry: Entry, frame: int) -> bytes:
    """Finely encoded, since copies are judged by it."""
    shape = max(entry.width, entry.height) / min(entry.width, entry.height)
    side = min(limits.FULL_SIZE_SIDE, int((limits.FULL_SIZE_PIXELS * shape) ** 0.5))
    with opened(entry.path) as file:
        picture = Image.fromarray(load_picture(file, side, frame=frame).rgb)
    picture.save(encoded := BytesIO(), "JPEG", quality=96, subsampling=0)
    return encoded.getvalue()


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """An entry's file. If it cannot be opened or decoded, the request fails with 410."""
    try:
        with ExitStack() as stack:
            with explained():
                file = stack.enter_context(open_file(path))
                # An index holds no links, so one on this path came later and could lead anywhere.
                # The open file is compared too, in case the link has been taken away again.
                is_same = os.path.samestat(os.fstat(file.fileno()), os.lstat(path))
            if canonical(path) != path or not is_same:
                raise ImageError("a link has taken its place")
            yield file
    except ImageError as error:
        advice = "Connect its drive, or run `como index` to bring the index up to date."
        raise HTTPException(410, f"Cannot read {path}: {error.reason}. {advice}") from error
