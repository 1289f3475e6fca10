"""What the routes share: the index, and the threads that work on it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException, Request

from comosearch.common.work import core_count
from comosearch.index import Entry, Index
from comosearch.web.grouping import Groupings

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
        self.groupings = Groupings(index)
        # Apart, so that a search never queues behind a screenful of thumbnails.
        self.searchers, self.thumbnailers = Workers(), Workers()

    @staticmethod
    def of(request: Request) -> "Library":
        return request.app.state.library

    def entry(self, id: int) -> Entry:
        if (entry := self.index.entry(id)) is None:
            raise HTTPException(404, f"The index has no image {id}. It may have been removed.")
        return entry
