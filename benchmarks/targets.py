"""Speed and accuracy beside their targets: python -m benchmarks.targets DATA [speed]"""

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


def fresh_indexing(photos, folder, *options):
    """The faster of two whole `como index` processes: its seconds and peak memory."""
    runs = []
    for _ in range(2):
        shutil.rmtree(folder, ignore_errors=True)
        runs.append(run_process(COMO, "index", photos, "--index", folder, *options))
    return min(runs)


def speed(data, scratch):
    cv2.setNumThreads(1)
    decode, files = decode_seconds(data), sample_files(data)
    pictures = [load_image(file) for file in files]
    print(f"One decode is {decode * 1e3:.2f} ms.")
    print_headings("On a UKBench image", "Decodes", "Target", "Baseline")

    def row(name, seconds, target="", baseline=""):
        print_row(name, f"{seconds / decode:.1f}", target, baseline)

    row("Global CoMo, one thread", best_seconds(describe, pictures), 1.5, "LIRE 7")
    row("CoMo of 600 patches, one thread", best_seconds(describe_patches, pictures), 4, "LIRE 890")
    greys = [cv2.resize(rgb[..., 1], (480, 360), interpolation=cv2.INTER_AREA) for rgb in pictures]
    sift = cv2.SIFT_create(1200)
    peer = best_seconds(lambda grey: sift.detectAndCompute(grey, None), greys, 2) / decode
    ours = best_seconds(lambda grey: find_keypoints(grey.astype("f4"), 1200), greys)
    row("1,200 keypoints, one thread", ours, "", f"OpenCV's SIFT {peer:.0f}, in this run")
    for preset, target, baseline in (("paper", 6, ""), ("default", 15, "DINOv2-small 110")):
        seconds, peak = fresh_indexing(data / "ukbench", scratch / preset, "--preset", preset)
        with Index(scratch / preset) as index:
            disk = index.info().bytes / len(index)
            facts = f"{peak / 1e6:.0f} MB of memory, {disk / 1e3:.1f} kB on disk"
            row(
                f"`como index`, `{preset}`, whole process ({facts})",
                seconds / len(index),
                target,
                baseline,
            )
            query = best_seconds(index.search, files, 3)
            row(f"A warm query, `{preset}`", query, 45 if baseline else "", baseline)
    with Index(scratch / "default") as index:
        absent = sorted((data / "ucid").glob("*.jpg"))[::10]
        row(
            "A warm query that nothing confirms, `default`",
            best_seconds(index.search, absent, 3),
            70,
        )
        region = best_seconds(partial(index.search, region=(160, 120, 320, 240)), files, 2)
        row("A warm query by a region, `default`", region, 70)

    print_headings("Folders", "Measured", "Target")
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
