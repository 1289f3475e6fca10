"""What the file system says of a file: whether it has changed, and which file it is."""

import os
import stat
import sys
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from comosearch.common.text import folded

_SIGNED = (1 << 63) - 1  # SQLite's integers are signed.


class Stamp(NamedTuple):
    """While a file's stamp stays the same, so does its content."""

    size: int
    modified: int
    changed: int
    inode: int

    @classmethod
    def of(cls, path: str, status: os.stat_result | None = None) -> "Stamp":
        status = status or os.stat(path)
        changed = _change_time(path, status)
        return cls(
            status.st_size, status.st_mtime_ns & _SIGNED, changed & _SIGNED, status.st_ino & _SIGNED
        )

    def matches(self, other: "Stamp") -> bool:
        """Inodes are left out: some file systems number their files anew at each mount."""
        return self[:3] == other[:3]


def identity(path: str, status: os.stat_result | None = None) -> Hashable:
    """What every path to one file or folder has in common just now, however it is spelt.

    Hard links differ, since deleting one leaves the other.
    """
    status = status or os.stat(path)
    if not status.st_ino:  # Some network drives have no numbers.
        return path
    node = status.st_dev, status.st_ino, status.st_mtime_ns
    if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
        folder, name = os.path.split(path)
        return node, identity(folder), folded(name)
    return node


def identities(paths: Iterable[str]) -> dict[Hashable, str]:
    """Those of `paths` that are in reach, by their identity. The first in order stands for all."""
    found: dict[Hashable, str] = {}
    for path in sorted(paths):
        if os.path.exists(path):
            found.setdefault(identity(path), path)
    return found


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _KERNEL = ctypes.WinDLL("kernel32")
    _KERNEL.CreateFileW.restype = wintypes.HANDLE
    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _BASIC_INFO = 0x80, 7, 3, 0

    def _change_time(path: str, status: os.stat_result) -> int:
        """Python's `st_ctime` is the creation time here, which an edit leaves alone."""
        arguments = (path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
        handle = wintypes.HANDLE(_KERNEL.CreateFileW(*arguments))
        times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO. It stays zero if the file has gone.
        _KERNEL.GetFileInformationByHandleEx(handle, _BASIC_INFO, times, ctypes.sizeof(times))
        _KERNEL.CloseHandle(handle)
        return times[3]

else:

    def _change_time(path: str, status: os.stat_result) -> int:
        return status.st_ctime_ns
