"""Finding duplicates in the background, once for each state of the index."""

import asyncio
import threading
from concurrent.futures import Future
from typing import NamedTuple

from comosearch.index import Entry, Index


class Grouping(NamedTuple):
    revision: int
    groups: list[list[Entry]]


class Groupings:
    """The latest run of `Index.duplicates`, with and without `similar`. Requests share a run."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._runs: dict[bool, asyncio.Future[Grouping]] = {}
        self.progress: dict[bool, dict[str, object]] = {}

    async def since(self, revision: int, *, similar: bool) -> Grouping:
        """Groups that are at least as new as `revision`."""
        while True:
            run = self._runs.get(similar)
            if not run or (run.done() and (run.exception() or run.result().revision < revision)):
                run = self._runs[similar] = asyncio.wrap_future(self._start(similar))
            # The run goes on for the others if this request stops waiting.
            if (found := await asyncio.shield(run)).revision >= revision:
                return found

    def _start(self, similar: bool) -> Future[Grouping]:
        result: Future[Grouping] = Future()

        def note(task: str, done: int, total: int) -> None:
            self.progress[similar] = {"task": task, "done": done, "total": total}

        def find() -> None:
            try:
                revision = self._index.revision()
                groups = self._index.duplicates(similar=similar, progress=note)
                result.set_result(Grouping(revision, groups))
            except Exception as error:
                result.set_exception(error)

        note("Starting", 0, 0)
        # Not an executor's thread, which a server that is told to stop would wait for.
        threading.Thread(target=find, daemon=True).start()
        return result
