"""Saving long work as it goes."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from comosearch.common.work import Progress
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store

Item = TypeVar("Item")

_SECONDS_BETWEEN_COMMITS = 0.25


def store_as_they_come(
    store: Store,
    items: Iterable[Item],
    put: Callable[[Database, Item], None],
    task: str,
    total: int,
    progress: Progress,
) -> None:
    """`put` each item, in frequent commits. Progress counts only what has been saved."""
    batch: list[Item] = []
    progress(task, 0, total)
    started = time.monotonic()
    for done, item in enumerate(items, 1):
        batch.append(item)
        if done == total or time.monotonic() - started >= _SECONDS_BETWEEN_COMMITS:
            with store.writing() as db:
                for each in batch:
                    put(db, each)
            progress(task, done, total)
            batch, started = [], time.monotonic()
