import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import psutil
import pytest

import comosearch
from comosearch import ComoError, Index
from tests.support import COMO, como, como_json, painting, save

Client = pytest.importorskip("distributed", reason="Dask is not installed").Client
cluster = import_module("comosearch.index.ingest.cluster")
DASK = str(Path(sys.executable).with_name("dask"))


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


class Dask:
    """A scheduler and its workers on loopback, each a process of its own."""

    def __init__(self, stack):
        self.address, self.stack, self.workers = free_address(), stack, []
        self.scheduler = self.run(
            DASK,
            "scheduler",
            "--host",
            self.address,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        )

    def run(self, *command, **options):
        process = psutil.Popen(command, stderr=subprocess.DEVNULL, **options)
        self.stack.callback(self.kill, process)
        return process

    def kill(self, process):
        if process.poll() is None:
            for each in [*process.children(recursive=True), process]:
                each.kill()
            process.wait()

    def add_workers(self, count, prefix=(), **options):
        for _ in range(count):
            flags = ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard"]
            self.workers.append(self.run(*prefix, DASK, "worker", self.address, *flags, **options))
        with Client(self.address, timeout=120) as client:
            client.wait_for_workers(len(self.workers), timeout=120)


@pytest.fixture
def dask():
    with ExitStack() as stack:
        yield Dask(stack)


def everything(index):
    return [
        [(hit.path, hit.score) for hit in index.search(entry)] for entry in index.entries()[::9]
    ]


def test_a_cluster_gives_the_same_index_even_if_a_worker_is_killed(dask, tmp_path):
    photos = tmp_path / "photos"
    for number in range(150):
        save(painting(number, (160, 120)), photos / f"{number}.jpg")
    save(painting(0), photos / os.fsdecode(b"caf\xe9.png"))
    (photos / "empty.jpg").touch()
    dask.add_workers(2)

    def kill_one(task, done, total):
        if done:
            dask.kill(dask.workers[0])

    [report] = como_json("index", photos, "--cluster", dask.address, "--index", tmp_path / "a")
    assert (report["added"], len(report["skipped"])) == (151, 1)
    with Index(tmp_path / "local") as local, Index(tmp_path / "a") as a, Index(tmp_path / "b") as b:
        assert b.add(photos, cluster=dask.address, progress=kill_one) == local.add(photos)
        assert everything(a) == everything(b) == everything(local)
        assert a.entries() == b.entries() == local.entries()
        assert b.upgrade(preset="paper", cluster=dask.address) == local.upgrade(preset="paper")
        assert everything(b) == everything(local)


def test_losing_the_scheduler_gives_a_message_and_keeps_what_was_done(dask, tmp_path):
    for number in range(600):
        save(painting(number % 5, (160 + number, 120)), tmp_path / f"photos/{number}.jpg")
    dask.add_workers(1)
    command = [*COMO, "index", tmp_path / "photos", "--cluster", dask.address]
    with Index() as index, subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as writer:
        while not len(index):
            assert writer.poll() is None
            time.sleep(0.05)
        dask.kill(dask.scheduler)
        said = writer.stderr.read()
        assert (writer.wait(), "Traceback" in said) == (1, False), said
        assert "Lost the scheduler" in said
        assert 0 < len(index) < 600


def test_an_unreachable_scheduler_is_named(index, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.5)
    with pytest.raises(ComoError, match=r"Cannot reach a Dask scheduler at tcp://127\.0\.0\.1"):
        index.add(cluster=free_address())


def test_no_workers_and_then_one_of_another_version(dask, index, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_WITHOUT_WORKERS", 0.2)
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 120)
    with pytest.raises(ComoError, match="has no workers"):
        index.add(cluster=dask.address)
    (tmp_path / "old").mkdir()
    (tmp_path / "old/comosearch.py").write_text("__version__ = '0.0.1'")
    dask.add_workers(1, env=os.environ | {"PYTHONPATH": str(tmp_path / "old")})
    message = como("index", photos, "--cluster", dask.address, status=1).stderr
    assert f"version 0.0.1 of como-search. Install version {comosearch.__version__}" in message


def test_a_worker_that_cannot_see_the_files_is_named(dask, photos, tmp_path):
    # In a mount namespace of its own, the worker finds the folder empty.
    hiding = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', photos]
    if not shutil.which("unshare") or subprocess.run([*hiding, "true"]).returncode:
        pytest.skip("needs mount namespaces")
    dask.add_workers(1, prefix=hiding)
    with Index(tmp_path / "new") as index:
        with pytest.raises(ComoError, match=r"worker at tcp://.* cannot see or read .*0\.png"):
            index.add(photos, cluster=dask.address)
        assert index.add().added == 6
