"""Which picture of a set a name in someone's file stands for."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike
from comosearch.common.paths import canonical
from comosearch.common.text import folded


def relative_name(path: str, folder: str) -> str:
    """A path from a set's folder, or whole if a link led to another drive."""
    is_near = Path(path).drive.lower() == Path(folder).drive.lower()
    return os.path.relpath(path, folder) if is_near else path


class Names:
    """A name is a picture's path, or as much of its end as no other picture shares.

    The suffix may be left off, and letter case, kind of slash and percent-encoding are free.
    """

    def __init__(self, folder: str, images: list[str]) -> None:
        self.folder, self.images, self._paths = folder, images, set(images)
        self.unknown: dict[str, None] = {}
        """The names that `find` was given in vain, in order."""
        self._found: dict[tuple[str, bool], list[str]] = {}
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._ends: dict[str, list[str]] = defaultdict(list)
        for path in images:
            name = _plain(relative_name(path, folder))
            for spelling in {name, posixpath.splitext(name)[0]}:
                self._whole[spelling].append(path)
                for end in _ends(spelling):
                    self._ends[end].append(path)

    def find(self, name: str, *, encoded: bool = False) -> str | None:
        """The picture's path, if it is there. `encoded` names are tried decoded first."""
        found = self.candidates(name, encoded=encoded)
        if len(found) > 1:
            first, second = (relative_name(path, self.folder) for path in found[:2])
            raise InputError(
                f"{name!r} could be {first} or {second}. Give its whole path from {self.folder}."
            )
        if not found:
            self.unknown[name] = None
        return found[0] if found else None

    def require(self, name: PathLike) -> str:
        """`find`, for a picture that must be there."""
        if (path := self.find(os.fspath(name))) is None:
            raise InputError(f"No picture in {self.folder} is called {os.fspath(name)!r}.")
        return path

    def candidates(self, name: str, *, encoded: bool = False) -> list[str]:
        """Every picture that the name fits best."""
        if (name, encoded) not in self._found:
            spellings = [name, unquote(name, errors="surrogateescape")][:: -1 if encoded else 1]
            self._found[name, encoded] = next(filter(None, map(self._fitting, spellings)), [])
        return self._found[name, encoded]

    def _fitting(self, name: str) -> list[str]:
        if (path := os.path.join(self.folder, name)) in self._paths:
            return [path]
        if os.path.isfile(path) and (target := canonical(path)) in self._paths:
            return [target]
        plain = _plain(name)
        # A path from another machine, or from the folder above, has the set's folder in it.
        _, _, below = f"/{plain}".rpartition(f"/{_plain(os.path.basename(self.folder))}/")
        return self._whole.get(plain) or self._ends.get(plain) or self._whole.get(below, [])


def _plain(name: str) -> str:
    return posixpath.normpath(folded(name).replace("\\", "/"))


def _ends(name: str) -> Iterator[str]:
    while name := name.partition("/")[2]:
        yield name
