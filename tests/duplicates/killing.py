"""Clean and undo in processes that are killed at random steps: killing.py INDEX FOLDER KILLS"""

import os
import random
import signal
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

from comosearch import Index

STEPS = ("os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir")


def survives(work, steps):
    """Run `work` in a child that is killed before it changes the disk for this many-th time."""
    if not (child := os.fork()):
        left = iter(range(steps))
        sys.addaudithook(
            lambda event, _: (
                event in STEPS and next(left, None) is None and os.kill(os.getpid(), signal.SIGKILL)
            )
        )
        with Index(sys.argv[1]) as index:
            work(index)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status == 0


def contents(folder):
    """Of each file, however many names it has."""
    return Counter({p.stat().st_ino: p.read_bytes() for p in folder.rglob("*.jpg")}.values())


if __name__ == "__main__":
    folder, kills, rng = Path(sys.argv[2]), int(sys.argv[3]), random.Random(0)
    before = contents(folder)
    for name in ("finding", "undoing", "proposing"):  # Once, and not in every child.
        import_module(f"comosearch.index.duplicates.{name}")
    while kills:
        work = rng.choice([lambda index: index.clean(apply=True), Index.undo_clean])
        kills -= not survives(work, rng.randrange(24))
        assert contents(folder) == before
        assert {p.read_bytes() for p in folder.glob("[!.]*/*.jpg")} == set(before)
