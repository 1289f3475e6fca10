"""From a thousand images to a million: python -m benchmarks.scale DATA WORK [TABLE...]

WORK keeps the distractors and indexes between runs: about 32 GB.
The tables are queries, accuracy, indexing, duplicates and writer.
"""

import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.distractors import make_distractors, synthesise
from benchmarks.edits import HARD, source_first
from benchmarks.measure import (
    COMO,
    best_process_seconds,
    best_seconds,
    print_headings,
    print_row,
    run_process,
    unindexed,
)
from comosearch import Index
from comosearch.common.work import map_threads, no_progress
from comosearch.index.ingest import indexing
from comosearch.index.ingest.describing import Job, describe_files
from comosearch.index.store.database import Store

SIZES = (1000, 25_000, 100_000, 1_000_000)
MOST_REAL = 25_000
SEARCHER = """
import sys, psutil, comosearch
with comosearch.Index(sys.argv[1]) as index:
    for query in sys.argv[2:]:
        index.search(query)
    memory = psutil.Process().memory_info()
    print(memory.rss - memory.shared)
"""


def halves(data):
    """The half of UKBench that every index holds, beside UCID, and the half that none does."""
    files = sorted((data / "ukbench").glob("*.jpg"))
    return files[:500], files[500:]


def prepare(data, work):
    """Each index is the one before it, grown."""
    folders, before = make_distractors(data, work / "distractors", MOST_REAL // 1000 + 1), None
    for size in SIZES:
        if not (work / str(size)).exists():
            if before:
                shutil.copytree(before, work / "partial", dirs_exist_ok=True)
            if size <= MOST_REAL:
                with Index(work / "partial") as index:
                    index.add([*halves(data)[0], data / "ucid", *folders[: size // 1000 - 1]])
            else:
                synthesise(work / "partial", work / "distractors", size)
            (work / "partial").rename(work / str(size))
        before = work / str(size)


def queries(data, work):
    indexed, absent = (files[::10] for files in halves(data))
    present = [work / f"query-{file.name}" for file in indexed]
    for query, file in zip(present, indexed, strict=True):
        query.write_bytes(unindexed(file))

    def memory(folder):
        return int(subprocess.check_output([sys.executable, "-c", SEARCHER, folder, *present[:20]]))

    columns = "A query", "With no match", "Among ten of them", "Private memory", "Disk"
    print_headings("Images", *columns, "`como search`")
    for size in SIZES:
        with Index(folder := work / str(size)) as index:
            times = [best_seconds(index.search, files, 3) for files in (present, absent)]
            times.append(best_seconds(lambda f: index.search(f, within=indexed[:10]), present, 2))
            disk = index.info().bytes / len(index)
        if size == SIZES[0]:
            first, least = times, memory(folder)
        cells = [f"{t * 1e3:.0f} ms, {t / f:.2f} ×" for t, f in zip(times[:2], first, strict=False)]
        each = f"{(memory(folder) - least) / (size - SIZES[0]):,.0f} B" if size > SIZES[0] else ""
        process = best_process_seconds(COMO, "search", present[0], "--index", folder, passes=3)
        facts = f"{times[2] * 1e3:.0f} ms", each, f"{disk / 1e3:.1f} kB", f"{process:.2f} s"
        print_row(f"{size:,}", *cells, *facts)


def accuracy(data, work):
    present, absent = halves(data)
    print_headings("Among", *HARD, "UKBench N-S", "Absent, yet confirmed")
    for size in SIZES[1:]:
        with Index(work / str(size)) as index:

            def group_in_top_four(number):
                group = present[number // 4 * 4 :][:4]
                return sum(Path(hit.path) in group for hit in index.search(present[number], 4))

            def is_confirmed(file):
                hits = index.search(file, 100)
                # UKBench shows some backdrops with many objects, and those do match.
                return any(hit.confirmed and "ukbench" not in hit.path for hit in hits)

            shares = [f"{source_first(index, data / 'ucid', edit):.2f}" for edit in HARD.values()]
            score = np.mean(list(map_threads(group_in_top_four, range(0, len(present), 5))))
            false = sum(map_threads(is_confirmed, absent))
        print_row(f"{size:,}", *shares, f"{score:.2f}", f"{false} of {len(absent)}")


def indexing_rate(data, work):
    spare = work / f"distractors/{MOST_REAL // 1000:03}"
    print_headings(
        "Adding 1,000 images to", "Images a second", "Peak memory", "Adding one", "Removing"
    )
    for size in (1000, 100_000, 1_000_000):
        where = ("--index", work / str(size))
        one, _ = run_process(COMO, "index", spare / "0.jpg", *where)
        seconds, peak = run_process(COMO, "index", spare, *where)
        removing, _ = run_process(COMO, "remove", spare, *where)
        times = f"{one:.2f} s", f"{removing:.2f} s"
        print_row(f"{size:,}", f"{1000 / seconds:.0f}", f"{peak / 1e6:.0f} MB", *times)


def duplicates(data, work):
    print_headings("`como duplicates`", "Seconds", "An image", "Peak memory")
    with TemporaryDirectory(dir=work) as scratch:  # It stores what it finds.
        copy = shutil.copytree(work / str(MOST_REAL), Path(scratch, "index"))
        seconds, peak = run_process(COMO, "duplicates", "--index", copy)
    each = f"{seconds / MOST_REAL * 1e3:.1f} ms"
    print_row(f"{MOST_REAL:,}", f"{seconds:.0f}", each, f"{peak / 1e6:.0f} MB")


def writer(data, work):
    """How fast one process stores features that cost it nothing to make."""
    folders = [str(folder) for folder in sorted((work / "distractors").iterdir())[:20]]
    with TemporaryDirectory() as folder, Index(folder) as index:
        jobs, model = [[Job(str(file))] for file in halves(data)[0][::5]], index.model
        one_core = 1 / best_seconds(lambda job: describe_files(model, job), jobs, 2)
        [ready] = describe_files(model, jobs[0])

        def describer(model, jobs):
            return (ready._replace(digest=np.random.bytes(16)) for _ in jobs)

        started = time.perf_counter()
        with closing(Store(index.folder)) as store, store.changing():
            report = indexing.update(store, folders, None, describer, no_progress)
        index.add(folders[0])  # Writes the FAISS files.
        rate = report.added / (time.perf_counter() - started)
    print_headings("Images a second", "One writer stores", "One core describes", "Cores fed")
    print_row("", f"{rate:,.0f}", f"{one_core:.0f}", f"{rate / one_core:.0f}")


if __name__ == "__main__":
    places = [Path(argument).resolve() for argument in sys.argv[1:3]]
    tables = {"queries": queries, "accuracy": accuracy, "indexing": indexing_rate}
    tables |= {"duplicates": duplicates, "writer": writer}
    prepare(*places)
    for table in sys.argv[3:] or tables:
        tables[table](*places)
