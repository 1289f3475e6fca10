"""Verdicts on pairs of contents: from the store where it has them, and else from the files."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from comosearch.common.errors import ImageError, StoreError
from comosearch.common.stamps import Stamp
from comosearch.images import READER
from comosearch.images.reading import read_file
from comosearch.images.rendering import PixelBudget
from comosearch.index.duplicates.holdings import CHANGED, Holdings
from comosearch.index.ingest.describing import digest_of
from comosearch.index.store import verdicts
from comosearch.index.store.connection import FORMAT, Database
from comosearch.index.store.database import Store
from comosearch.matching.specimens import Specimen, Unreadable, blamed_on
from comosearch.matching.verdict import RULES, Verdict

VERSION = f"{RULES}.{READER}"
_SAVED_TOGETHER = 200
_COMPARING = PixelBudget(150_000_000)


def remember(store: Store, write: Callable[[Database], None]) -> None:
    """Store what can be worked out again, unless the index is read-only or of the old format."""
    with suppress(StoreError):
        if store.read(lambda db: db.format == FORMAT and not db.is_frozen):
            with store.writing() as db:
                write(db)


@contextmanager
def specimen_of(path: str, digest: str | None = None) -> Iterator[Specimen]:
    """A file that holds `digest`, and stays as it is until the block ends."""
    with ExitStack() as stack:
        with blamed_on(path):
            stamp = Stamp.of(path)
            file = stack.enter_context(read_file(path))
            if digest and digest_of(file).hex() != digest:
                raise ImageError(CHANGED)
        yield Specimen(file, path)
        with blamed_on(path):
            if Stamp.of(path) != stamp:
                raise ImageError("changed while it was being read")


def compare(first: Specimen, second: Specimen, placement: np.ndarray | None) -> Verdict:
    from comosearch.matching.judging import judge

    with _COMPARING.room_for(first.pixels + second.pixels):
        return judge(first, second, placement)


class Judge:
    """Threads may share one."""

    def __init__(self, store: Store, holdings: Holdings, contents: Iterable[int]) -> None:
        self._store, self._holdings = store, holdings
        stored = store.read(lambda db: verdicts.verdicts(db, VERSION, list(contents)))
        self._known = {pair: Verdict.from_list(values) for pair, values in stored.items()}
        self._unsaved: list[tuple[int, int]] = []
        self._lock = threading.Lock()

    def known(self, first: int, second: int) -> Verdict | None:
        if (reverse := self._known.get((second, first))) is not None:
            return reverse.reversed()
        return self._known.get((first, second))

    def verdict(self, first: int, second: int, placement: np.ndarray | None) -> Verdict | None:
        """None if one of them cannot be read just now."""
        holdings = self._holdings
        while holdings.readable(first) and holdings.readable(second):
            if (known := self.known(first, second)) is not None:
                return known
            pair, way = (first, second), placement
            if holdings.entry(first).digest > holdings.entry(second).digest:  # So that it repeats.
                pair, way = (second, first), None if way is None else np.linalg.inv(way)
            self._judge(pair, way)
        return None

    def _judge(self, pair: tuple[int, int], placement: np.ndarray | None) -> None:
        one, other = files = [self._holdings.files(content)[0] for content in pair]
        try:
            with (
                specimen_of(one.entry.path, one.entry.digest) as first,
                specimen_of(other.entry.path, other.entry.digest) as second,
            ):
                verdict = compare(first, second, placement)
        except Unreadable as error:
            at = int(error.path == other.entry.path)
            with self._lock:
                self._holdings.give_up_on(pair[at], files[at], error.reason)
            return
        with self._lock:
            # As it will be read back, so that a second run gives what the first did.
            self._known[pair] = Verdict.from_list(verdict.to_list())
            self._unsaved.append(pair)
        if len(self._unsaved) >= _SAVED_TOGETHER:
            self.save()

    def save(self) -> None:
        with self._lock:
            new, self._unsaved = {pair: self._known[pair].to_list() for pair in self._unsaved}, []
        if new:
            remember(self._store, lambda db: verdicts.put_verdicts(db, VERSION, new))
