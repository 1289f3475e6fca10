"""Indexing in the background, which makes way for any other writer and goes on afterwards."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from comosearch.common.errors import BusyError, ComoError, StoreError
from comosearch.common.paths import canonical, is_within, is_within_any
from comosearch.common.text import printable
from comosearch.index import Index, IndexReport
from comosearch.web.watching import watch_folders

_SECONDS_BEFORE_RETRYING = 15
_SECONDS_FOR_THE_OTHER_WRITER = 2
_SECONDS_BEFORE_NEWS = 60
"""An upgrade can take hours, so after this long it lets new files go first."""
_REST_PER_SECOND_OF_WALKING = 4
"""So that a folder which never stops changing takes a fifth of a core at most."""


class Job(NamedTuple):
    """Index a folder, or move to a preset, or with neither refresh every folder."""

    folder: str | None = None
    preset: str | None = None


_REFRESH = Job()


class _Interrupted(Exception):
    """Raised from a job's progress. All that the job has done is saved."""


class Upkeep:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._jobs: list[Job] = []  # The next one first.
        self._running: Job | None = None
        self._is_abandoned = False
        self._not_before = 0.0
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self.is_watching = False
        self.activity: dict[str, object] | None = None
        self.trouble: str | None = None
        """Why the last job failed."""
        self.report = IndexReport()
        """Of the last refresh, with every file that was found incomplete since the start."""

    def start(self, *, watch: bool) -> None:
        self.is_watching = watch
        self._spawn(self._work)
        if watch:
            self._spawn(lambda: watch_folders(self._index, self.notice_change, self._stopping))

    def stop(self) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify()
        for thread in self._threads:
            thread.join(1)

    def add(self, folder: str) -> None:
        self._ask(Job(folder=folder))

    def upgrade(self, preset: str) -> None:
        self._ask(Job(preset=preset))

    def refresh(self) -> None:
        self._ask(_REFRESH)

    def notice_change(self) -> None:
        """Refresh when there is time, if the folders are watched."""
        with self._changed:
            if self.is_watching and _REFRESH not in self._jobs:
                self._jobs.insert(sum(job.folder is not None for job in self._jobs), _REFRESH)
                self._changed.notify()

    def postpone(self, seconds: float) -> None:
        """Start no job for this long, unless the user asks for one."""
        with self._changed:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def remove(self, path: str) -> int:
        """Drop a folder from the index, even one that is being indexed."""
        path = canonical(path)

        def is_in_it(job: Job | None) -> bool:
            return bool(job and job.folder and is_within(job.folder, path))

        with self._changed:
            self._jobs = [job for job in self._jobs if not is_in_it(job)]
            self._is_abandoned |= is_in_it(self._running)
            self._changed.wait_for(lambda: not is_in_it(self._running))
        count = self._index.remove(path)
        self.refresh()  # For a report without it.
        return count

    def waiting_folders(self) -> list[str]:
        """Those that were added, and that the index may not know of yet."""
        with self._changed:
            return [job.folder for job in (self._running, *self._jobs) if job and job.folder]

    def _spawn(self, work: Callable[[], None]) -> None:
        self._threads.append(thread := threading.Thread(target=work, daemon=True))
        thread.start()

    def _ask(self, job: Job) -> None:
        with self._changed:
            self._jobs = [job, *(other for other in self._jobs if other != job)]
            self._not_before, self.trouble = 0, None
            self.activity = self.activity or {"task": "Looking for pictures", "done": 0, "total": 0}
            self._changed.notify_all()

    def _work(self) -> None:
        while job := self._next_job():
            again, rest = False, 0.0
            try:
                rest = self._run(job)
            except _Interrupted:
                again, rest = True, _SECONDS_FOR_THE_OTHER_WRITER * self._index.has_waiting_writer()
            except BusyError:
                again, rest, self.activity = True, _SECONDS_BEFORE_RETRYING, None
            except (ComoError, OSError) as error:
                self.trouble = printable(error)
                again, rest = isinstance(error, StoreError), _SECONDS_BEFORE_RETRYING
            except Exception:
                logging.getLogger("uvicorn.error").exception("Indexing failed.")
                self.trouble = "Indexing failed. The terminal that runs the server has the details."
            with self._changed:
                if again and not self._is_abandoned and job not in self._jobs:
                    self._jobs.append(job)
                if not again or self.trouble or not self._jobs:
                    self.activity = None
                self._running = None
                self.postpone(0 if self.waiting_folders() and not again else rest)
                self._changed.notify_all()

    def _next_job(self) -> Job | None:
        with self._changed:
            while not self._stopping.is_set():
                pause = self._not_before - time.monotonic()
                if self._jobs and pause <= 0:
                    self._running, self._is_abandoned = self._jobs.pop(0), False
                    return self._running
                self._changed.wait(pause if self._jobs else None)
        return None

    def _run(self, job: Job) -> float:
        """Returns how many seconds to rest."""
        started, walked = time.monotonic(), None

        def note(task: str, done: int, total: int) -> None:
            nonlocal walked
            walked = walked or time.monotonic()
            if total:
                self.activity, self.trouble = {"task": task, "done": done, "total": total}, None
            is_overdue = time.monotonic() - walked > _SECONDS_BEFORE_NEWS
            if (
                self._stopping.is_set()
                or self._is_abandoned
                or self._index.has_waiting_writer()
                or (is_overdue and task in ("Upgrading", "Embedding") and self._jobs)
            ):
                raise _Interrupted

        if job.preset:
            self._index.upgrade(preset=job.preset, progress=note)
            return 0
        report = self._index.add(job.folder or (), progress=note)
        followed = self._index.followed_folders()
        earlier = [p for p in self.report.incomplete if is_within_any(p.path, followed)]
        self.report = self.report if job.folder else report
        self.report.incomplete = list(dict.fromkeys([*earlier, *report.incomplete]))
        self.trouble = None
        return _REST_PER_SECOND_OF_WALKING * ((walked or time.monotonic()) - started)
