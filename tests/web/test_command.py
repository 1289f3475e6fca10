import os
import re
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import httpx
import psutil
import pytest

from comosearch.web import Control, serve
from tests.support import COMO, ROOT, como, needs_posix
from tests.web.serving import eventually, serving


def test_it_listens_on_loopback_alone(locked_server):
    connections = psutil.Process(locked_server.process.pid).net_connections()
    assert [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


@needs_posix
def test_it_prints_the_link_with_your_token_and_stops_at_ctrl_c(server):
    command = [*COMO, "serve", "--port", "0", "--index", server.index]
    environment = os.environ | {"COMO_TOKEN": "my+own&secret"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            line = process.stdout.readline()
            [url] = re.findall(r"http://127.0.0.1:\d+/", line)
            assert line == f"Serving 11 images at {url}#token=my%2Bown%26secret\n"
            assert server.client.get(f"{url}api/info").status_code == 401
            headers = {"authorization": "Bearer my+own&secret"}
            assert server.client.get(f"{url}api/info", headers=headers).status_code == 200
        finally:
            process.send_signal(signal.SIGINT)
        said = "".join(process.communicate(timeout=30))
    assert said.splitlines() == ["Getting ready...", "Press Ctrl-C to stop.", "Stopped."]


@needs_posix
def test_it_stops_promptly_while_a_request_is_unfinished(server):
    with serving(server.index, "--no-token") as fresh:
        connection = HTTPConnection("127.0.0.1", fresh.client.base_url.port)
        headers = {"content-type": "multipart/form-data; boundary=a", "content-length": "999"}
        connection.request("POST", "/api/search", headers=headers)
        assert fresh.client.get("/api/health").is_success
        fresh.process.send_signal(signal.SIGINT)
        assert fresh.process.wait(timeout=30) == 130
        connection.close()


def test_a_port_in_use_and_a_missing_index_are_explained(server):
    port = server.client.base_url.port
    assert "--port" in como("serve", "--port", port, "--index", server.index, status=1).stderr
    assert "como index" in como("serve", "--read-only", status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hides the link in a file")
def test_with_no_index_it_opens_the_welcome_and_shows_no_other_account_the_token(tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened')
    browser.chmod(0o700)
    environment = os.environ | {"BROWSER": str(browser)}
    command = [*COMO, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().split()[-1]
            opened = eventually(lambda: "".join(p.read_text() for p in tmp_path.glob("opened")))
            page = Path(opened.strip().removeprefix("file://"))
            assert link in page.read_text()
            assert page.stat().st_mode & 0o777 == 0o600
            url, token = link.split("#token=")
            headers = {"authorization": f"Bearer {token}"}
            status = httpx.get(f"{url}api/status", headers=headers, trust_env=False).json()
            assert (status["images"], status["read_only"], status["watching"]) == (0, None, True)
        finally:
            process.send_signal(signal.SIGINT)
    assert not page.exists()


@pytest.mark.parametrize(
    ("host", "options", "control", "watch"),
    [
        ("127.0.0.1", {}, Control.THIS_MACHINE, True),
        ("127.0.0.1", {"no_token": True}, Control.NOBODY, False),
        ("127.0.0.1", {"allow_changes": False}, Control.NOBODY, False),
        ("0.0.0.0", {}, Control.NOBODY, True),
        ("0.0.0.0", {"allow_changes": True}, Control.ANY_DEVICE, True),
    ],
)
def test_off_loopback_changes_must_be_allowed(index, monkeypatch, host, options, control, watch):
    def create_app(index, *, token, **chosen):
        raise LookupError(chosen)

    monkeypatch.setattr("comosearch.web.server.create_app", create_app)
    with pytest.raises(LookupError) as stop:
        serve(index, host, 0, **options)
    assert stop.value.args == ({"control": control, "watch": watch},)


@needs_posix
def test_the_demo_ends_by_offering_a_page_that_only_reads(server):
    terminal, other_end = os.openpty()
    os.write(terminal, b"y\n")
    command = [*COMO, "demo", server.index.with_name("photos")]
    streams = {"stdin": other_end, "stdout": other_end, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"BROWSER": "true"}, **streams) as process:
        os.close(other_end)
        try:
            with open(terminal, encoding="utf-8", closefd=False) as lines:
                link = next(line for line in lines if "#token=" in line).split()[-1]
            url, token = link.split("#token=")
            headers = {"authorization": f"Bearer {token}"}
            status = httpx.get(f"{url}api/status", headers=headers, trust_env=False).json()
            assert status["images"] > 11
            assert status["read_only"]
        finally:
            process.send_signal(signal.SIGINT)
    os.close(terminal)


@pytest.mark.parametrize(
    "option", [("--port", "70000"), ("--host", ""), ("--token", ""), ("--no-token", "--token=a")]
)
def test_a_wrong_call_exits_with_2(option):
    assert option[0] in como("serve", *option, status=2).stderr


def test_a_missing_extra_says_how_to_install_it():
    code = "import sys, comosearch.cli as c; sys.modules['fastapi'] = None; c.main()"
    result = subprocess.run([sys.executable, "-c", code, "serve"], capture_output=True, text=True)
    assert result.returncode == 1
    assert 'pip install ".[web]"' in result.stderr


def test_no_request_compiles_or_loads_an_inner_loop(server):
    """Numba reports each use of its cache, which precedes any compilation."""
    photos, environment = server.index.parent / "photos", {"NUMBA_DEBUG_CACHE": "1"}
    with serving(
        server.index, "--no-token", env=os.environ | environment | {"PYTHONUNBUFFERED": "1"}
    ) as fresh:
        for path in (*photos.iterdir(), photos.parent / "part.png"):
            for address in ("/api/search", "/api/search?region=9,9,40,50", "/api/descriptor"):
                assert fresh.client.post(address, files={"image": path.read_bytes()}).is_success
        for address in ("search?id=1", "search?id=1&keyword=photo", "duplicates?similar=true"):
            assert fresh.client.get(f"/api/{address}").is_success
        fresh.process.terminate()
        assert fresh.process.stdout.read() == b""
    assert any(b"[cache]" in line for line in fresh.preamble)


@needs_posix
def test_the_examples_in_the_manual_run(locked_server, tmp_path):
    server = locked_server
    manual = (ROOT / "docs" / "web.md").read_text()
    [script] = re.findall(r"```sh\n(api.*?)```", manual, re.DOTALL)
    (tmp_path / "photo.jpg").write_bytes((server.index.parent / "photos" / "cat.jpg").read_bytes())
    script = script.replace("localhost:8000/", server.url).replace("curl ", "curl -fsS ")
    script = f"TOKEN={server.token}\n{script}"
    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)
    assert "cat copy.jpg" in output
    assert (tmp_path / "1.jpg").read_bytes().startswith(b"\xff\xd8")
