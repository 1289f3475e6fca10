"""Other tools, on the same pictures: python -m benchmarks.peers DATA [retrieval verdicts speed]"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from PIL import Image

from benchmarks import duplicates
from benchmarks.accuracy import SETS, scores
from benchmarks.duplicates_library import Library
from benchmarks.measure import COMO, decode_seconds, print_headings, print_row, run_process
from benchmarks.peer_tools import FINDERS, pdq, phash
from benchmarks.targets import fresh_indexing, large_photos
from comosearch import Index
from comosearch.common.work import map_threads
from comosearch.eval import evaluate_vectors, load_dataset

BATCH = 16


def dinov2():
    """Of the whole picture, which retrieves better than the usual crop of its middle."""
    import torch
    import transformers

    torch.set_grad_enabled(False)
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    processor = transformers.AutoImageProcessor.from_pretrained(
        "facebook/dinov2-small", size={"height": 224, "width": 224}, do_center_crop=False
    )

    def embed(paths):
        pixels = processor([Image.open(path).convert("RGB") for path in paths], return_tensors="pt")
        return model(**pixels).pooler_output.numpy()

    return lambda paths: np.vstack(
        [embed(paths[at : at + BATCH]) for at in range(0, len(paths), BATCH)]
    )


def hsv_histogram(path):
    """The roots of 16 × 4 × 4 bins, so that their cosine is Bhattacharyya's coefficient."""
    bins = np.asarray(Image.open(path).convert("RGB").convert("HSV")) // (16, 64, 64) @ (16, 4, 1)
    return np.sqrt(np.bincount(bins.ravel(), minlength=256))


def on_threads(describe):
    return lambda paths: np.array(list(map_threads(describe, paths)), np.float32)


def retrieval(data):
    methods = {
        "DINOv2-small, through `transformers`": dinov2(),
        "HSV histogram": on_threads(hsv_histogram),
        "PDQ": on_threads(lambda path: pdq(path) - 0.5),
        "pHash, from ImageHash": on_threads(lambda path: phash(path) - 0.5),
    }
    datasets = [load_dataset(kind, data / kind) for kind in SETS]
    print_headings("Peer", "UKBench MAP / N-S", "UCID MAP", "Wang MAP", "Decodes a UKBench image")
    for name, describe in methods.items():
        cells, seconds = [], []
        for dataset in datasets:
            started = time.perf_counter()
            vectors = describe(dataset.images)
            seconds.append((time.perf_counter() - started) / len(vectors))
            cells.append(scores(evaluate_vectors(dataset, vectors, dataset.images)))
        print_row(name, *cells, f"{seconds[0] / decode_seconds(data):.0f}")


def verdicts(data):
    """A peer's user keeps the largest file of a group, and takes the others for spares."""
    print_headings("Tool", *duplicates.MEASURES)
    with TemporaryDirectory() as scratch, Index(Path(scratch, "index")) as index:
        duplicates.verdicts(library := Library(Path(scratch), 0), data, 0)
        index.add(files := library.folder / "files")
        found = {"`como duplicates`": index.duplicates()}
        for name, find in FINDERS.items():
            largest_first = (sorted(some, key=os.path.getsize)[::-1] for some in find(files))
            found[name] = [
                [SimpleNamespace(path=path, removable=at > 0) for at, path in enumerate(paths)]
                for paths in largest_first
            ]
    for name, groups in found.items():
        failures = duplicates.failures(library.truth, groups).values()
        print_row(name, *(f"{kinds.total()} of {total}" for kinds, total in failures))


def speed(data):
    """The sides take turns, so that all meet the same noise."""
    with TemporaryDirectory() as scratch:
        large_photos(data, photos := Path(scratch, "photos"), 200)
        index, runs = Path(scratch, "index"), {name: [] for name in ("ours", *FINDERS)}
        for _ in range(3):
            indexing, _ = fresh_indexing(photos, index, passes=1)
            runs["ours"].append(indexing + run_process(COMO, "duplicates", "--index", index)[0])
            for name in FINDERS:
                command = sys.executable, "-m", "benchmarks.peer_tools", name, photos
                runs[name].append(run_process(*command)[0])
    ours = min(runs.pop("ours"))
    print_headings("200 JPEGs of 12 megapixels", "Whole processes", "Against ours", "Target")
    print_row("`como index`, then `como duplicates`", f"{ours:.1f} s", "", "")
    for name, seconds in runs.items():
        print_row(name, f"{min(seconds):.1f} s", f"{min(seconds) / ours:.2f}", "At least 2")


if __name__ == "__main__":
    tables = {"retrieval": retrieval, "verdicts": verdicts, "speed": speed}
    for table in sys.argv[2:] or tables:
        tables[table](Path(sys.argv[1]).resolve())
