"""A small collection, and the real server running on it."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile

import httpx
import pillow_heif
import uvicorn

from comosearch.index import Index, Label
from comosearch.web import create_app
from tests.support import COMO, painting, photo, save

TOKEN = "secret"
MARKUP = "<img src=x onerror=alert(1)>"
PART = (200, 60, 300, 260)
"""Where `part.png` was cut from `coffee.png`."""
LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]


def encoded(image, format="PNG", **options):
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


def make_collection(folder):
    """Eleven files, of which two are the same. Returns the folder of their index."""
    photos = folder / "photos"
    x, y, width, height = PART
    save(photo("coffee.png"), photos / "coffee.png")
    save(photo("coffee.png")[y : y + height, x : x + width], folder / "part.png")
    save(photo("chelsea.png"), photos / "cat.jpg")
    shutil.copy(photos / "cat.jpg", photos / "cat copy.jpg")
    save(painting(1), photos / "scan.tiff")
    pillow_heif.from_pillow(painting(2)).save(photos / "phone.heic")
    save(painting(3), photos / f"{MARKUP if os.name == 'posix' else '&lt;b&gt;'}.png")
    for seed in range(4, 9):
        save(painting(seed), photos / f"painting{seed}.jpg")

    def label(rgb):
        is_painting = rgb.shape[:2] == (240, 320)
        return [Label(MARKUP, 0.6, [])] if is_painting else [Label("photo", 0.9, [LEFT_HALF])]

    with Index(folder / "index") as index:
        index.add(photos)
        index.tag("test", label, max_side=640)
    return folder / "index"


@dataclass
class Server:
    process: subprocess.Popen | None
    link: str
    """As it was printed."""
    token: str | None
    index: Path
    client: httpx.Client
    preamble: list[bytes]
    """What was printed before the address."""

    @property
    def url(self):
        return self.link.partition("#")[0]

    def id_of(self, name):
        images = self.client.get("/api/images?limit=1000").json()["images"]
        return next(image["id"] for image in images if image["name"] == name)


@contextmanager
def serving(index, *options, **popen_options):
    """Run `como serve` on a free port. It must log no traceback."""
    command = [*COMO, "serve", "--index", index, "--port", "0", "--json", *options]
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, **popen_options) as process,
    ):
        try:
            preamble = []
            while (line := process.stdout.readline()) and not line.startswith(b"{"):
                preamble.append(line)
            if line:
                ready = json.loads(line)
                with httpx.Client(
                    base_url=ready["url"].partition("#")[0], timeout=60, trust_env=False
                ) as client:
                    yield Server(process, ready["url"], ready["token"], index, client, preamble)
        finally:
            process.terminate()
        process.wait()
        log.seek(0)
        said = log.read()
        assert line, said
        assert "Traceback" not in said, said


@contextmanager
def running(index, port=0, **options):
    """Serve on a thread of this process, which starts sooner. Its client has the token."""
    config = uvicorn.Config(create_app(index, token=TOKEN, **options), log_level="warning")
    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        headers = {"authorization": f"Bearer {TOKEN}"}
        try:
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
                yield Server(None, f"{url}#token={TOKEN}", TOKEN, index.folder, client, [])
        finally:
            server.should_exit = True
            thread.join()


def eventually(condition):
    """What `condition` gives, once that is true."""
    deadline = time.monotonic() + 90
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.05)
    return outcome


def add_twins(photos, count, first=0):
    """`count` small paintings, each with an identical file under `twins`."""
    (photos / "twins").mkdir(exist_ok=True)
    for seed in range(first, first + count):
        path = save(painting(seed, (96, 72)), photos / f"{seed:03}.png")
        shutil.copy(path, photos / "twins" / f"{seed:03} copy.png")


@contextmanager
def proxying(server):
    """Yield the address of a proxy that, as nginx does, rewrites the Host and strips a prefix.

    It drops the Sec-Fetch headers, which browsers do not send over plain HTTP to another machine.
    """

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            dropped = ("host", "sec-fetch")
            headers = {k: v for k, v in self.headers.items() if not k.lower().startswith(dropped)}
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            upstream = HTTPConnection("127.0.0.1", server.client.base_url.port)
            upstream.request(self.command, self.path.removeprefix("/photos"), body, headers)
            with upstream.getresponse() as answer:
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.send_header("connection", "close")
                self.end_headers()
                self.wfile.write(answer.read())
            upstream.close()

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/photos/"
        proxy.shutdown()
