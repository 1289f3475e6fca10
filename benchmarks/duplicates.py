"""Duplicates: python -m benchmarks.duplicates DATA [verdicts] [large] [crowds] [--seed N]

Times are processor seconds, so they do not depend on the cores or on what else runs.
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import duplicates_library as made
from benchmarks.duplicates_library import Library
from benchmarks.edits import EVERYDAY
from benchmarks.measure import print_headings, print_row, run_process
from comosearch import Index

MEASURES = ("lost", "mixed", "misled", "missed", "left")


def failures(truth, groups):
    """For each measure, the kinds of the files that go wrong, and how many could."""
    wrong = {measure: Counter() for measure in MEASURES}
    keeper_of, removable = {}, set()
    for group in groups:
        keeper, *others = names = [Path(file.path).name for file in group]
        keeper_of |= dict.fromkeys(names, keeper)
        removable |= {Path(file.path).name for file in group if file.removable}
        is_right = truth[keeper]["relation"] in ("original", "identical", "richer")
        wrong["misled"][truth[keeper]["kind"]] += not is_right
        for name in others:
            same = truth[name]["picture"] == truth[keeper]["picture"]
            is_spare = same and is_right and truth[name]["relation"] not in ("edit", "richer")
            wrong["mixed"][truth[name]["kind"]] += not same
            wrong["lost"][truth[name]["kind"]] += name in removable and not is_spare
    derived = {name: file for name, file in truth.items() if file["picture"] != name}
    copies = {name: file for name, file in derived.items() if file["relation"] == "copy"}
    for name, file in derived.items():
        wrong["missed"][file["kind"]] += keeper_of.get(name, "") != keeper_of.get(file["picture"])
        wrong["left"][file["kind"]] += name in copies and name not in removable
    totals = len(truth), len(truth), len(groups), len(derived), len(copies)
    return {
        measure: (+wrong[measure], total) for measure, total in zip(MEASURES, totals, strict=True)
    }


def timed(*arguments):
    """A whole command's processor seconds, and its peak memory."""
    before = sum(os.times()[2:4])
    peak = run_process(sys.executable, "-m", "comosearch", *arguments)[1]
    return sum(os.times()[2:4]) - before, peak


def report(name, library):
    options = "--index", library.folder / "index"
    indexing, _ = timed("index", library.folder / "files", *options)
    (first, peak), (second, _) = (timed("duplicates", *options) for _ in range(2))
    with Index(library.folder / "index") as index:
        groups = index.duplicates()
    found = failures(library.truth, groups)
    cells = (f"{kinds.total()} of {total:,}" for kinds, total in found.values())
    print_row(
        name, *cells, f"{first / indexing:.2f}", f"{second / indexing:.2f}", f"{peak / 1e6:.0f} MB"
    )
    return [f"{name}, {measure}: {dict(kinds)}" for measure, (kinds, _) in found.items() if kinds]


def photos_of(data, rng):
    paths = [*sorted(data.glob("ukbench/*.jpg"))[::4], *sorted(data.glob("ucid/*.jpg"))[::4]]
    return [paths[at] for at in rng.permutation(len(paths))]


def verdicts(library, data, _):
    photos = made.small_photos(photos_of(data, library.rng))
    library.versions(photos, 5)
    library.look_alikes(photos, 5)


def large(library, data, _):
    photos = made.large_photos(photos_of(data, library.rng), library.rng)
    library.versions(photos, 1)
    library.look_alikes(photos, 1)


def everyday(library, data, count):
    """Ten versions of each photo, so that an edit has rivals for its source."""
    for path in library.rng.choice(sorted(data.glob("wang/*.jpg")), count, replace=False):
        source = library.put(path.read_bytes(), "photo")
        for kind, edit in EVERYDAY.items():
            relation = "copy" if kind in ("compressed", "smaller", "turned") else "edit"
            changed = edit(made.decoded(path.read_bytes()).convert("RGB"), library.rng)
            library.put(made.jpeg(changed, quality=85), kind, relation, source)


def shots(library, data, count):
    for path in sorted(data.glob("ukbench/*.jpg"))[:count]:
        library.put(path.read_bytes(), "shot")


def forms(library, _, count):
    for number in range(count):
        page = made.form(made.amounts(library.rng))
        source = library.put(made.png(page), "form")
        if number % 50 == 0:
            library.put(made.jpeg(made.resize(page, 0.7), quality=70), "sent", "copy", source)


def time_lapse(library, data, count):
    scene = next(made.small_photos(photos_of(data, library.rng)))
    for number, moment in enumerate(np.linspace(0, 1, count)):
        frame = made.jpeg(made.time_lapse(scene, library.rng, moment))
        source = library.put(frame, "frame")
        if number % 50 == 0:
            library.put(made.jpeg(made.decoded(frame), quality=70), "sent", "copy", source)


def tripod(library, data, count):
    """Frames without capture times, whose reduced copies are too coarse to tell apart."""
    photos = made.small_photos(photos_of(data, library.rng))
    for scene, span in zip(photos, (1, 0.1, 0), strict=False):
        for moment in np.linspace(0, span, count):
            frame = made.jpeg(made.time_lapse(scene, library.rng, moment))
            sent = made.jpeg(made.resize(made.decoded(frame), 0.6), quality=75)
            library.put(sent, "sent", "copy", library.put(frame, "frame"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["verdicts", "large", "crowds"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--crowds", type=int, nargs="+", default=[500, 5000])
    options = parser.parse_args()
    parts = {
        "verdicts": [
            ("Small photos", verdicts, 0),
            ("Ten versions each", everyday, 40),
            ("Separate shots", shots, 400),
            ("Tripod frames, each with a copy", tripod, 60),
        ],
        "large": [("12 megapixels", large, 0)],
        "crowds": [
            (f"{count:,} {name}", fill, count)
            for name, fill in (("forms", forms), ("time-lapse frames", time_lapse))
            for count in options.crowds
        ],
    }
    print_headings("Library", *MEASURES, "First run", "Second run", "Peak memory")
    notes = []
    for name, fill, count in (row for part in options.parts for row in parts[part]):
        with TemporaryDirectory() as scratch:
            fill(library := Library(Path(scratch), options.seed), options.data, count)
            notes += report(name, library)
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
