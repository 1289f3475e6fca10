"""The semantic preset: python -m benchmarks.semantic DATA [pictures phrases copies speed]

`speed` needs PyTorch and transformers, which `make test-semantic` installs.
"""

import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.measure import print_headings, print_row, sample_files
from comosearch import Index, Model
from comosearch.common.stamps import Stamp
from comosearch.common.work import core_count
from comosearch.eval import evaluate, load_dataset
from comosearch.images import Header, load_picture
from comosearch.index.store import contents, files
from comosearch.model import siglip
from comosearch.model.siglip.weights import COMMIT, REPOSITORY

WANG = [
    "African people and villages",
    "a beach",
    "ancient buildings and monuments",
    "a bus",
    "a dinosaur",
    "an elephant",
    "a flower",
    "horses",
    "mountains and glaciers",
    "food",
]
ABSENT = [
    "a submarine",
    "a laptop",
    "a cat",
    "a wedding cake",
    "an astronaut",
    "a screenshot of a spreadsheet",
    "a guitar",
    "a penguin",
    "a tennis match",
    "fireworks",
    "a baby in a bath",
    "a tractor",
    "a piano",
    "a christmas tree",
    "a receipt",
    "a giraffe",
    "a motorcycle",
    "an x-ray",
    "a shark",
    "a helicopter",
]
CROWD = 100_000


def pictures(data):
    datasets = [load_dataset(kind, data / kind) for kind in ("ucid", "ukbench", "wang")]
    print_headings("MAP", "UCID", "UKBench", "Wang")
    summaries = (evaluate(each, Model.shipped("semantic")).summary() for each in datasets)
    print_row("`semantic`", *(f"{summary['map']:.3f}" for summary in summaries))


def phrases(data):
    with TemporaryDirectory() as scratch, Index(scratch, preset="semantic") as index:
        index.add(data / "wang")
        score_phrases(index)


def score_phrases(index):
    precisions, fitting, right = [], 0, 0
    for category, phrase in enumerate(WANG):
        hits = index.search(text=phrase, k=len(index))
        relevant = np.array([int(Path(hit.path).stem) // 100 == category for hit in hits], bool)
        ranks = np.flatnonzero(relevant) + 1
        precisions.append((np.arange(1, len(ranks) + 1) / ranks).sum() / 100)
        convincing = sum(hit.score >= 0.5 for hit in hits)
        fitting, right = fitting + convincing, right + relevant[:convincing].sum()
    print_headings("Phrases on Wang", "Measured")
    print_row("MAP, with one phrase for each category", f"{np.mean(precisions):.3f}")
    print_row(
        "Precision and recall of scores from 0.5", f"{right / fitting:.2f}, {right / 1e3:.2f}"
    )
    refused = sum(not index.search(text=phrase) for phrase in ABSENT)
    print_row("Absent things for which nothing fits", f"{refused} of {len(ABSENT)}")


def copies(data):
    with TemporaryDirectory() as scratch, Index(Path(scratch, "index")) as index:
        script, edits = data.parent / "tools/edited_copies.py", Path(scratch, "copies")
        for kinds in ([], ["hard"]):
            arguments = [data / "ucid", edits, "30", "5", *kinds]
            subprocess.run([sys.executable, script, *arguments], check=True)
        index.add(data / "ucid")
        shares = {"default": sources_first(index, edits)}
        index.upgrade(preset="semantic")
        shares["semantic"] = sources_first(index, edits)
    print_headings("Source first", *shares["default"])
    for preset, own in shares.items():
        print_row(f"`{preset}`", *(f"{share:.2f}" for share in own.values()))


def sources_first(index, edits):
    queries, found = sorted(edits.glob("*/*.jpg")), defaultdict(list)
    for query, [hit] in zip(queries, index.search_many(queries, k=1), strict=True):
        found[query.parent.name].append(Path(hit.path).name == query.name)
    return {kind: np.mean(hits) for kind, hits in found.items()}


def processor_milliseconds(work, items):
    """The mean for an item, in the best of three passes."""
    times = []
    for _ in range(3):
        started = time.process_time()
        for item in items:
            work(item)
        times.append(time.process_time() - started)
    return 1e3 * min(times) / len(items)


def speed(data):
    import torch
    import transformers

    torch.set_num_threads(core_count())
    torch.set_grad_enabled(False)
    model = transformers.SiglipModel.from_pretrained(REPOSITORY, revision=COMMIT)
    processor = transformers.AutoProcessor.from_pretrained(REPOSITORY, revision=COMMIT)
    photos = [load_picture(file, siglip.WORKING_SIDE).rgb for file in sample_files(data)[::12][:8]]

    def their_pictures(batch):
        return model.vision_model(**processor(images=batch, return_tensors="pt")).pooler_output

    def their_text(phrase):
        model.text_model(
            processor(text=phrase, padding="max_length", return_tensors="pt").input_ids
        )

    def compare(name, ours, theirs):
        print_row(name, f"{ours:.0f} ms", f"{theirs:.0f} ms", f"{theirs / ours:.1f}")

    print_headings("Processor time", "`semantic`", "`transformers`", "Times as fast")
    batched = processor_milliseconds(their_pictures, [photos]) / len(photos)
    theirs = min(batched, processor_milliseconds(their_pictures, photos[:3]))
    compare("Embedding a picture", processor_milliseconds(siglip.embed_picture, photos), theirs)
    with TemporaryDirectory() as scratch, Index(scratch, model=slim_model()) as index:
        fill(index, photos)
        ours = processor_milliseconds(lambda phrase: index.search(text=phrase, min_score=0), WANG)
    compare(f"A phrase among {CROWD:,}", ours, processor_milliseconds(their_text, WANG))
    reference = torch.nn.functional.normalize(their_pictures(photos)).numpy()
    cosines = np.vecdot([siglip.embed_picture(photo) for photo in photos], reference)
    print(
        f"\nCosine to transformers: {cosines.mean():.3f} on average, {cosines.min():.3f} at least."
    )


def slim_model():
    """Without the extractors that a phrase never reads, which saves gigabytes."""
    model = Model.shipped("semantic")
    kept = {name: model.settings["extractors"][name] for name in ("thumbnail", "embedding")}
    arrays = {name: array for name, array in model.arrays.items() if name.startswith("embedding/")}
    return Model(model.settings | {"extractors": kept}, arrays)


def fill(index, photos):
    """Store a crowd of made-up pictures: real embeddings, with noise."""
    model, rng, store = index.model, np.random.default_rng(0), index._store
    real = [model.describe(Image.fromarray(photo)) for photo in photos]
    header = Header("JPEG", 640, 480, 1, None, None)
    with store.changing(), store.writing() as db:
        for number in range(CROWD):
            features = real[number % len(real)]
            noisy = model.embedding.read(features["embedding"]) + rng.normal(0, 0.02, siglip.WIDTH)
            frame = contents.Frame(
                640, 480, features | {"embedding": noisy.astype("<f2").tobytes()}
            )
            content = contents.put_content(db, rng.bytes(16), header, {0: frame}, model)
            files.put_file(db, f"/{number}.jpg", files.Stored(Stamp(1, 0, 0, 0), content, None))


if __name__ == "__main__":
    tables = {"pictures": pictures, "phrases": phrases, "copies": copies, "speed": speed}
    for table in sys.argv[2:] or tables:
        tables[table](Path(sys.argv[1]).resolve())
