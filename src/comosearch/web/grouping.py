"""Finding duplicates in the background, once for each state of the index."""

import asyncio
import threading
from concurrent.futures import Future
from typing import NamedTuple

from comosearch.index import Group, Index

_KEPT_RUNS = 8


class Asked(NamedTuple):
    """The arguments of `Index.duplicates`."""

    similar: bool
    within: str | None
    since: str | None
    until: str | None


class Grouping(NamedTuple):
    revision: int
    groups: list[Group]


class Groupings:
    """The latest run of `Index.duplicates`, for each set of arguments. Requests share a run."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._runs: dict[Asked, asyncio.Future[Grouping]] = {}
        self.progress: dict[Asked, dict[str, object]] = {}

    async def since(self, revision: int, asked: Asked) -> Grouping:
        """Groups that are at least as new as `revision`."""
        for old in [key for key, run in self._runs.items() if run.done()][:-_KEPT_RUNS]:
            del self._runs[old], self.progress[old]
        while True:
            run = self._runs.get(asked)
            if not run or (run.done() and (run.exception() or run.result().revision < revision)):
                run = self._runs[asked] = asyncio.wrap_future(self._start(asked))
            # The run goes on for the others if this request stops waiting.
            if (found := await asyncio.shield(run)).revision >= revision:
                return found

    def _start(self, asked: Asked) -> Future[Grouping]:
        result: Future[Grouping] = Future()

        def note(task: str, done: int, total: int) -> None:
            self.progress[asked] = {"task": task, "done": done, "total": total}

        def find() -> None:
            try:
                revision = self._index.revision()
                groups = self._index.duplicates(progress=note, **asked._asdict())
                result.set_result(Grouping(revision, groups))
            except Exception as error:
                result.set_exception(error)

        note("Starting", 0, 0)
        # Not an executor's thread, which a server that is told to stop would wait for.
        threading.Thread(target=find, daemon=True).start()
        return result
