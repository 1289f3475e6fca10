"""Finding the picture files under a folder."""

import os
import re
import stat
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike
from comosearch.common.paths import canonical, is_within, is_within_any
from comosearch.common.stamps import identities, identity
from comosearch.images.exclusions import Exclusions, Rule, is_excluded, rules_in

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


class Link(NamedTuple):
    """A way out of a folder's own drive: a link, or a mount point, which is its own target."""

    source: str
    target: str
    is_folder: bool


class _Folder(NamedTuple):
    path: str
    device: int
    rules: set[Rule]


@dataclass
class Walk:
    """Passes over folders. Beside the files, it notes where they had gaps or led elsewhere."""

    exclusions: Exclusions = field(default_factory=dict)
    leave_out: Collection[str] = ()
    """Canonical paths."""
    known: Container[str] = ()
    """Canonical paths of files that need not be opened to tell that they are pictures."""
    unreadable: dict[str, str] = field(default_factory=dict)
    links: set[Link] = field(default_factory=set)

    def files(self, root: str) -> Iterator[tuple[str, os.stat_result]]:
        """Yield the canonical path and the status of each picture file at or under `root`."""
        try:
            status = os.stat(root)
        except OSError as error:
            self.unreadable[root] = str(error.strerror)
            return
        if not stat.S_ISDIR(status.st_mode):
            yield root, status
            return
        visited = set()
        folders = deque([_Folder(root, status.st_dev, rules_in(root, self.exclusions))])
        while folders:
            if (folder := folders.pop()).path in visited:
                continue
            visited.add(folder.path)
            for entry, path, status in self._entries(root, folder):
                if stat.S_ISREG(status.st_mode):
                    yield path, status
                    continue
                rules = {rule.inside(entry.name) for rule in folder.rules}
                inner = _Folder(path, status.st_dev, rules | rules_in(path, self.exclusions))
                # Links come last, so that a folder is walked under its own name if it can be.
                (folders.append if path == entry.path else folders.appendleft)(inner)
                if status.st_dev != folder.device or path in self._mount_points:
                    self.links.add(Link(entry.path, path, True))

    def _entries(
        self, root: str, folder: _Folder
    ) -> Iterator[tuple[os.DirEntry[str], str, os.stat_result]]:
        try:
            with os.scandir(folder.path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            self.unreadable[folder.path] = str(error.strerror)
            return
        for entry in entries:
            name, path = entry.name.lower(), entry.path
            if name.startswith(".") or any(rule.excludes(name, path) for rule in folder.rules):
                continue
            try:
                if entry.is_symlink() or entry.is_dir():  # A junction passes for a plain folder.
                    path = path if os.path.realpath(path) == path else canonical(path)
                status = os.stat(path)  # On Windows, the entry's own lacks a device and an inode.
                is_left_out = bool(self.leave_out) and identity(path, status) in self._left_out
            except OSError as error:
                if name.endswith(_IMAGE_SUFFIXES) or isinstance(error, PermissionError):
                    self.unreadable[path] = str(error.strerror)
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder:
                # A link to a folder above the root is a loop, not an invitation to index the disk.
                wanted = name not in CLUTTER_FOLDERS and not is_within(root, path)
            else:
                wanted = stat.S_ISREG(status.st_mode) and self._is_image(name, path)
            if wanted and path != entry.path:
                if not is_within(path, root):
                    self.links.add(Link(entry.path, path, is_folder))
                wanted = not self._is_unwanted(path)
            if wanted and not is_left_out:
                yield entry, path, status

    def _is_unwanted(self, target: str) -> bool:
        """A link does not bring back what was left out under its real name."""
        return is_within_any(target, self.leave_out) or is_excluded(target, self.exclusions)

    @cached_property
    def _left_out(self) -> Container[object]:
        return identities(self.leave_out)

    @cached_property
    def _mount_points(self) -> set[str]:
        """Linux's, since a bind mount has the device of the folder around it."""
        table = Path("/proc/self/mounts")
        lines = table.read_bytes().splitlines() if table.exists() else []
        return {
            os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), point))
            for point in (line.split()[1] for line in lines)
        }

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
        found.update(file for file, _ in Walk({root: exclude}).files(root))
    return sorted(found)
