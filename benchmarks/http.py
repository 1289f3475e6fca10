"""What `como serve` adds to a search, how it bears load, and how its page keeps up.

Run as `python -m benchmarks.http DATA`. It starts its own servers, on loopback.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As `como` does, so both sides run alike.

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.measure import (
    COMO,
    best_seconds,
    print_headings,
    print_row,
    sample_files,
    unindexed,
)
from comosearch.common.stamps import Stamp
from comosearch.index import Index
from comosearch.index.store.database import Store
from comosearch.index.store.files import files_under, put_file
from tests.images.making import dng

CLIENTS = 32
GRID_IMAGES = 100_000
SCREENFUL = 42
GROUPS = 200
FORM_TYPE = "multipart/form-data; boundary=edge-of-the-form"

_SCROLL = """async () => {
    const gaps = [], frame = () => new Promise(requestAnimationFrame);
    scrollTo(0, document.documentElement.scrollHeight / 2);
    for (let last = await frame(); gaps.length < 600; ) {
        scrollBy(0, 30);
        const now = await frame();
        gaps.push(now - last);
        last = now;
    }
    return gaps;
}"""
_FILL = """async () => {
    const isShown = (tile) =>
        tile.getBoundingClientRect().top > innerHeight || tile.querySelector("img")?.naturalWidth;
    for (;;) {
        await new Promise(requestAnimationFrame);
        const tiles = [...document.querySelectorAll(".tile")];
        if (tiles.length && tiles.every(isShown)) return performance.now();
    }
}"""
_SHOWN = """async (title) => {
    const isReady = () =>
        document.querySelector("dialog:has(footer[aria-busy=false]) h2")?.textContent === title &&
        [...document.querySelectorAll("dialog img")].filter((i) => i.naturalWidth).length > 1;
    while (!isReady()) await new Promise(requestAnimationFrame);
}"""


@contextmanager
def serving(folder, port=0, access="--no-token"):
    """Yield a server's process and its port, once it has printed its address."""
    command = [COMO, "serve", "--index", folder, "--port", str(port), access, "--json"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process, urlsplit(json.loads(process.stdout.readline())["url"]).port
        finally:
            process.terminate()


def form(content):
    start = b'--edge-of-the-form\r\nContent-Disposition: form-data; name="image"; filename="q"'
    return start + b"\r\n\r\n" + content + b"\r\n--edge-of-the-form--\r\n"


def ask(connection, address, content=None):
    if content is None:
        connection.request("GET", address)
    else:
        connection.request("POST", address, form(content), {"content-type": FORM_TYPE})
    return json.loads(connection.getresponse().read())["hits"]


def compare(title, in_python, over_http, queries, passes=5):
    """Each query's best time on each side. The sides take turns, so both meet the same noise."""
    times = [
        [[best_seconds(work, [query], 1) for query in queries] for work in (in_python, over_http)]
        for _ in range(passes)
    ]
    direct, served = (mean(map(min, zip(*side, strict=True))) for side in zip(*times, strict=True))
    figures = f"{served * 1e3:.1f} ms, against {direct * 1e3:.1f} ms in Python"
    print_row(title, f"{figures}: {served / direct:.2f} ×", "1.2 ×")


def measure_one_client(index, port, photos):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        upload = partial(ask, connection, "/api/search")
        first, *later = (best_seconds(upload, photos[:1], 1) * 1e3 for _ in range(11))
        figures = f"{first:.0f} ms, then {median(later):.0f} ms"
        print_row("First search after start-up", figures, "no compilation")
        compare("Search by upload", index.search, upload, photos)
    with closing(HTTPConnection("127.0.0.1", port)) as connection:

        def by_id(entry):
            return ask(connection, f"/api/search?id={entry.id}")

        compare("Search by id", index.search, by_id, index.entries()[::10])


async def bear_load(process, port, photos, clients, seconds):
    """Searches a second, how many failed, and the server's megabytes at each second.

    The clients share the server's cores, so they do as little as HTTP allows.
    """
    head = "POST /api/search HTTP/1.1\r\nhost: localhost\r\ncontent-type: {}\r\ncontent-length: {}"
    requests = cycle(
        head.format(FORM_TYPE, len(body)).encode() + b"\r\n\r\n" + body
        for body in map(form, photos)
    )
    outcomes, memory, started = [], [], time.perf_counter()

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            while time.perf_counter() < started + seconds:
                writer.write(next(requests))
                headers = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.search(rb"length: (\d+)", headers)[1]))
                outcomes.append(headers.startswith(b"HTTP/1.1 200") and b'"score"' in body)

    running = asyncio.gather(*(client() for _ in range(clients)))
    while not running.done():
        await asyncio.wait([running], timeout=1)
        memory.append(process.memory_info().rss / 1e6)
    await running
    return sum(outcomes) / (time.perf_counter() - started), outcomes.count(False), memory


