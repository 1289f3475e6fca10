"""Finding the picture files under a folder."""

import os
import stat
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike

# A file with one of these suffixes is reported if it cannot be read. Others are tried quietly.
_IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".webp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".bmp", ".pnm", ".ppm", ".pgm", ".pbm"),
)
# Camera RAW files pass for TIFF, but all that can be decoded of them is a tiny preview.
_RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos"),
    *(".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"),
)
CLUTTER_FOLDERS = frozenset(
    {"$recycle.bin", "recycler", "#recycle", "@recycle", "#snapshot", "lost+found"}
    | {"system volume information", "__macosx", "@eadir", "@__thumb", "thumbnails"}
)


def canonical(path: PathLike) -> str:
    """The one spelling of a path: absolute, with `~`, `..` and symbolic links resolved."""
    return os.path.realpath(os.path.expanduser(path))


def is_within(path: str, folder: str) -> bool:
    """Whether one canonical path is, or lies under, another."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def lineage(path: str) -> Iterator[str]:
    """A path, then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


@dataclass
class Walk:
    """One pass over a folder. Beside the files, it notes where the pass had gaps or left home."""

    root: str
    exclude: Collection[str] = ()
    """Shell patterns for a name or a path under the root, in any letter case."""
    leave_out: Container[str] = ()
    """Canonical paths."""
    known: Container[str] = ()
    """Canonical paths of files that need not be opened to tell that they are pictures."""
    unreadable: dict[str, str] = field(default_factory=dict)
    outposts: dict[str, bool] = field(default_factory=dict)
    """Mount points and the targets of links that leave the root, and whether each is a folder."""

    def __iter__(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yield the canonical path and the status of each picture file."""
        try:
            status = os.stat(self.root)
        except OSError as error:
            self.unreadable[self.root] = str(error.strerror)
            return
        if not stat.S_ISDIR(status.st_mode):
            yield self.root, status
            return
        visited = {self.root}
        folders = [(self.root, "", status.st_dev)]
        while folders:
            folder, relative, device = folders.pop()
            for name, path, status in self._entries(folder, relative):
                if stat.S_ISREG(status.st_mode):
                    yield path, status
                elif path not in visited:
                    visited.add(path)
                    folders.append((path, f"{relative}{name}/", status.st_dev))
                    if status.st_dev != device:
                        self.outposts[path] = True

    def _entries(self, folder: str, relative: str) -> Iterator[tuple[str, str, os.stat_result]]:
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            self.unreadable[folder] = str(error.strerror)
            return
        for entry in entries:
            name, path = entry.name.lower(), entry.path
            if name.startswith(".") or (self.exclude and self._excluded(name, relative, path)):
                continue
            try:
                if entry.is_symlink():
                    path = os.path.realpath(path)
                status = entry.stat()
            except OSError as error:
                if name.endswith(_IMAGE_SUFFIXES) or isinstance(error, PermissionError):
                    self.unreadable[path] = str(error.strerror)
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder:
                # A link to a folder above the root is a loop, not an invitation to index the disk.
                wanted = name not in CLUTTER_FOLDERS and not is_within(self.root, path)
            else:
                wanted = stat.S_ISREG(status.st_mode) and self._is_image(name, path)
            if wanted and path not in self.leave_out:
                if path != entry.path and not is_within(path, self.root):
                    self.outposts[path] = is_folder
                yield name, path, status

    def _excluded(self, name: str, relative: str, path: str) -> bool:
        spellings = (name, relative + name, path.lower())
        patterns = (pattern.lower().removeprefix("./").rstrip("/") for pattern in self.exclude)
        # Equality too, because the brackets of "[2024] Trip" mean something else in a pattern.
        return any(
            spelling == pattern or fnmatchcase(spelling, pattern)
            for pattern in patterns
            for spelling in spellings
        )

    def _is_image(self, name: str, path: str) -> bool:
        if name.endswith(_IMAGE_SUFFIXES) or path in self.known:
            return True
        from comosearch.images.formats import looks_like_image

        # Closing a database's file would release the locks that this process holds on it.
        unopened = (*_RAW_SUFFIXES, ".sqlite", ".sqlite-shm", ".sqlite-wal")
        return not name.endswith(unopened) and looks_like_image(path)


def find_images(paths: PathLike | Iterable[PathLike], exclude: Collection[str] = ()) -> list[str]:
    """The picture files at or under `paths`: canonical, sorted, and each once."""
    found: set[str] = set()
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not os.path.exists(root := canonical(path)):
            raise InputError(f"{os.fspath(path)}: no such file or folder.")
        found.update(file for file, _ in Walk(root, exclude))
    return sorted(found)
