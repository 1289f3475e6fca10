import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from fastapi import APIRouter, FastAPI
from fastapi.testclient import TestClient

from comosearch import ComoError, Index
from comosearch.web import create_app, serve
from comosearch.web.tokens import kept_token
from tests.web.serving import proxying


def test_python_serves_with_the_same_token_as_the_command(locked_server):
    code = "import sys, comosearch as c, comosearch.web as w; w.serve(c.Index(sys.argv[1]), port=0)"
    command = [sys.executable, "-c", code, locked_server.index]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, token = process.stdout.readline().strip().split("#token=")
            assert locked_server.client.get(f"{url}api/images").status_code == 401
        finally:
            process.terminate()
    assert token == locked_server.token


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has XDG_CONFIG_HOME")
def test_a_kept_token_is_private_and_is_renewed_if_it_was_not(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    first = kept_token(Path("a"))
    [file] = tmp_path.glob("como-search/tokens/*")
    assert file.stat().st_mode & 0o777 == 0o600
    assert kept_token(Path("a")) == first != kept_token(Path("b"))
    file.chmod(0o644)
    assert kept_token(Path("a")) != first
    file.write_text("")
    assert len(kept_token(Path("a"))) == len(first)
    monkeypatch.setenv("XDG_CONFIG_HOME", os.devnull)
    assert kept_token(Path("a")) != kept_token(Path("a"))


def test_the_token_is_needed_and_is_enough_behind_a_proxy_on_loopback(locked_server):
    files = {"image": (locked_server.index.parent / "part.png").read_bytes()}
    with proxying(locked_server) as address, httpx.Client(trust_env=False, timeout=60) as client:
        client.headers["origin"] = "http://photos.test"
        assert client.get(f"{address}api/images/1/thumbnail").status_code == 401
        assert client.post(f"{address}api/search", files=files).status_code == 401
        client.headers["authorization"] = f"Bearer {locked_server.token}"
        found = client.post(f"{address}api/search", files=files).json()
    assert found["hits"][0]["name"] == "coffee.png"


def test_the_token_is_needed_when_mounted_under_a_prefix(server):
    with Index(server.index) as index:
        (site := FastAPI()).mount("/photos", create_app(index, token="secret"))
        client = TestClient(site)
        assert client.get("/photos/").status_code == 200
        assert client.get("/photos/api/images").status_code == 401
        assert client.get(
            "/photos/api/images", headers={"authorization": "Bearer secret"}
        ).is_success


def test_without_a_token_nothing_changes_and_no_other_device_is_served(server, monkeypatch):
    (router := APIRouter()).post("/api/change")(lambda: "changed")
    monkeypatch.setattr("comosearch.web.app.router", router)
    with Index(server.index) as index:
        assert (
            TestClient(create_app(index), "http://localhost").post("/api/change").status_code == 403
        )
        with pytest.raises(ComoError, match="needs a token"):
            serve(index, "0.0.0.0", 0, no_token=True)
        with pytest.raises(ComoError, match="ASCII"):
            create_app(index, token="")
