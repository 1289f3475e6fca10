"""The yardstick that speeds are given in, and how work is timed against it."""

import subprocess
import sys
import time
from io import BytesIO
from pathlib import Path

from PIL import Image

COMO = str(Path(sys.executable).with_name("como"))


def best_seconds(work, items, passes=5):
    """The mean time of `work` on an item, in the fastest of several passes."""
    times = []
    for _ in range(passes):
        started = time.perf_counter()
        for item in items:
            work(item)
        times.append(time.perf_counter() - started)
    return min(times) / len(items)


def sample_files(data):
    """Every tenth UKBench image."""
    return sorted(Path(data, "ukbench").glob("*.jpg"))[::10]


def unindexed(file):
    """Its picture, in bytes that no index holds. A search by an indexed file describes nothing."""
    return Path(file).read_bytes() + b"\0\0\0"


def decode_seconds(data):
    """One "decode": the time that Pillow takes to load a UKBench JPEG from memory."""
    files = [path.read_bytes() for path in sample_files(data)]
    return best_seconds(lambda content: Image.open(BytesIO(content)).load(), files)


# A child inherits its parent's peak memory on Linux, so a small process starts the command.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
if done.returncode:
    sys.exit(done.stderr)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_process(*command, env=None):
    """Run a command to its end, and return its seconds and its peak memory in bytes."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    seconds, peak = subprocess.check_output(launch, env=env).split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024)


def best_process_seconds(*command, passes=5):
    """The time of a whole process, in the fastest of several runs."""
    return min(run_process(*command)[0] for _ in range(passes))


def print_row(*cells):
    """Print a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_headings(*headings):
    """Start a Markdown table."""
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))
