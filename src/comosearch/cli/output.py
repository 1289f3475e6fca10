"""Results on standard output; progress and messages on standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from comosearch.common.text import printable
from comosearch.common.work import Progress

if TYPE_CHECKING:
    from comosearch.index import Problem

_SECONDS_BETWEEN_LOG_LINES = 10


def emit(result: dict[str, Any]) -> None:
    """Print one line of JSON. It is ASCII, so any file name survives any locale."""
    print(json.dumps(result), flush=True)


def show(text: object) -> None:
    """Print a line of results."""
    print(printable(text))


def say(message: object, prefix: str = "") -> None:
    """Print a message."""
    print(prefix + printable(message), file=sys.stderr, flush=True)


def say_skipped(problems: "Iterable[Problem]") -> None:
    """Name each file that could not be used, with its reason."""
    for problem in problems:
        say(f"Skipped {problem.path}: {problem.reason}")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_column: int = -1) -> None:
    """Print aligned columns: one of text, and the rest to the right, as numbers are.

    Nothing is wrapped or cut short, so a path can be copied whole.
    """
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [gap + cell for cell, gap in zip(line, gaps, strict=True)]
        cells[text_column] = line[text_column] + gaps[text_column]
        text = "  ".join(cells).rstrip()
        bold = number == 0 and sys.stdout.isatty()
        print(f"\x1b[1m{text}\x1b[0m" if bold else text)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show each task's count, rate and time left: as a bar, or in a log as an occasional line."""
    if not sys.stderr.isatty():
        yield _Pace().log
        return
    from rich import progress
    from rich.console import Console

    pace = _Pace()
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[pace]}", markup=False),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        row = bar.add_task("Starting", total=None, pace="")

        def update(task: str, done: int, total: int) -> None:
            text = pace.describe(done, total)
            bar.update(row, description=printable(task), completed=done, total=total, pace=text)

        yield update


class _Pace:
    def __init__(self) -> None:
        self._logged = self._started = time.monotonic()
        self._first = self._last = sys.maxsize

    def describe(self, done: int, total: int) -> str:
        now = time.monotonic()
        if done < self._last:  # A new task has begun.
            self._started, self._first = now, done
        self._last = done
        if done == self._first:
            return f"{done:,}/{total:,}"
        rate = (done - self._first) / max(now - self._started, 1e-9)
        left = timedelta(seconds=round(max(total - done, 0) / rate))
        return f"{done:,}/{total:,}, {rate:,.1f}/s, {left} left"

    def log(self, task: str, done: int, total: int) -> None:
        text = self.describe(done, total)
        if time.monotonic() - self._logged >= _SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            say(f"{task}: {text}")
