"""Where a Windows shortcut or a macOS alias leads. To the file system, both are ordinary files."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PureWindowsPath

from comosearch.common.errors import ImageError
from comosearch.images.placeholders import is_placeholder
from comosearch.images.reading import open_file

_SHORTCUT = bytes.fromhex("4c000000 0114020000000000c000000000000046")
_ALIAS = b"book\0\0\0\0mark\0\0\0\0"
_LARGEST = 1 << 16  # Bytes. Both are about a thousand.
_HAS_ID_LIST, _HAS_INFO, _HAS_NAME, _HAS_RELATIVE_PATH, _IS_UNICODE = 1, 2, 4, 8, 128
_PATH_KEY = 0x1004
_CODE_PAGE = "mbcs" if os.name == "nt" else "cp1252"


def targets_of(file: os.DirEntry[str]) -> list[tuple[str, ...]]:
    """The last parts, at least, of each path that it gives for its target, if it has one."""
    found: list[tuple[str, ...]] = []
    with suppress(OSError, ImageError, struct.error):
        status = file.stat()
        if status.st_size <= _LARGEST and not is_placeholder(status):
            with open_file(file.path) as opened:
                head = opened.read(len(_SHORTCUT))
                if head == _SHORTCUT:
                    found.extend(_of_shortcut(head + opened.read(), os.path.dirname(file.path)))
                elif head.startswith(_ALIAS):
                    found.extend(_of_alias(head + opened.read()))
    return found


def _of_shortcut(data: bytes, folder: str) -> Iterator[tuple[str, ...]]:
    """As Microsoft's MS-SHLLINK lays it out."""
    flags, place = _number(data, 20), 76
    if flags & _HAS_ID_LIST:
        place += 2 + _number(data, place, "<H")
    if flags & _HAS_INFO:
        info = data[place : place + _number(data, place)]
        is_wide = _number(info, 4) >= 36
        starts = (_number(info, at) for at in ((28, 32) if is_wide else (16, 24)))
        codec = "utf-16-le" if is_wide else _CODE_PAGE
        ends = (info[at:].decode(codec, "replace").partition("\0")[0] for at in starts if at)
        yield PureWindowsPath("".join(ends)).parts
        place += len(info)
    if flags & _HAS_RELATIVE_PATH and flags & _IS_UNICODE:
        if flags & _HAS_NAME:
            place += 2 + 2 * _number(data, place, "<H")
        text = data[place + 2 : place + 2 + 2 * _number(data, place, "<H")]
        parts = PureWindowsPath(text.decode("utf-16-le", "replace")).parts
        yield tuple(os.path.normpath(os.path.join(folder, *parts)).split(os.sep))


def _of_alias(data: bytes) -> Iterator[tuple[str, ...]]:
    """After its header it is a bookmark: records, and a table that says which is the path."""
    data = data[_number(data, 16) :]

    def record(place: int) -> bytes:
        return data[place + 8 : place + 8 + _number(data, place)]

    table = _number(data, 0)
    entries = data[table + 20 : table + 20 + 12 * _number(data, table + 16)]
    for key, place, _ in struct.iter_unpack("<III", entries):
        if key == _PATH_KEY:
            places = struct.iter_unpack("<I", record(place)[-8:])
            yield tuple(record(at).decode(errors="replace") for (at,) in places)
            return


def _number(data: bytes, place: int, layout: str = "<I") -> int:
    return int(struct.unpack_from(layout, data, place)[0])
