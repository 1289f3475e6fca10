"""What the routes share: the index, and the threads that work on it."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, TypeVar

from fastapi import HTTPException, Request
from xxhash import xxh3_64_hexdigest

from comosearch.common.work import core_count
from comosearch.index import Entry, Index
from comosearch.web import originals
from comosearch.web.grouping import Groupings
from comosearch.web.reviewing import Review
from comosearch.web.upkeep import Upkeep

Result = TypeVar("Result")


class Workers(ThreadPoolExecutor):
    """A thread for each core, so that memory does not grow with the number of clients."""

    def __init__(self) -> None:
        super().__init__(core_count())

    async def run(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self, work)


class Library:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.upkeep = Upkeep(index)
        self._run = secrets.token_hex(8)
        self.groupings = Groupings(index)
        self.review = Review(index, self.groupings)
        # Apart, so that a search never queues behind a screenful of thumbnails.
        self.searchers, self.thumbnailers = Workers(), Workers()

    @staticmethod
    def of(request: Request) -> "Library":
        return request.app.state.library

    def entry(self, id: int) -> Entry:
        if (entry := self.index.entry(id)) is None:
            raise HTTPException(404, f"The index has no image {id}. It may have been removed.")
        return entry

    def require_content(self, entry: Entry, digest: str | None) -> None:
        """Keeps one picture's pixels from being shown with another's name, matches or verdict."""
        if digest is None or (digest == entry.digest and self.index.is_current(entry)):
            return
        self.upkeep.notice_change()
        with originals.opened(entry.path):  # A file that has gone is not said to have changed.
            raise HTTPException(409, f"{entry.path} has changed since it was indexed.")

    @contextmanager
    def opened(self, entry: Entry, digest: str | None) -> Iterator[IO[bytes]]:
        with originals.opened(entry.path) as file:
            self.require_content(entry, digest)
            yield file

    def version(self, *more: object) -> str:
        """A text that changes whenever some answer may."""
        report = self.upkeep.report
        problems = report.skipped, report.incomplete, report.left_out
        state = self._run, self.index.generation(), self.index.revision(), problems, more
        return xxh3_64_hexdigest(ascii(state).encode())
