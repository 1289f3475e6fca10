"""Describing files on a Dask cluster whose workers see them at the same paths."""

import logging
import os
import pickle
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache
from itertools import tee
from typing import Any

from distributed import Client, KilledWorker, get_worker

from comosearch import __version__
from comosearch.common.errors import ClusterError, ComoError
from comosearch.common.work import map_ahead
from comosearch.index.ingest.crashes import WorkersDiedError
from comosearch.index.ingest.describing import Described, Failed, Job, describe_files, in_batches
from comosearch.model import Model

_FILES_A_TASK = 16
_TASKS_A_THREAD = 4
_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 20
_SAVED = "What was indexed so far is saved; run the command again to carry on."

_Answer = tuple[str, bytes]
"""A worker's address and, pickled, the size that it saw of each file with its result."""


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


class Cluster:
    """A connection to a scheduler whose workers all run this version."""

    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {address}. Check that `dask scheduler` runs "
                "there, and that the address is like tcp://HOST:8786."
            ) from error
        # Dask logs the traceback of every broken connection, and the errors here say it better.
        logging.getLogger("distributed").addHandler(logging.NullHandler())
        for part in ("client", "batched"):  # Older releases bring a handler of their own.
            logging.getLogger(f"distributed.{part}").addFilter(_has_no_traceback)
        try:
            with self._explained():
                self._wait_for_workers()
                self._check_versions()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

    def describe(self, model: Model, jobs: Iterable[Job]) -> Iterator[Described | Failed]:
        """Describe files, and yield the results in order."""
        with self._explained():
            # A task, unlike scattered data, is made again if the workers that held it die.
            archive = self._client.submit(bytes, model.archive)
            ahead = _TASKS_A_THREAD * max(8, sum(self._client.nthreads().values()))

        def submit(task: list[Job]) -> Any:
            # Whole, since Dask would take a tuple apart, and a name need not be valid text.
            arguments = (archive, pickle.dumps(task), __version__)
            with self._explained():
                return self._client.submit(_describe_on_worker, *arguments, pure=False)

        tasks, sent = tee(in_batches(jobs, _FILES_A_TASK))
        for task, future in zip(tasks, map_ahead(submit, sent, ahead), strict=True):
            with self._explained():
                worker, answers = self._result(future)
            for job, (size, result) in zip(task, pickle.loads(answers), strict=True):
                if size is None and _size(job.path) is not None:
                    raise ClusterError(
                        f"The worker at {worker} cannot see or read {job.path}. "
                        f"Mount the photos at the same path on every machine. {_SAVED}"
                    )
                if size == _size(job.path):
                    yield result
                else:
                    yield Failed(f"the worker at {worker} read another file", lasting=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise WorkersDiedError(
                f"Workers keep dying, perhaps for lack of memory. {_SAVED}"
            ) from error
        except ComoError:
            raise
        except Exception as error:  # A client that has lost its scheduler fails in many ways.
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise ClusterError(f"Lost the scheduler at {self._address}. {_SAVED}") from error
            raise

    def _result(self, future: Any) -> _Answer:
        while True:
            try:
                return future.result(timeout=2)
            except TimeoutError:
                self._wait_for_workers()

    def _wait_for_workers(self) -> None:
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The scheduler at {self._address} has no workers. "
                    f"Start some with `dask worker {self._address}`. {_SAVED}"
                )
            time.sleep(0.2)

    def _check_versions(self) -> None:
        def installed() -> str | None:  # A nested function travels whole, so any worker runs it.
            try:
                import comosearch
            except ImportError:
                return None
            return comosearch.__version__

        for worker, version in self._client.run(installed, on_error="ignore").items():
            _require_version(worker, version, __version__)


def _require_version(worker: str, its: str | None, ours: str) -> None:
    if its != ours:
        has = f"has version {its} of como-search" if its else "does not have como-search"
        raise ClusterError(f"The worker at {worker} {has}. Install version {ours} on every worker.")


def _describe_on_worker(archive: bytes, task: bytes, version: str) -> _Answer:
    worker = get_worker().address
    _require_version(worker, __version__, version)  # It may have joined after the first check.
    jobs = pickle.loads(task)
    sizes = [_size(job.path) for job in jobs]
    return worker, pickle.dumps(
        list(zip(sizes, describe_files(_model(archive), jobs), strict=True))
    )


_model = lru_cache(maxsize=2)(Model.load)


def _size(path: str) -> int | None:
    try:
        return os.path.getsize(path) if os.access(path, os.R_OK) else None
    except OSError:
        return None
