"""Every job through Python, the command line and HTTP.

python -m benchmarks.interfaces DATA [pictures sizes others]
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pillow_heif
from PIL import Image

import comosearch
from benchmarks.distractors import make_distractors
from benchmarks.measure import (
    COMO,
    best_process_seconds,
    best_seconds,
    print_headings,
    print_row,
    unindexed,
)
from benchmarks.targets import large_photos
from comosearch import Index
from comosearch.eval import evaluate, load_dataset
from comosearch.images import thumbnail

SIZES = (500, 5000)


def shown(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def python(work, *arguments, passes=3, **options):
    return shown(best_seconds(lambda _: work(*arguments, **options), [None], passes))


def command(*arguments, passes=2):
    return shown(best_process_seconds(COMO, *arguments, passes=passes))


@contextmanager
def served():
    with subprocess.Popen(
        [COMO, "serve", "--port", "0", "--no-token", "--json"], stdout=subprocess.PIPE
    ) as server:
        try:
            address = json.loads(server.stdout.readline())["url"]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield lambda *call, **options: client.request(*call, **options).raise_for_status()
        finally:
            server.terminate()


def inputs(data, scratch):
    pillow_heif.register_heif_opener()
    with Image.open(data / "ucid/ucid00001.jpg") as photo:
        photo.reduce(4).save(scratch / "small.jpg")
    return {
        "128 × 96 JPEG": scratch / "small.jpg",
        "12 MP JPEG": large_photos(data, scratch / "jpeg", 1)[0],
        "12 MP HEIC": data / "formats/heic/arrow.heic",
        "35 MP PNG": large_photos(data, scratch / "png", 1, "png", (7016, 4960))[0],
    }


def by_picture(files, index, request):
    print_headings("Job", *files)

    def row(name, measure):
        print_row(name, *map(measure, files.values()))

    def with_pixels(function):
        return lambda file: python(function, comosearch.load_image(file))

    row("Pillow's decoding, for comparison", lambda file: python(lambda: Image.open(file).load()))
    row("`load_image`", lambda file: python(comosearch.load_image, file))
    row("`thumbnail`", lambda file: python(thumbnail, file))
    row("`describe`", with_pixels(comosearch.describe))
    row("`describe_patches`", with_pixels(comosearch.describe_patches))
    row("`Index.search`, a file", lambda file: python(index.search, file))
    row("`Index.search`, an array", with_pixels(index.search))
    row("`Index.search`, a region", lambda file: python(index.search, file, region=(0, 0, 90, 90)))
    row(
        "`POST /api/search`",
        lambda file: python(request, "POST", "/api/search", files={"image": file.read_bytes()}),
    )
    row("`como search`", lambda file: command("search", file))
    row("`como describe`", lambda file: command("describe", file))


def write_library(data, folder, size):
    """UCID and distractors, of which one in 50 has a twin and one in 50 a smaller copy."""
    shutil.copytree(data / "ucid", folder / "ucid", copy_function=shutil.copyfile)
    (folder / "ucid").chmod(0o755)
    make_distractors(data, folder / "more", size // 1000)
    files = sorted(folder.rglob("*.jpg"), reverse=True)
    for file in files[size * 24 // 25 :]:
        file.unlink()
    for folder_name in ("twins", "sent"):
        (folder / folder_name).mkdir()
    for number, file in enumerate(files[: size * 24 // 25 : 48]):
        shutil.copy(file, folder / f"twins/{number}.jpg")
        Image.open(file).reduce(2).save(folder / f"sent/{number}.jpg")
    return files[1], files[2]


def by_collection(data, scratch, size):
    """For each job, its time through Python, the command and HTTP."""
    photos, card = scratch / f"photos-{size}", scratch / f"card-{size}"
    removed = write_library(data, photos, size)
    shutil.copytree(photos / "sent", card, ignore=lambda _, names: sorted(names)[10:])
    for file in card.iterdir():
        file.write_bytes(unindexed(file))
    query, ucid = next(card.iterdir()), photos / "ucid"
    os.environ["COMO_INDEX"] = str(scratch / f"index-{size}")
    with Index() as index:
        twin = scratch / f"twin-{size}"
        indexing = command("index", photos, "--index", twin, passes=1)
        yield "Index", python(index.add, photos, passes=1), indexing, ""
        first = python(index.duplicates, passes=1), command("duplicates", "--index", twin, passes=1)
        yield "Duplicates, the first time", *first, ""
        with served() as request:

            def get(address):
                return python(request, "GET", f"/api/{address}")

            def post(options=""):
                return python(
                    request, "POST", f"/api/search{options}", files={"image": query.read_bytes()}
                )

            yield (
                "Duplicates, again",
                python(index.duplicates),
                command("duplicates"),
                get("duplicates"),
            )
            yield "Facts", python(index.info), command("info"), get("info")
            yield (
                "List 100 by date",
                python(index.entries, 0, 100, newest_first=True),
                "",
                get("images?order=newest"),
            )
            yield "Search", python(index.search, query), command("search", query), post()
            within = (
                python(index.search, query, within=ucid),
                command("search", query, "--in", ucid),
            )
            yield "Search in a folder", *within, post(f"?in={ucid}")
        yield "Refresh", python(index.add), command("index"), ""
        yield "Upgrade, with nothing to do", python(index.upgrade), command("upgrade"), ""
        yield "Check 10 files", python(index.check, card), command("check", card), ""
        yield "Clean, as a plan", python(index.clean, copies=True), command("clean", "--copies"), ""
        cleaning = python(index.clean, copies=True, apply=True, passes=1)
        undoing = python(index.undo_clean, passes=1)
        index.duplicates()  # What was put back is examined again.
        yield "Clean", cleaning, command("clean", "--copies", "--apply", passes=1), ""
        yield "Undo", undoing, command("clean", "--undo", passes=1), ""
        yield (
            "Remove one",
            python(index.remove, removed[0], passes=1),
            command("remove", removed[1], passes=1),
            "",
        )
        yield (
            "Re-point",
            python(index.relocate, photos, photos),
            command("relocate", photos, photos),
            "",
        )
        yield "`descriptors`", python(index.descriptors), "", ""
        yield "`neighbours`", python(index.neighbours, passes=1), "", ""


def by_size(data, scratch):
    ways = (f"{way}, {size:,}" for size in SIZES for way in ("Python", "Command", "HTTP"))
    print_headings("Job", *ways)
    for small, large in zip(*(list(by_collection(data, scratch, n)) for n in SIZES), strict=True):
        print_row(*small, *large[1:])


def others(data, scratch):
    folder, dataset = data / "ucid", load_dataset("ucid", data / "ucid")
    print_headings("Job", "Python", "Command")
    print_row("Help", "", command("--help"))
    print_row("Demo", "", command("demo"))
    print_row("`similarity` of two photos", python(comosearch.similarity, *dataset.images[:2]), "")
    training = command("train", folder, "--out", scratch / "model", passes=1)
    print_row("Train on 500 photos", python(comosearch.train, folder, passes=1), training)
    evaluating = python(evaluate, dataset, passes=1), command("eval", "ucid", folder, passes=1)
    print_row("Evaluate on them", *evaluating)


def pictures(data, scratch):
    os.environ["COMO_INDEX"] = str(scratch / "index")
    with Index() as index:
        index.add(data / "ucid")
        with served() as request:
            by_picture(inputs(data, scratch), index, request)


if __name__ == "__main__":
    tables = {"pictures": pictures, "sizes": by_size, "others": others}
    for table in sys.argv[2:] or tables:
        with TemporaryDirectory() as temporary:
            tables[table](Path(sys.argv[1]).resolve(), Path(temporary).resolve())