def measure_many_clients(process, port, photos, seconds):
    alone, _, _ = asyncio.run(bear_load(process, port, photos, 1, seconds / 3))
    rate, errors, memory = asyncio.run(bear_load(process, port, photos, CLIENTS, seconds))
    title, sixth = f"{CLIENTS} clients for {seconds} s", max(len(memory) // 6, 1)
    figures = f"{rate:.0f} searches/s, against {alone:.0f} for one: {rate / alone:.2f} ×"
    print_row(f"{title}: throughput", figures, "1.5 ×")
    print_row(f"{title}: errors", errors, "0")
    early, late = max(memory[:sixth]), max(memory[-sixth:])
    print_row(f"{title}: memory", f"{early:.0f} MB at first, {late:.0f} MB at the end", "flat")


def make_large_index(folder, files):
    """Hard links to a few photos, entered without describing each one again."""
    (photos := folder / "photos").mkdir(parents=True)
    for file in files:
        shutil.copy(file, photos)
    with Index(folder / "index") as index:
        index.add(photos)
    with closing(Store(folder / "index")) as store, store.writing() as db:
        originals = list(files_under(db, str(photos)))
        for number in range(len(originals), GRID_IMAGES):
            path, stored = originals[number % len(originals)]
            os.link(path, link := photos / f"{number:06}.jpg")
            put_file(db, str(link), stored)
        # Each new link has changed its file's stamp.
        for path, stored in list(files_under(db, str(photos))):
            put_file(db, path, stored._replace(stamp=Stamp.of(path)))
    return folder / "index"


def make_camera_index(folder, data):
    """A screenful of 12-megapixel files: copies of a phone's HEIC, and of a DNG with a preview."""
    (photos := folder / "photos").mkdir(parents=True)
    rgb = np.asarray(Image.open(sample_files(data)[0]).resize((4032, 3024)))
    kinds = {"heic": (data / "formats/heic/arrow.heic").read_bytes(), "dng": dng(rgb, rgb)}
    with Index(folder / "index") as index:
        for number, (suffix, content) in zip(range(SCREENFUL), cycle(kinds.items())):
            (photos / f"{number}.{suffix}").write_bytes(content)
            index.add(photos)  # One at a time, so that a copy is recognised and not described.
    return folder / "index"


@contextmanager
def browser(profile):
    """Yield a tab of a browser that keeps its cache in `profile`, as a user's does."""
    options = {
        "executable_path": shutil.which("chromium"),
        "viewport": {"width": 1280, "height": 800},
    }
    with (
        sync_playwright() as driver,
        driver.chromium.launch_persistent_context(profile, **options) as context,
    ):
        yield context.new_page()


def seconds_to_fill(profile, port):
    with browser(profile) as page:
        page.wait_for_timeout(1500)  # The browser's own start is no part of it.
        page.goto(f"http://127.0.0.1:{port}/")
        return page.evaluate(_FILL) / 1e3


def measure_thumbnails(scratch, data):
    folder = make_camera_index(scratch / "camera", data)
    with serving(folder) as (_, port):
        first, again = (seconds_to_fill(scratch / name, port) for name in ("first", "other"))
    with serving(folder, port):
        restarted = seconds_to_fill(scratch / "first", port)
    title = "A screen of 12-megapixel HEIC and RAW"
    print_row(f"{title}: the first time", f"{first:.2f} s", "")
    print_row(f"{title}: again, in another browser", f"{again:.2f} s", "1 s")
    print_row(f"{title}: again, after both have restarted", f"{restarted:.2f} s", "1 s")


def measure_grid(scratch, files):
    with (
        serving(make_large_index(scratch / "large", files)) as (_, port),
        browser(scratch / "grid") as page,
    ):
        page.goto(f"http://127.0.0.1:{port}/")
        page.locator(".tile img").first.wait_for()
        gaps = page.evaluate(_SCROLL)
    figures = f"{1e3 / mean(gaps):.0f} frames/s; 95% within {quantiles(gaps, n=20)[-1]:.0f} ms"
    print_row(f"Scrolling a grid of {GRID_IMAGES:,}", figures, "smooth")


def measure_review(scratch, data):
    """Each group is a photo and an identical file, and S is pressed as soon as it can act."""
    for copy in ("photos", "photos/copies"):
        (scratch / copy).mkdir()
        for file in sorted((data / "ukbench").glob("*.jpg"))[::4][:GROUPS]:
            shutil.copy(file, scratch / copy)
    with Index(scratch / "review") as index:
        index.add(scratch / "photos")
        total = len(index.duplicates())
    with serving(index.folder, 0, "--token=t") as (_, port), browser(scratch / "reviewer") as page:
        page.goto(f"http://127.0.0.1:{port}/#token=t")
        page.get_by_role("link", name="Duplicates").click()
        page.get_by_role("button", name="Review", exact=True).click()
        started = time.perf_counter()
        for left in range(total, 0, -1):
            page.evaluate(_SHOWN, f"Group 1 of {left}")
            page.keyboard.press("s")
        seconds = time.perf_counter() - started
    figures = f"{seconds:.0f} s, or {seconds / total:.2f} s from a key to the next two pictures"
    print_row(f"Setting {total} groups aside by keyboard", figures, "quick")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds ukbench/ and formats/")
    parser.add_argument("--seconds", type=int, default=60, help="how long the load lasts")
    parser.add_argument("--index", type=Path, help="keep the index here, for the next run")
    arguments = parser.parse_args()
    files = sample_files(arguments.data)
    photos = list(map(unindexed, files))
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        with Index(arguments.index or scratch / "index") as index:
            index.add(arguments.data / "ukbench")
            print_headings("Measure", "Result", "Target")
            with serving(index.folder) as (process, port):
                measure_one_client(index, port, photos)
                measure_many_clients(process, port, photos, arguments.seconds)
        measure_thumbnails(scratch, arguments.data)
        measure_grid(scratch, files)
        measure_review(scratch, arguments.data)


if __name__ == "__main__":
    main()
