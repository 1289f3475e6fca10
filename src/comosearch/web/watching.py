"""Noticing that an index's folders have changed."""

import os
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from pathlib import PurePath

import watchfiles

from comosearch.common.errors import ComoError
from comosearch.common.paths import is_within
from comosearch.images.suffixes import IMAGE_SUFFIXES
from comosearch.index import Index

_SECONDS_BETWEEN_CHECKS = 1
_SECONDS_BETWEEN_WALKS = 900
"""Network drives give no notice of what other machines change."""
_SECONDS_BETWEEN_WALKS_UNWATCHED = 60


def watch_folders(index: Index, on_change: Callable[[], None], stopping: threading.Event) -> None:
    """Call `on_change` at the start, and whenever the index may have fallen behind."""
    while not stopping.is_set():
        if not (folders := _in_reach(index)):
            _wait(index, folders, on_change, stopping, _SECONDS_BETWEEN_WALKS)
            continue
        try:
            _watch(index, folders, on_change, stopping)
        except (OSError, RuntimeError, UnicodeError):  # Such as Linux's limit on watches.
            _wait(index, folders, on_change, stopping, _SECONDS_BETWEEN_WALKS_UNWATCHED)


def _in_reach(index: Index) -> dict[str, Hashable]:
    """Each folder with what it is just now, which changes when a drive is mounted on it."""
    found: dict[str, Hashable] = {}
    with suppress(ComoError):
        for folder in index.followed_folders():
            with suppress(OSError):
                found[folder] = (status := os.stat(folder)).st_dev, status.st_ino
    return found


def _watch(
    index: Index,
    folders: dict[str, Hashable],
    on_change: Callable[[], None],
    stopping: threading.Event,
) -> None:
    """Until `folders` are not those in reach any more."""

    def matters(change: watchfiles.Change, path: str) -> bool:
        root = next((folder for folder in folders if is_within(path, folder)), "")
        is_hidden = any(name.startswith(".") for name in PurePath(path[len(root) :]).parts)
        if is_hidden or is_within(path, str(index.folder)):
            return False
        return path.lower().endswith(IMAGE_SUFFIXES) or change != watchfiles.Change.modified

    batches = watchfiles.watch(
        *folders,
        watch_filter=None,  # So that a stream of other changes still lets the loop go round.
        step=300,
        stop_event=stopping,
        rust_timeout=1000 * _SECONDS_BETWEEN_CHECKS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    due = 0.0
    with closing(batches):
        for changes in batches:
            if time.monotonic() > due or any(matters(*change) for change in changes):
                on_change()
                due = time.monotonic() + _SECONDS_BETWEEN_WALKS
            if _in_reach(index) != folders:
                return


def _wait(
    index: Index,
    folders: dict[str, Hashable],
    on_change: Callable[[], None],
    stopping: threading.Event,
    seconds: float,
) -> None:
    on_change()
    due = time.monotonic() + seconds
    while time.monotonic() < due and _in_reach(index) == folders:
        if stopping.wait(_SECONDS_BETWEEN_CHECKS):
            return
