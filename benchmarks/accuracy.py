"""Accuracy against its targets: python -m benchmarks.accuracy DATA [sets copies parts]

DATA holds ukbench, ucid, wang, coil100 and eth80. The edited copies are made by the script
DATA/../tools/edited_copies.py.
"""

import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.measure import best_seconds, decode_seconds, print_headings, print_row, sample_files
from comosearch import Index, Model, train
from comosearch.common.work import map_threads
from comosearch.eval import evaluate, load_dataset
from comosearch.images import load_picture


def scores(dataset, model):
    summary = evaluate(dataset, model).summary()
    return f"{summary['map']:.3f}" + (
        f" / {summary['ns_score']:.2f}" if "ns_score" in summary else ""
    )


def sets(data):
    ukbench, ucid, wang = (load_dataset(kind, data / kind) for kind in ("ukbench", "ucid", "wang"))
    print_headings("Method", "UKBench MAP / N-S", "UCID MAP", "Wang MAP", "Targets")
    for preset, targets in {
        "default": "0.992 / 3.96, 0.86",
        "paper": "0.92, 0.60",
        "global": "",
    }.items():
        model = Model.shipped(preset)
        print_row(f"`{preset}`", *(scores(each, model) for each in (ukbench, ucid, wang)), targets)
    learned = (scores(each, train(each.images, preset="paper")) for each in (ukbench, ucid))
    print_row("`paper` with `--train`", *learned, "", "0.945, 0.62")
    print_row("Baseline: DINOv2-small", "0.987 / 3.94", "0.950", "0.940", "")
    print_row("Baseline: HSV histogram", "0.910 / 3.64", "0.596", "0.528", "")
    print_row("Baseline: perceptual hash", "0.185 / 1.50", "0.044", "0.157", "")


def copies(data):
    with TemporaryDirectory() as scratch, Index(Path(scratch, "wang")) as index:
        edits = Path(scratch, "copies")
        # Seed 1: the thresholds were chosen with the copies of seed 0 in view.
        script = data.parent / "tools/edited_copies.py"
        subprocess.run([sys.executable, script, data / "wang", edits, "100", "1"], check=True)
        files, found = sorted(edits.glob("*/*.jpg")), defaultdict(list)
        started = time.perf_counter()
        index.add(data / "wang")
        indexing = time.perf_counter() - started
        for file, [hit] in zip(
            files, map_threads(lambda f: index.search(f, 1), files), strict=True
        ):
            found[file.parent.name].append(Path(hit.path).name == file.name)
        print_headings("Edit", *found)
        print_row(
            "Source first (target 0.99)", *(f"{np.mean(hits):.2f}" for hits in found.values())
        )

        started = time.perf_counter()
        index.add(edits)
        indexing += time.perf_counter() - started
        started = time.perf_counter()
        groups = [[Path(entry.path) for entry in group] for group in index.duplicates()]
        grouping = time.perf_counter() - started
        with_source = sum(
            edits.resolve() in path.parents and data / "wang" / path.name in group
            for group in groups
            for path in group
        )
        mixed = [names for group in groups if len(names := {path.name for path in group}) > 1]
        print_headings("Duplicates", "Measured", "Target")
        print_row(
            "Copies in their source's group", f"{with_source / len(files):.1%}", "at least 97%"
        )
        print_row("Groups that mix files of Wang", f"{len(mixed)} of {len(groups)} {mixed}", "1%")
        print_row("Time, against indexing", f"{grouping / indexing:.2f}", "at most 1")
        absent = (index.search(file, 1, min_score=0.5) for file in sample_files(data))
        print_row(
            "Absent pictures with a hit of 0.5 or more", f"{sum(map(bool, absent))} of 100", ""
        )

    with TemporaryDirectory() as scratch, Index(scratch) as index:
        index.add(data / "ukbench")
        for similar, target in ((False, "at most 2%"), (True, "")):
            groups = index.duplicates(similar=similar)
            mixed = sum(len({int(e.path[-9:-4]) // 4 for e in group}) > 1 for group in groups)
            share = (
                f"{sum(map(len, groups)) / len(index):.1%}, {mixed} of {len(groups)} groups mixed"
            )
            print_row(f"UKBench grouped{' with `--similar`' * similar}", share, target)


def without(part):
    """The shipped default model, less one part."""
    shipped = Model.shipped()
    settings, arrays = dict(shipped.settings), dict(shipped.arrays)
    if part in shipped.channels:
        names = np.repeat(list(shipped.channels), [each.size for each in shipped.channels.values()])
        settings["channels"] = {n: own for n, own in settings["channels"].items() if n != part}
        arrays["cohort"] = np.ascontiguousarray(arrays["cohort"][:, names != part])
    elif part == "cohort":  # One yardstick for all pictures, of about the usual length.
        del arrays["cohort"]
        settings["channels"] = {
            name: own | {"weight": own["weight"] * 22} for name, own in settings["channels"].items()
        }
    elif part == "geometry":
        settings["keypoints"] = 0
    return Model(settings, arrays)


def parts(data):
    cv2.setNumThreads(1)
    datasets = [load_dataset(kind, data / kind) for kind in ("ukbench", "ucid")]
    datasets.append(load_dataset("folders", data / "coil100/train"))
    pictures = [load_picture(file, 480).rgb for file in sample_files(data)]
    print_headings("Model", "UKBench", "UCID", "COIL-100", "Decodes to describe", "Bytes")
    for part in ("", *Model.shipped().channels, "cohort", "geometry"):
        model = without(part)
        maps = (evaluate(each, model, depth=200).summary()["map"] for each in datasets)
        cost = best_seconds(model.describe, pictures) / decode_seconds(data)
        size = sum(map(len, model.describe(pictures[0])))
        name = f"Without {part}" if part else "Whole"
        print_row(name, *(f"{value:.3f}" for value in maps), f"{cost:.1f}", f"{size:,}")


if __name__ == "__main__":
    tables = {"sets": sets, "copies": copies, "parts": parts}
    for table in sys.argv[2:] or tables:
        tables[table](Path(sys.argv[1]).resolve())
