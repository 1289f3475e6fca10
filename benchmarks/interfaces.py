"""Every job through Python, the command line and HTTP: python -m benchmarks.interfaces DATA"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pillow_heif
from PIL import Image

import comosearch
from benchmarks.measure import (
    COMO,
    best_process_seconds,
    best_seconds,
    print_headings,
    print_row,
    run_process,
)
from benchmarks.targets import large_photos
from comosearch import Index
from comosearch.eval import evaluate, load_dataset
from comosearch.images import thumbnail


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


def by_collection(data, scratch, index, request):
    folder, dataset = data / "ucid", load_dataset("ucid", data / "ucid")
    codes = comosearch.describe_patches(comosearch.load_image(dataset.images[0]))[1]
    print_headings("Job, on 500 images", "Python", "Command", "HTTP")
    print_row("Help", "", command("--help"), "")
    print_row("Facts", python(index.info), command("info"), python(request, "GET", "/api/info"))
    print_row(
        "List 100",
        python(index.entries, 0, 100),
        "",
        python(request, "GET", "/api/images?limit=100"),
    )
    print_row("Refresh", python(index.add), command("index"), "")
    first_time = python(request, "GET", "/api/duplicates", passes=1)
    print_row("Duplicates", python(index.duplicates), command("duplicates"), first_time)
    print_row(
        "Re-point", python(index.relocate, folder, folder), command("relocate", folder, folder), ""
    )
    removals = (
        python(index.remove, dataset.images[0], passes=1),
        command("remove", dataset.images[1], passes=1),
    )
    print_row("Remove one", *removals, "")
    training = command("train", folder, "--out", scratch / "model", passes=1)
    print_row("Train", python(comosearch.train, folder, passes=1), training, "")
    print_row(
        "Evaluate",
        python(evaluate, dataset, passes=1),
        command("eval", "ucid", folder, passes=1),
        "",
    )
    print_row("Demo", "", command("demo"), "")
    print_row(
        "`pack` and `unpack` 600 codes",
        python(lambda: comosearch.unpack(comosearch.pack(codes))),
        "",
        "",
    )
    print_row("`tanimoto` to 600 codes", python(comosearch.tanimoto, codes[0], codes), "", "")
    cold = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "cold")}
    print_row(
        "The very first search, which compiles",
        "",
        shown(run_process(COMO, "search", dataset.images[0], env=cold)[0]),
        "",
    )


if __name__ == "__main__":
    data_folder = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as temporary:
        os.environ["COMO_INDEX"] = os.path.join(temporary, "index")
        with Index() as opened:
            opened.add(data_folder / "ucid")
            with served() as requester:
                by_picture(inputs(data_folder, Path(temporary)), opened, requester)
                by_collection(data_folder, Path(temporary), opened, requester)
