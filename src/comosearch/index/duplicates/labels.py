"""The tags, ratings and comments that a file manager keeps beside a file's bytes."""

import ctypes
import os
import sys
from functools import cache

_NAMES = (
    (b"com.apple.metadata:_kMDItemUserTags", b"com.apple.metadata:kMDItemFinderComment")
    if sys.platform == "darwin"
    else (b"user.xdg.tags", b"user.xdg.comment", b"user.baloo.rating")
)
_LARGEST = 1 << 16
_EMPTY_PLIST = 42  # Bytes. Finder leaves one when the last tag is taken off.


def labels_of(path: str) -> set[tuple[bytes, bytes]]:
    """Its extended attributes of that kind. Windows keeps them in the file itself."""
    if sys.platform not in ("darwin", "linux"):
        return set()
    labels, buffer = set(), ctypes.create_string_buffer(_LARGEST)
    for name in _NAMES:
        size = _library().getxattr(os.fsencode(path), name, buffer, _LARGEST, 0, 0)
        value = ctypes.string_at(buffer, max(size, 0))
        if value and not (value[:6] == b"bplist" and size <= _EMPTY_PLIST):
            labels.add((name, value))
    return labels


@cache
def _library() -> ctypes.CDLL:
    """Python has no `os.getxattr` on macOS. Linux's call ignores the last two arguments."""
    library, text = ctypes.CDLL(None), ctypes.c_char_p
    library.getxattr.argtypes = text, text, text, ctypes.c_size_t, ctypes.c_uint32, ctypes.c_int
    library.getxattr.restype = ctypes.c_ssize_t
    return library
