"""Getting past a file that crashes its decoder, and with it the whole process.

Each file is noted on disk while it is being read. What a dead run had in hand, the next one
gives to child processes, where a crash costs only the file that causes it.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, tee
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

import xxhash

from comosearch.common.errors import ClusterError, ComoError
from comosearch.common.work import core_count, map_threads
from comosearch.index.ingest.describing import Described, Describer, Failed, Job, describe_files

if TYPE_CHECKING:
    from comosearch.model import Model

_JOURNAL = ".reading"
_MOST_CHILDREN = 4
# SIGHUP, SIGINT, SIGKILL, SIGTERM and Windows' Ctrl-C: the file may well be sound.
_STOPPED_FROM_OUTSIDE = (-1, -2, -9, -15, 0xC000013A)
_CRASHED = Failed("it crashes its decoder", lasting=True)
_STOPPED = Failed("its decoder was stopped, perhaps for lack of memory", lasting=False)


class WorkersDiedError(ClusterError):
    """A cluster's workers died, perhaps of one of the files that they had been given."""


def surviving_crashes(describer: Describer, folder: Path) -> Describer:
    """The same describer, with its journal in an index's folder."""
    return partial(_describe, describer, folder / _JOURNAL)


def _describe(
    describer: Describer, path: Path, model: "Model", jobs: Iterable[Job]
) -> Iterator[Described | Failed]:
    with closing(_Journal(path)) as journal, closing(_Children(model, journal)) as children:
        for suspected, group in groupby(jobs, lambda job: journal.suspects(job.path)):
            # A file that crashes its decoder seldom comes alone.
            if suspected or children.have_crashed:
                yield from children.describe(group)
                continue
            noted, again = tee(map(journal.begin, group))
            try:
                for result, job in zip(describer(model, noted), again, strict=True):
                    journal.end(job.path)
                    yield result
            except WorkersDiedError:
                journal.suspect_all_in_hand()
                raise


class _Journal:
    """A line as each file is begun and ended. Digests, so that no path outlives its row."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._in_hand: set[bytes] = set()
        with suppress(OSError):
            for line in path.read_bytes().split():
                (self._in_hand.add if line[:1] == b"+" else self._in_hand.discard)(line[1:])
        self._suspects, self._in_hand = self._in_hand, set()
        self._file = open(path, "ab", buffering=0, opener=partial(os.open, mode=0o600))  # noqa: SIM115

    def suspects(self, path: str) -> bool:
        return _key(path) in self._suspects

    def begin(self, job: Job) -> Job:
        self._in_hand.add(key := _key(job.path))
        self._write(b"+", key)
        return job

    def end(self, path: str) -> None:
        self._in_hand.discard(key := _key(path))
        self._suspects.discard(key)
        self._write(b"-", key)

    def blame(self, path: str) -> None:
        self._suspects.add(key := _key(path))
        self._write(b"+", key)

    def suspect_all_in_hand(self) -> None:
        self._suspects |= self._in_hand

    def close(self) -> None:
        self._file.close()
        with suppress(OSError):
            if self._suspects:
                self._path.write_bytes(b"".join(b"+%s\n" % key for key in set(self._suspects)))
            else:
                self._path.unlink()

    def _write(self, sign: bytes, key: bytes) -> None:
        with suppress(OSError):  # The store says it better if the disk is full.
            self._file.write(sign + key + b"\n")


def _key(path: str) -> bytes:
    return xxhash.xxh3_64_hexdigest(os.fsencode(path)).encode()


class _Children:
    """Processes that each describe one file at a time. They start when they are first needed."""

    def __init__(self, model: "Model", journal: _Journal) -> None:
        self._model, self._journal = model, journal
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._started: list[subprocess.Popen[bytes]] = []
        self.have_crashed = False

    def describe(self, jobs: Iterable[Job]) -> Iterator[Described | Failed]:
        given, again = tee(jobs)
        answers = map_threads(self._ask, given, min(core_count(), _MOST_CHILDREN))
        for answer, job in zip(answers, again, strict=True):
            if isinstance(answer, int):
                self.have_crashed = True
                self._journal.blame(job.path)
                yield _STOPPED if answer in _STOPPED_FROM_OUTSIDE else _CRASHED
            else:
                self._journal.end(job.path)
                yield answer

    def close(self) -> None:
        for child in self._started:
            with suppress(OSError), child:
                child.kill()

    def _ask(self, job: Job) -> Described | Failed | int:
        """The result, or the exit status of a child that died of the job."""
        try:
            child = self._idle.get_nowait()
        except Empty:
            child = self._start()
        try:
            answer = _exchange(child, job)
        except (OSError, EOFError, pickle.UnpicklingError):
            return child.wait()
        self._idle.put(child)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        try:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
            )
            self._started.append(child)
            _exchange(child, self._model.archive)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise ComoError(
                "The last run ended abruptly, and no process can be started to try its files "
                f"safely. To try them here, delete {_JOURNAL} in the index's folder."
            ) from error
        return child


def _exchange(child: subprocess.Popen[bytes], question: object) -> Any:
    assert child.stdin
    assert child.stdout
    pickle.dump(question, child.stdin)
    child.stdin.flush()
    return pickle.load(child.stdout)


def _serve() -> None:
    """Be a child: take a model, then one job after another."""
    from comosearch.model import Model

    with os.fdopen(os.dup(1), "wb") as answers, suppress(EOFError):
        os.dup2(2, 1)  # Whatever a library prints must not join the answers.
        model = Model.load(pickle.load(sys.stdin.buffer))
        answer: object = None
        while True:
            pickle.dump(answer, answers)
            answers.flush()
            job = pickle.load(sys.stdin.buffer)
            try:
                [answer] = describe_files(model, [job])
            except Exception as error:
                answer = error


if __name__ == "__main__":
    _serve()
