"""Annotation's accuracy and speed: python -m benchmarks.annotation DATA"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import mahotas
import numpy as np

from benchmarks.measure import best_seconds, decode_seconds, print_headings, print_row
from comosearch.annotate import Regions, evaluate, features, train
from comosearch.annotate.examples import find_examples, load_with_map
from comosearch.common.work import map_threads
from comosearch.model.siglip import WORKING_SIDE, embed_picture

LEVELS = 16
ORDER = 4
OUTDOORS = (1, 2, 5, 7, 8)  # Wang's beaches, buildings, elephants, horses and mountains.


def accuracy(data):
    """Train the default and a semantic model on each set, and return the default for scenes."""
    print_headings("Set", "Features", "Accuracy", "Pixels", "Withheld", "Unrelated", "Outdoors")
    unrelated = sorted((data / "ukbench").glob("*.jpg"))[::5]
    outdoors = [data / f"wang/{100 * kind + n}.jpg" for kind in OUTDOORS for n in range(0, 100, 5)]
    for name in ("eth80", "coil100", "scenes"):
        for chosen in (["semantic"], []):
            annotator = train(data / name / "train", features=chosen).annotator
            result = evaluate(annotator, data / name / "test")
            shares = [result.accuracy, result.pixel_accuracy, result.withheld]
            shares.append(tagged(annotator, unrelated))
            shares.append(tagged(annotator, outdoors) if name == "scenes" else None)
            figures = ("" if share is None else f"{share:.1%}" for share in shares)
            print_row(f"`{name}`", "`semantic`" if chosen else "default", *figures)
    return annotator


def tagged(annotator, files):
    return np.mean([bool(labels) for labels in map_threads(annotator.annotate, files)])


def one_keyword(data):
    """Learn each of Wang's categories from its first five pictures, and try it on 200 others."""
    embeddings, found = {}, []
    for number in (100 * kind + n for kind in range(10) for n in range(20, 100, 4)):
        rgb = load_with_map(str(data / f"wang/{number}.jpg"), None, WORKING_SIDE)[0]
        embeddings[number] = {"semantic": embed_picture(rgb)[None]}
    for kind in range(10):
        with TemporaryDirectory() as scratch:
            Path(scratch, "keyword").mkdir()
            for n in range(5):
                shutil.copy(data / f"wang/{100 * kind + n}.jpg", Path(scratch, "keyword"))
            annotator = train(scratch, features=["semantic"]).annotator
        passed = [n for n, measured in embeddings.items() if annotator.judge(measured)[1][0] >= 0.5]
        found += [number // 100 == kind for number in passed]
    recall = sum(found) / len(embeddings)
    print(f"\nOne keyword from five examples: precision {np.mean(found):.1%}, recall {recall:.1%}")


def zernike_input(region):
    rgb, mask = region
    points = np.argwhere(mask)
    centre = points.mean(axis=0)
    radius = np.linalg.norm(points - centre, axis=1).max() + 0.5
    planes = [np.ascontiguousarray(rgb[..., channel] * mask) for channel in range(3)]
    return planes, radius, centre


def haralick_input(region):
    rgb, mask = region
    return [np.ascontiguousarray((rgb[..., c] // (256 // LEVELS) + 1) * mask) for c in range(3)]


def speed(data, annotator):
    """Time one thread. Only mahotas has its input masked and quantised beforehand."""
    cv2.setNumThreads(1)
    examples = find_examples(data / "scenes" / "test")
    chosen = examples.items[::5]
    decode = decode_seconds(data)
    seconds = best_seconds(annotator.annotate, [example.path for example in chosen])
    print_headings("Work", "Time", "Compared with")
    print_row(
        "Read, segment and annotate a `scenes` photo",
        f"{seconds * 1e3:.1f} ms",
        f"{seconds / decode:.1f} decodes",
    )

    crops = []
    for rgb, labels in (examples.load(example, annotator.segmenter.side) for example in chosen):
        if labels.any():
            regions = annotator.segmenter.divide(rgb, labels)
            large = regions.areas >= 0.05 * labels.size
            crops += [crop for crop, keep in zip(regions.crops(), large, strict=True) if keep]
    crops = [(np.ascontiguousarray(rgb), mask) for rgb, mask in crops]

    def compare(name, ours, theirs, prepared):
        mine = best_seconds(lambda crop: ours(Regions(*crop)), crops)
        other = best_seconds(theirs, prepared, passes=3)
        print_row(name, f"{mine * 1e3:.2f} ms", f"{other / mine:.1f} times as fast as mahotas")

    def their_zernike(given):
        planes, radius, centre = given
        return [mahotas.features.zernike_moments(p, radius, ORDER, centre) for p in planes]

    def their_haralick(planes):
        options = {"ignore_zeros": True, "compute_14th_feature": True}
        return [mahotas.features.haralick(plane, **options) for plane in planes]

    compare(
        "Zernike of a labelled region",
        lambda regions: features.zernike(regions, ORDER),
        their_zernike,
        [zernike_input(crop) for crop in crops],
    )
    compare(
        "Haralick of a labelled region",
        lambda regions: features.haralick(regions, LEVELS),
        their_haralick,
        [haralick_input(crop) for crop in crops],
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    speed(folder, accuracy(folder))
    one_keyword(folder)
