"""From a thousand images to a million: python -m benchmarks.scale DATA WORK [TABLE...]

WORK keeps the distractors and indexes between runs: about 20 GB, and half an hour to fill.
The tables are queries, accuracy, indexing, duplicates and writer.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from comosearch.index.describing import describe_file

from benchmarks.distractors import make_distractors, synthesise
from benchmarks.measure import (
    COMO,
    best_process_seconds,
    best_seconds,
    print_headings,
    print_row,
    run_process,
    sample_files,
)
from comosearch import Index, load_image
from comosearch.common.work import map_threads, no_progress
from comosearch.eval import load_dataset
from comosearch.eval.metrics import average_precision
from comosearch.index import indexing, limits
from comosearch.index.store import Store

# Each index is the one before it, with this many folders of distractors in all.
FOLDERS = {1000: 0, 10_000: 9, 100_000: 100}
SEARCHER = """
import sys, psutil, comosearch
with comosearch.Index(sys.argv[1]) as index:
    for query in sys.argv[2:]:
        index.search(query)
    print(psutil.Process().memory_info().rss)
"""


def prepare(data, work):
    folders, before = make_distractors(data, work / "distractors", 101), None
    for size, count in FOLDERS.items():
        if before and not (work / str(size)).exists():
            shutil.copytree(before, work / str(size))
        before = work / str(size)
        run_process(COMO, "index", data / "ukbench", *folders[:count], "--index", before)
    if not (work / "1000000").exists():
        shutil.copytree(before, partial := work / "partial", dirs_exist_ok=True)
        synthesise(partial, work / "distractors", 1_000_000)
        partial.rename(work / "1000000")


def queries(data, work):
    files = sample_files(data)
    imports = best_process_seconds(
        sys.executable, "-c", "import numpy, cv2, faiss, numba, PIL.Image"
    )

    def memory(folder):
        return int(subprocess.check_output([sys.executable, "-c", SEARCHER, folder, *files[:20]]))

    with TemporaryDirectory() as nothing:
        empty = memory(nothing)
    print_headings(
        "Images", "Warm query", "× at 1,000", "Memory an image", "`como search`", "× imports"
    )
    first = None
    for size in (*FOLDERS, 1_000_000):
        with Index(folder := work / str(size)) as index:
            count, warm = len(index), best_seconds(index.search, files, 3)
        first = first or warm
        process = best_process_seconds(COMO, "search", files[0], "--index", folder)
        each = f"{(memory(folder) - empty) / count:,.0f} B"
        times = f"{warm * 1e3:.0f} ms", f"{warm / first:.2f}"
        print_row(f"{count:,}", *times, each, f"{process:.2f} s", f"{process / imports:.2f}")


def accuracy(data, work):
    dataset, limit = load_dataset("ukbench", data / "ukbench"), limits.EXACT_PICTURES
    print_headings(
        "Among 100,000 distractors", "UKBench MAP", "Quarter crop's source first", "Warm query"
    )
    for name, limits.EXACT_PICTURES in (("Compressed", limit), ("Exact", 10**9)):
        with Index(work / "100000") as index:

            def precision(query):
                path, matches = (
                    dataset.images[query],
                    {dataset.images[m] for m in dataset.matches[query]},
                )
                relevant = [
                    hit.path in matches for hit in index.search(path, 101) if hit.path != path
                ]
                return average_precision(np.array(relevant), len(matches))

            def finds(path):
                return index.search(load_image(path)[60:300, 200:520], 1)[0].path == path

            figures = [np.mean(list(map_threads(precision, dataset.matches)))]
            figures.append(np.mean(list(map_threads(finds, dataset.images[::5]))))
            warm = best_seconds(index.search, sample_files(data), 2)
        print_row(name, *(f"{figure:.3f}" for figure in figures), f"{warm * 1e3:.0f} ms")
    limits.EXACT_PICTURES = limit
    run_process(
        COMO, "search", dataset.images[0], "--index", work / "100000"
    )  # Its own keys again.


def indexing_rate(data, work):
    spare = work / "distractors/100"
    print_headings("Adding 1,000 images to", "Images a second", "Peak memory", "Adding one")
    for size in (1000, 100_000, 1_000_000):
        where = ("--index", work / str(size))
        one, _ = run_process(COMO, "index", spare / "0.jpg", *where)
        runs = []
        for _ in range(2):
            run_process(COMO, "remove", spare, *where)
            runs.append(run_process(COMO, "index", spare, *where))
        run_process(COMO, "remove", spare, *where)
        seconds, peak = min(runs)
        print_row(f"{size:,}", f"{1000 / seconds:.0f}", f"{peak / 1e6:.0f} MB", f"{one:.2f} s")


def duplicates(data, work):
    print_headings("`como duplicates`", "Seconds", "An image", "Peak memory")
    for size in (10_000, 100_000):
        seconds, peak = run_process(COMO, "duplicates", "--index", work / str(size))
        print_row(
            f"{size:,}", f"{seconds:.0f}", f"{seconds / size * 1e3:.1f} ms", f"{peak / 1e6:.0f} MB"
        )


def writer(data, work):
    """How fast one process stores features that cost it nothing to make."""
    folders = [str(folder) for folder in sorted((work / "distractors").iterdir())[:20]]
    with TemporaryDirectory() as folder, Index(folder) as index:
        files = [str(file) for file in sample_files(data)]
        one_core = 1 / best_seconds(lambda file: describe_file(index.model, file), files, 2)
        ready = describe_file(index.model, files[0])

        def describer(paths):
            return (ready._replace(digest=np.random.bytes(16)) for _ in paths)

        started = time.perf_counter()
        report = indexing.update(Store(index.folder), folders, None, describer, no_progress)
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
