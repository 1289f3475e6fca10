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
from comosearch.images.placeholders import is_placeholder, stood_for
from comosearch.images.sifting import Sieve, is_hidden
from comosearch.images.suffixes import IMAGE_SUFFIXES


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
    sieve: Sieve = field(default_factory=Sieve)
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
            if is_placeholder(status):
                self.sieve.note_placeholder(root.lower(), root)
            else:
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
            if original := stood_for(entry.name):
                name, path = original.lower(), os.path.join(folder.path, original)
            if any(rule.excludes(name, path) for rule in folder.rules):
                continue
            if is_hidden(name):
                self.sieve.note_hidden(path)
                continue
            if original:
                if not self._is_unwanted(path):
                    self.sieve.note_placeholder(name, path)
                continue
            try:
                if entry.is_symlink() or entry.is_dir():  # A junction passes for a plain folder.
                    path = path if os.path.realpath(path) == path else canonical(path)
                status = os.stat(path)  # On Windows, the entry's own lacks a device and an inode.
                if self.leave_out and identity(path, status) in self._left_out:
                    continue
            except OSError as error:
                if name.endswith(IMAGE_SUFFIXES) or isinstance(error, PermissionError):
                    self.unreadable[path] = str(error.strerror)
                continue
            if path != entry.path and self._is_unwanted(path):
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder:
                # A link to a folder above the root is a loop, not an invitation to index the disk.
                wanted = not is_within(root, path) and self.sieve.admits_folder(entry.path, path)
            else:
                wanted = stat.S_ISREG(status.st_mode) and self.sieve.admits_file(name, path, status)
            is_held = wanted or path in self.sieve.evicted
            if is_held and path != entry.path and not is_within(path, root):
                self.links.add(Link(entry.path, path, is_folder))
            if wanted:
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


def find_images(paths: PathLike | Iterable[PathLike], exclude: Collection[str] = ()) -> list[str]:
    """The picture files at or under `paths`: canonical, sorted, and each once."""
    found: set[str] = set()
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not os.path.exists(root := canonical(path)):
            raise InputError(f"{os.fspath(path)}: no such file or folder.")
        found.update(file for file, _ in Walk({root: exclude}).files(root))
    return sorted(found)
