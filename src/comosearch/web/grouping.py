"""Finding duplicates in the background, and keeping what was found true in the meantime."""

import os
import threading
import time
from collections.abc import Hashable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from comosearch.common.paths import is_within_any
from comosearch.index import Entry, Group, Index
from comosearch.web.disk import has_files

_KEPT_RUNS = 8
SECONDS_OF_CALM = 20
"""A new run may put the groups in another order, so none starts this soon after a review step."""


class Asked(NamedTuple):
    """The arguments of `Index.duplicates`."""

    similar: bool
    prefer: tuple[str, ...]
    within: str | None
    since: str | None
    until: str | None


@dataclass
class Grouping:
    setting: Hashable
    """The index's generation and its folders in reach, within which revisions can be compared."""
    revision: int
    groups: list[Group]
    is_outdated: bool = False
    """A file has changed on the disk, or a review step has changed the groups."""


def key_of(group: Group) -> str:
    """Names a group for as long as it has the same files and verdicts."""
    return xxh3_64_hexdigest(ascii([(f.id, f.digest, f.path, f.relation) for f in group]).encode())


class Groupings:
    """The latest run of `Index.duplicates`, for each set of arguments. Requests share a run."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._latest: dict[Asked, Grouping] = {}
        self._running: dict[Asked, Future[None]] = {}
        self._last_step = -float(SECONDS_OF_CALM)
        self.progress: dict[Asked, dict[str, object]] = {}
        self.lock = threading.RLock()
        """Held while a grouping is read or changed."""

    def since(self, revision: int, asked: Asked, *, patched: bool) -> Grouping | Future[None]:
        """Groups that are at least as new as `revision`, or else the run to wait for.

        With `patched`, older groups will do while a new run brings them up to date.
        """
        setting = self._setting()
        with self.lock:
            found = self.latest(asked, setting)
            if found and found.revision >= revision and not found.is_outdated:
                return found
            if not (found and patched):
                return self._run(asked)
            if time.monotonic() > self._last_step + SECONDS_OF_CALM:
                self._run(asked)
            return found

    def is_running(self, asked: Asked) -> bool:
        return asked in self._running

    def latest(self, asked: Asked, setting: Hashable = None) -> Grouping | None:
        found = self._latest.get(asked)
        return found if found and found.setting == (setting or self._setting()) else None

    def checked(self, found: Grouping, end: int) -> list[Group]:
        """All the groups, with no file in the first `end` that is not what it was judged to be."""
        with self.lock:
            kept: list[Group] = []
            rest, in_reach = iter(found.groups), self._in_reach()
            while len(kept) < end and (group := next(rest, None)):
                kept += self._still_true(group, found, in_reach)
            found.groups = [*kept, *rest]
            return found.groups

    def note_step(self, asked: Asked | None) -> None:
        """A review step has patched one set of groups, and made all others wrong."""
        with self.lock:
            self._last_step = time.monotonic()
            self._latest = {each: found for each, found in self._latest.items() if each == asked}
            for found in self._latest.values():
                found.is_outdated = True

    def _still_true(self, group: Group, found: Grouping, in_reach: set[str]) -> Iterator[Group]:
        kept = Group()
        for file in group:
            if file.relation == "unchecked":
                is_deleted = is_within_any(file.path, in_reach) and not os.path.lexists(file.path)
                is_true = self._is_indexed(file) and not is_deleted
            else:
                is_true = self._is_indexed(file) and self._index.is_current(file)
                found.is_outdated |= not is_true
            if is_true:
                kept.append(file)
            elif file.relation == "keeper":
                return
        if len(kept) > 1:
            yield kept

    def _is_indexed(self, file: Entry) -> bool:
        now = self._index.entry(file.id)
        return now is not None and (now.path, now.digest) == (file.path, file.digest)

    def _in_reach(self) -> set[str]:
        return set(filter(has_files, self._index.followed_folders()))

    def _setting(self) -> Hashable:
        return self._index.generation(), frozenset(self._in_reach())

    def _run(self, asked: Asked) -> Future[None]:
        if asked in self._running:
            return self._running[asked]
        result = self._running[asked] = Future()
        result.set_running_or_notify_cancel()  # It goes on for others if a request stops waiting.

        def note(task: str, done: int, total: int) -> None:
            self.progress[asked] = {"task": task, "done": done, "total": total}

        def find() -> None:
            try:
                started = time.monotonic()
                setting, revision = self._setting(), self._index.revision()
                groups = self._index.duplicates(progress=note, **asked._asdict())
                with self.lock:
                    del self._running[asked]
                    if started > self._last_step:
                        others = [item for item in self._latest.items() if item[0] != asked]
                        self._latest = dict(others[1 - _KEPT_RUNS :])
                        self._latest[asked] = Grouping(setting, revision, groups)
                result.set_result(None)
            except Exception as error:
                with self.lock:
                    self._running.pop(asked, None)
                    self._latest.pop(asked, None)  # So that the next request hears of it.
                result.set_exception(error)

        note("Starting", 0, 0)
        # Not an executor's thread, which a server that is told to stop would wait for.
        threading.Thread(target=find, daemon=True).start()
        return result
