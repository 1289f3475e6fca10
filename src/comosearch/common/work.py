"""Spreading work over threads, and reporting how far it has come."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how many steps are finished, and how many there are."""

before_first_compile: list[Callable[[], None]] = []
"""Called once in a process, when it finds that a kernel is not yet in the cache."""


def no_progress(task: str, done: int, total: int) -> None:
    """Report nothing."""


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_ahead(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int
) -> Iterator[Future[Result]]:
    """Yield each item's future in order, with at most `ahead` pending, so memory stays bounded."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) >= ahead:
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        for future in pending:
            future.cancel()


def map_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Apply `work` on every core, and yield the results in order."""
    threads = threads or core_count()
    executor = ThreadPoolExecutor(threads)
    try:
        for future in map_ahead(lambda item: executor.submit(work, item), items, 16 * threads):
            yield future.result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def tracked(items: Iterable[Item], task: str, total: int, progress: Progress) -> Iterator[Item]:
    """Yield `items`, reporting each one when the caller has dealt with it."""
    progress(task, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(task, done, total)
