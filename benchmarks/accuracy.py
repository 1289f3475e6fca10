"""Accuracy against its targets: python -m benchmarks.accuracy DATA [sets copies parts]

DATA holds ukbench, ucid, wang and coil100.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from benchmarks.edits import EVERYDAY, HARD, source_first
from benchmarks.measure import best_seconds, decode_seconds, print_headings, print_row, sample_files
from comosearch import Index, Model, train
from comosearch.eval import evaluate, load_dataset
from comosearch.images import load_picture

SETS = ("ukbench", "ucid", "wang")


def scores(evaluation):
    summary = evaluation.summary()
    return f"{summary['map']:.3f}" + (
        f" / {summary['ns_score']:.2f}" if "ns_score" in summary else ""
    )


def sets(data):
    ukbench, ucid, wang = (load_dataset(kind, data / kind) for kind in SETS)
    print_headings("Method", "UKBench MAP / N-S", "UCID MAP", "Wang MAP", "Targets")
    for preset, targets in {
        "default": "0.997, 0.897",
        "paper": "0.92, 0.60",
        "global": "",
    }.items():
        model = Model.shipped(preset)
        print_row(
            f"`{preset}`",
            *(scores(evaluate(each, model)) for each in (ukbench, ucid, wang)),
            targets,
        )
    learned = (
        scores(evaluate(each, train(each.images, preset="paper"))) for each in (ukbench, ucid)
    )
    print_row("`paper` with `--train`", *learned, "", "0.945, 0.62")


def copies(data):
    with TemporaryDirectory() as scratch, Index(scratch) as index:
        index.add(data / "ucid")
        for edits in (EVERYDAY, HARD):
            print_headings("Edit", *edits)
            shares = (source_first(index, data / "ucid", edit) for edit in edits.values())
            print_row("Source first", *(f"{share:.2f}" for share in shares))


def without(part):
    """The shipped default model, less one part."""
    shipped = Model.shipped()
    extractors = {name: own for name, own in shipped.settings["extractors"].items() if name != part}
    total = sum(own.get("weight", 0) for own in extractors.values())
    if part == "cohort":  # One yardstick for all pictures, of about the usual length.
        total /= 22
    if part == "local_features":  # A score is then the similarity itself, and must stay below 1.
        total *= 50
    extractors = {
        name: own | ({"weight": own["weight"] / total} if "weight" in own else {})
        for name, own in extractors.items()
    }
    arrays = {name: array for name, array in shipped.arrays.items() if part not in name.split("/")}
    return Model(shipped.settings | {"extractors": extractors}, arrays)


def parts(data):
    cv2.setNumThreads(1)
    datasets = [load_dataset(kind, data / kind) for kind in ("ukbench", "ucid")]
    datasets.append(load_dataset("folders", data / "coil100/train"))
    pictures = [load_picture(file, 480).rgb for file in sample_files(data)]
    print_headings("Model", "UKBench", "UCID", "COIL-100", "Decodes to describe", "Bytes")
    for part in ("", *Model.shipped().descriptors, "cohort", "local_features"):
        model = without(part)
        maps = (evaluate(each, model, depth=200).summary()["map"] for each in datasets)
        cost = best_seconds(model.describe, pictures) / decode_seconds(data)
        size = sum(map(len, model.describe(pictures[0]).values()))
        name = f"Without {part}" if part else "Whole"
        print_row(name, *(f"{value:.3f}" for value in maps), f"{cost:.1f}", f"{size:,}")


if __name__ == "__main__":
    tables = {"sets": sets, "copies": copies, "parts": parts}
    for table in sys.argv[2:] or tables:
        tables[table](Path(sys.argv[1]).resolve())
