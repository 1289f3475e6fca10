"""One spelling for each path, and how paths lie to each other."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache

from comosearch.common.files import PathLike
from comosearch.common.text import folded


def canonical(path: PathLike) -> str:
    """A path as the disk spells it: absolute, with `~`, `..`, links and letter case resolved."""
    resolved, *below = reversed(list(lineage(os.path.realpath(os.path.expanduser(path)))))
    for step in below:
        resolved = os.path.join(resolved, _listed_name(resolved, os.path.basename(step)))
    return resolved


def _listed_name(folder: str, name: str) -> str:
    """A disk that ignores case, or how accents are composed, answers to names that it lacks."""
    if not name.isascii() or os.path.exists(os.path.join(folder, name.swapcase())):
        with suppress(OSError):
            alike = _listing(folder, os.stat(folder).st_mtime_ns).get(folded(name), [name])
            if name not in alike and os.path.exists(os.path.join(folder, name)):
                return alike[0]
    return name


@lru_cache(maxsize=64)
def _listing(folder: str, modified: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(folded(name), []).append(name)
    return names


def is_within(path: str, folder: str) -> bool:
    """Whether one canonical path is, or lies under, another."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_within_any(path: str, folders: Container[str]) -> bool:
    return any(folder in folders for folder in lineage(path))


def lineage(path: str) -> Iterator[str]:
    """A path, then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def rebased(path: str, old: str, new: str) -> str:
    """Where `path` is once the folder `old` has become `new`."""
    if not is_within(path, old):
        return path
    below = path[len(old) :].lstrip(os.sep)
    return os.path.join(new, below) if below else new
