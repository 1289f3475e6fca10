"""Working through files on every core, and setting aside those that cannot be read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from comosearch.common.errors import ImageError
from comosearch.common.work import Progress, map_threads, tracked

Result = TypeVar("Result")


@dataclass(frozen=True)
class Problem:
    """A file or folder that could not be used, and why."""

    path: str
    reason: str


def map_readable(
    work: Callable[[int], Result],
    paths: Sequence[str],
    skipped: list[Problem],
    task: str,
    progress: Progress,
) -> Iterator[tuple[int, Result]]:
    """Give `work` each position in `paths`, and yield it with the result, in order.

    Where `work` raises `ImageError`, the file joins `skipped` instead.
    """

    def attempt(position: int) -> Result | Problem:
        try:
            return work(position)
        except ImageError as error:
            return Problem(paths[position], error.reason)

    results = tracked(map_threads(attempt, range(len(paths))), task, len(paths), progress)
    for position, result in enumerate(results):
        if isinstance(result, Problem):
            skipped.append(result)
        else:
            yield position, result
