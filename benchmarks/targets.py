"""Speed and accuracy beside their targets: python -m benchmarks.targets DATA [speed]"""

import os
import shutil
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from benchmarks import accuracy
from benchmarks.measure import (
    COMO,
    best_seconds,
    decode_seconds,
    print_headings,
    print_row,
    run_process,
    sample_files,
    unindexed,
)
from comosearch import Index, describe, describe_patches, load_image
from comosearch.common.work import map_threads
from comosearch.matching.keypoints import find_keypoints


def large_photos(data, folder, count, suffix="jpg", size=(4032, 3024)):
    """Enlarged UCID photos with sensor-like grain: about 3 MB each as 12-megapixel JPEGs."""
    folder.mkdir()
    grain = np.random.default_rng(0).integers(0, 14, (size[1], size[0], 1), np.uint8).repeat(3, 2)

    def write(source):
        rgb = cv2.add(cv2.resize(load_image(source), size, interpolation=cv2.INTER_CUBIC), grain)
        Image.fromarray(rgb).save(path := folder / f"{source.stem}.{suffix}", quality=90)
        return path

    return list(map_threads(write, sorted((data / "ucid").glob("*.jpg"))[:count]))


def fresh_indexing(photos, folder, *options, passes=2):
    """The fastest of some whole `como index` processes: its seconds and peak memory."""
    runs = []
    for _ in range(passes):
        shutil.rmtree(folder, ignore_errors=True)
        runs.append(run_process(COMO, "index", photos, "--index", folder, *options))
    return min(runs)


def first_and_later_search(query, index):
    """The median seconds of `como search` with no compiled kernels, and then with them."""
    runs = []
    for _ in range(5):
        with TemporaryDirectory() as cache:
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            runs.append(
                [run_process(COMO, "search", query, "--index", index, env=env)[0] for _ in range(2)]
            )
    return np.median(runs, axis=0)


def speed(data, scratch):
    cv2.setNumThreads(1)
    decode, files = decode_seconds(data), sample_files(data)
    pictures = [load_image(file) for file in files]
    print(f"One decode is {decode * 1e3:.2f} ms.")
    print_headings("On a UKBench image", "Decodes", "Target", "Compared with")

    def row(name, seconds, target="", baseline=""):
        # The yardstick is taken afresh, since a machine's speed drifts from minute to minute.
        print_row(name, f"{seconds / decode_seconds(data):.1f}", target, baseline)

    row("Global CoMo, one thread", best_seconds(describe, pictures), 1.5)
    row("CoMo of 600 patches, one thread", best_seconds(describe_patches, pictures), 4)
    greys = [cv2.resize(rgb[..., 1], (480, 360), interpolation=cv2.INTER_AREA) for rgb in pictures]
    sift = cv2.SIFT_create(1200)
    peer = best_seconds(lambda grey: sift.detectAndCompute(grey, None), greys, 2) / decode
    ours = best_seconds(lambda grey: find_keypoints(grey.astype("f4"), 1200), greys)
    row("1,200 keypoints, one thread", ours, "", f"OpenCV's SIFT {peer:.0f}")
    queries = list(map(unindexed, files))
    for preset, targets in (("paper", (6, "")), ("default", (15, 45))):
        seconds, peak = fresh_indexing(data / "ukbench", scratch / preset, "--preset", preset)
        with Index(scratch / preset) as index:
            disk = index.info().bytes / len(index)
            facts = f"{peak / 1e6:.0f} MB of memory, {disk / 1e3:.1f} kB on disk"
            row(
                f"`como index`, `{preset}`, whole process ({facts})",
                seconds / len(index),
                targets[0],
            )
            row(f"A warm query, `{preset}`", best_seconds(index.search, queries, 3), targets[1])
    with Index(scratch / "default") as index:
        absent = sorted((data / "ucid").glob("*.jpg"))[::10]
        row("A warm query that nothing confirms", best_seconds(index.search, absent, 3), 70)
        region = best_seconds(partial(index.search, region=(160, 120, 320, 240)), files, 2)
        row("A warm query by a region", region, 70)
        row("A warm query by an indexed file", best_seconds(index.search, files, 3))

    (query := scratch / "query.jpg").write_bytes(queries[0])
    first, later = first_and_later_search(query, scratch / "default")
    print_headings("Whole processes", "Measured", "Target")
    figures = f"{first:.1f} s and {later:.2f} s: {first / later:.1f} times"
    print_row("A first search after installing, and a later one", figures, "at most 8")
    photos = large_photos(data, scratch / "large", 100)
    pillow = best_seconds(lambda path: Image.open(path).load(), photos, 2) * len(photos)
    for preset in ("default", "paper"):
        seconds, _ = fresh_indexing(scratch / "large", scratch / "index", "--preset", preset)
        name = f"100 12-megapixel JPEGs, `{preset}`, against Pillow's decoding them on one thread"
        print_row(name, f"{seconds / pillow:.2f}", "at most 1")
    large_photos(data, scratch / "huge", 1, size=(16320, 12240))
    peak = fresh_indexing(scratch / "huge", scratch / "index")[1]
    print_row("Memory to index a 200-megapixel JPEG", f"{peak / 1e6:.0f} MB", "under 1 GB")

    for copy in range(10):  # Bytes after a JPEG's end make each file distinct.
        (folder := scratch / f"many/{copy}").mkdir(parents=True)
        for file in (data / "wang").glob("*.jpg"):
            (folder / file.name).write_bytes(file.read_bytes() + bytes([copy]))
    with Index(scratch / "refreshed", preset="paper") as index:
        started = time.perf_counter()
        index.add(scratch / "many")
        first = time.perf_counter() - started
        again = best_seconds(index.add, [scratch / "many"], 3)
    name = "10,000 unchanged files, against first indexing them with `paper`"
    print_row(name, f"{again / first:.1%}", "at most 2%")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as temporary:
        speed(folder, Path(temporary))
    if sys.argv[2:] != ["speed"]:
        accuracy.sets(folder)
        accuracy.copies(folder)
