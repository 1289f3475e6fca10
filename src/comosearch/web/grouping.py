"""Finding duplicates in the background, once for each state of the index."""

import asyncio
from functools import partial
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
        self._closed = False
        self.progress: dict[bool, dict[str, object]] = {}

    async def since(self, revision: int, *, similar: bool) -> Grouping:
        """Groups that are at least as new as `revision`."""
        while True:
            run = self._runs.get(similar)
            if run is None or (
                run.done() and (run.exception() or run.result().revision < revision)
            ):
                self._note(similar, "Starting", 0, 0)
                run = asyncio.get_running_loop().run_in_executor(None, self._find, similar)
                self._runs[similar] = run
            # The run goes on for the others if this request stops waiting.
            if (found := await asyncio.shield(run)).revision >= revision:
                return found

    def close(self) -> None:
        """End any run at its next step."""
        self._closed = True

    def _find(self, similar: bool) -> Grouping:
        revision, progress = self._index.revision(), partial(self._note, similar)
        return Grouping(revision, self._index.duplicates(similar=similar, progress=progress))

    def _note(self, similar: bool, task: str, done: int, total: int) -> None:
        if self._closed:
            raise asyncio.CancelledError
        self.progress[similar] = {"task": task, "done": done, "total": total}
