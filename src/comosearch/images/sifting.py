"""Telling pictures from all else that a walk meets, and counting the rest."""

import os
from collections.abc import Container, Iterable

from comosearch.common.files import PathLike
from comosearch.common.paths import canonical
from comosearch.images.left_out import LeftOut
from comosearch.images.placeholders import is_placeholder
from comosearch.images.previews import preview_maker
from comosearch.images.suffixes import (
    DATABASE_SUFFIXES,
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    suffixes_without_a_decoder,
)

_TRASH = frozenset(
    {"$recycle.bin", "recycler", "#recycle", "@recycle", "#snapshot", "lost+found"}
    | {"system volume information", "__macosx"}
)
_LONGEST_SUFFIX = 12


class Sieve:
    """Names are given in lower case. `known` files need not be opened to tell that they count."""

    def __init__(self, known: Container[str] = (), roots: Iterable[str] = ()) -> None:
        self.left_out = LeftOut()
        self.evicted: set[str] = set()
        """Known files that are now only in the cloud."""
        self._known, self._undecodable = known, suffixes_without_a_decoder()
        self._counted = set(filter(os.path.isdir, roots))  # Each has a walk of its own.

    def admits_file(self, name: str, path: str, status: os.stat_result) -> bool:
        if is_placeholder(status):
            self.note_placeholder(name, path)
        elif path not in self._known and name.endswith(self._undecodable):
            self._count(path, self.left_out.needs_formats_extra, _suffix(name))
        elif path in self._known or name.endswith(IMAGE_SUFFIXES) or _holds_a_picture(name, path):
            return True
        else:
            self._note_other(name, path)
        return False

    def admits_folder(self, spelling: str, path: str) -> bool:
        """`spelling` differs from `path` if it is a link's."""
        if maker := preview_maker(spelling) or (path != spelling and preview_maker(path)):
            self._count(path, self.left_out.preview_folders, maker)
        return not maker

    def note_hidden(self, path: str) -> None:
        name = os.path.basename(path).lower()
        if os.path.isdir(path):
            self._count(path, self.left_out.hidden_folders, os.path.basename(path))
        elif name.endswith(IMAGE_SUFFIXES) and not name.startswith("._"):  # macOS's own notes.
            self._count(path, self.left_out.hidden_pictures, _suffix(name))

    def note_placeholder(self, name: str, path: str) -> None:
        if path in self._known:
            self.evicted.add(path)
        elif name.endswith(IMAGE_SUFFIXES):
            self._count(path, self.left_out.in_the_cloud, _suffix(name))
        else:
            self._note_other(name, path)

    def _note_other(self, name: str, path: str) -> None:
        is_video = name.endswith(VIDEO_SUFFIXES)
        counts = self.left_out.videos if is_video else self.left_out.other_files
        self._count(path, counts, _suffix(name))

    def _count(self, path: str, counts: dict[str, int], key: str) -> None:
        if path not in self._counted:  # Nested roots and links lead to it again.
            self._counted.add(path)
            counts[key] = counts.get(key, 0) + 1


def is_hidden(name: str) -> bool:
    """Whether a name, in lower case, is that of something hidden or of a trash folder."""
    return name.startswith(".") or name in _TRASH


def is_clutter(folder: PathLike) -> bool:
    """Whether a walk passes over this folder, as hidden, as trash or as previews."""
    return is_hidden(os.path.basename(folder).lower()) or bool(preview_maker(canonical(folder)))


def _holds_a_picture(name: str, path: str) -> bool:
    from comosearch.images.formats import looks_like_image

    return not name.endswith(DATABASE_SUFFIXES) and looks_like_image(path)


def _suffix(name: str) -> str:
    suffix = os.path.splitext(name)[1][1:]
    return suffix if suffix.isalnum() and len(suffix) <= _LONGEST_SUFFIX else ""
