"""Describing files on a Dask cluster whose workers see them at the same paths."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import Any

from distributed import Client, KilledWorker, get_worker

from comosearch import __version__
from comosearch.common.errors import ClusterError
from comosearch.common.work import map_ahead
from comosearch.index.describing import Described, Failed, describe_file
from comosearch.model import Model

_FILES_A_TASK = 16
_TASKS_A_THREAD = 4
_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 20
_SAVED = "What was indexed so far is saved; run the command again to carry on."

_Answer = tuple[str, list[tuple[int | None, Described | Failed]]]
"""A worker's address, and for each file the size that the worker saw and its result."""


class Cluster:
    """A connection to a scheduler whose workers all run this version."""

    def __init__(self, address: str, model: Model) -> None:
        self._address = address
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {address}. Check that `dask scheduler` runs "
                "there, and that the address is like tcp://HOST:8786."
            ) from error
        try:
            self._wait_for_workers()
            self._check_versions()
        except BaseException:
            self.close()
            raise
        # A task, unlike scattered data, is made again if the workers that held it die.
        self._archive = self._client.submit(bytes, model.archive)

    def close(self) -> None:
        self._client.close()

    def describe(self, paths: list[str]) -> Iterator[Described | Failed]:
        """Describe files, and yield the results in order."""
        tasks = [paths[at : at + _FILES_A_TASK] for at in range(0, len(paths), _FILES_A_TASK)]
        ahead = _TASKS_A_THREAD * max(8, sum(self._client.nthreads().values()))

        def submit(files: list[str]) -> Any:
            # As bytes, because a name need not be valid text.
            arguments = (self._archive, list(map(os.fsencode, files)), __version__)
            return self._client.submit(_describe_on_worker, *arguments, pure=False)

        try:
            for files, future in zip(tasks, map_ahead(submit, tasks, ahead), strict=True):
                worker, results = self._result(future)
                for path, (size, result) in zip(files, results, strict=True):
                    if size is None and _size(path) is not None:
                        raise ClusterError(
                            f"The worker at {worker} cannot see or read {path}. "
                            f"Mount the photos at the same path on every machine. {_SAVED}"
                        )
                    if size == _size(path):
                        yield result
                    else:
                        yield Failed(f"the worker at {worker} read another file", lasting=False)
        except KilledWorker as error:
            raise ClusterError(
                f"Workers keep dying, perhaps for lack of memory. {_SAVED}"
            ) from error
        except (CancelledError, OSError) as error:
            raise ClusterError(f"Lost the scheduler at {self._address}. {_SAVED}") from error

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


def _describe_on_worker(archive: bytes, paths: list[bytes], version: str) -> _Answer:
    worker = get_worker().address
    _require_version(worker, __version__, version)  # It may have joined after the first check.
    model = _model(archive)
    return worker, [(_size(path), describe_file(model, os.fsdecode(path))) for path in paths]


_model = lru_cache(maxsize=2)(Model.load)


def _size(path: str | bytes) -> int | None:
    try:
        return os.path.getsize(path) if os.access(path, os.R_OK) else None
    except OSError:
        return None
