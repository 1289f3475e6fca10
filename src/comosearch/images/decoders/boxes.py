"""The nested boxes in which HEIF, AVIF, CR3, JPEG 2000 and JPEG XL files are laid out."""

import os
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

_LONGEST_NOTE = 16 << 20


class Box(NamedTuple):
    kind: bytes
    start: int
    """Of its content."""
    end: int

    def read(self, file: IO[bytes], most: int = _LONGEST_NOTE) -> bytes:
        file.seek(self.start)
        return file.read(min(self.end - self.start, most))


def boxes(file: IO[bytes], parent: Box | None = None, skip: int = 0) -> Iterator[Box]:
    """The file's boxes, or those in `parent` after `skip` bytes of its own fields."""
    start, end = (parent.start + skip, parent.end) if parent else (0, file.seek(0, os.SEEK_END))
    while start + 8 <= end:
        file.seek(start)
        size, kind, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        size, header = (long_size, 16) if size == 1 else (size or end - start, 8)
        if size < header:
            return
        yield Box(kind, start + header, start + size)
        start += size


def boxes_by_kind(file: IO[bytes], parent: Box | None = None, skip: int = 0) -> dict[bytes, Box]:
    """The first box of each kind."""
    found: dict[bytes, Box] = {}
    for box in boxes(file, parent, skip):
        found.setdefault(box.kind, box)
    return found
