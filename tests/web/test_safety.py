import http.client
import struct
import tempfile
import zlib

import pytest
from fastapi.testclient import TestClient

from comosearch.index import Index
from comosearch.web import create_app, limits
from tests.support import needs_posix, painting, save
from tests.web.serving import encoded

THUMBNAIL = "/api/images/1/thumbnail"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(host, 200) for host in ("localhost", "LocalHost:80", "127.0.0.1:1", "[::1]:8000")],
        *[(host, 400) for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test")],
        *[(host, 400) for host in ("other.test:80@localhost", "0.0.0.0", "")],
    ],
)
def test_the_host_header_must_name_this_machine(server, host, status):
    for address in ("/", THUMBNAIL):
        assert server.client.get(address, headers={"host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "document"},
    ],
)
def test_other_sites_are_refused(server, headers):
    for method, address in (("GET", THUMBNAIL), ("POST", "/api/search"), ("OPTIONS", "/api/info")):
        response = server.client.request(method, address, headers=headers)
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers


def test_a_link_on_another_site_opens_the_page(server):
    headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert server.client.get("/", headers=headers).status_code == 200


def test_answers_forbid_embedding_and_shared_caches(server):
    headers = server.client.get(THUMBNAIL).headers
    assert headers["cross-origin-resource-policy"] == "same-origin"
    assert "private" in headers["cache-control"]
    assert "frame-ancestors 'none'" in server.client.get("/").headers["content-security-policy"]
    assert server.client.get("/api/images").headers["cache-control"] == "no-store"


def test_by_default_every_call_needs_the_generated_token(locked_server):
    client, token = locked_server.client, locked_server.token
    assert len(token) >= 32
    assert locked_server.link.endswith(f"#token={token}")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            for given in ("", f"Bearer {token[:-1]}", f"Basic {token}", "Bearer é"):
                headers = {"authorization": given.encode()}
                assert client.request(method, path.format(id=1), headers=headers).status_code == 401
    headers = {"authorization": f"Bearer {token}", "host": "photos.test"}
    assert client.get(THUMBNAIL, headers=headers).status_code == 200


def test_no_request_names_a_path(server):
    query = server.index.parent / "part.png"
    assert server.client.post("/api/search", files={"image": (None, str(query))}).status_code == 422
    assert server.client.get("/api/search", params={"id": str(query)}).status_code == 422
    assert server.client.get("/static/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize("swapped", ["file", "folder"])
@needs_posix
def test_a_link_in_place_of_an_indexed_file_is_not_followed(
    empty_server, add_painting, tmp_path, swapped
):
    path, private = add_painting("a.png"), save(painting(9), tmp_path / "private" / "a.png")
    id_ = empty_server.id_of("a.png")
    assert empty_server.client.get(f"/api/images/{id_}/thumbnail").status_code == 200
    link, target = (path, private) if swapped == "file" else (path.parent, private.parent)
    link.rename(tmp_path / "aside")
    link.symlink_to(target)
    for address in (
        f"/api/images/{id_}/thumbnail",
        f"/api/images/{id_}/descriptor",
        f"/api/search?id={id_}&region=0,0,99,99",
    ):
        response = empty_server.client.get(address)
        assert response.status_code == 410
        assert "a link has taken its place" in response.json()["detail"]
    link.unlink()


def test_too_many_bytes_are_refused_before_they_are_sent(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=30)
    connection.request("POST", "/api/search", headers={"content-length": limits.UPLOAD_BYTES + 1})
    response = connection.getresponse()
    assert response.status == 413
    assert b"256" in response.read()
    connection.close()


def test_too_many_pixels_are_refused_from_the_header_alone(server):
    header = b"IHDR" + struct.pack(">II5B", 20_000, 20_000, 8, 2, 0, 0, 0)
    start = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header))
    response = server.client.post("/api/search", files={"image": start + b"\0\0\0\0IDAT"})
    assert response.status_code == 413
    assert "300 megapixels" in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"files": {"image": ("notes.txt", b"hello")}}, 415, "notes.txt: not a readable"),
        ({"files": {"image": b""}}, 415, "empty"),
        ({"files": {"image": encoded(painting(0), "JPEG")[:2000]}}, 415, "cut off"),
        ({"files": {"photo": b"x"}}, 422, "field `image`"),
        ({"files": [("image", b"x"), ("image", b"y")]}, 400, "Too many files"),
        ({"json": {"image": "a.jpg"}}, 415, "multipart"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
    ],
)
def test_an_upload_that_is_no_picture_gets_a_reason(server, body, status, words):
    response = server.client.post("/api/search", **body)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_uploads_stay_in_memory_and_within_the_limit(server, monkeypatch, tmp_path):
    files = {"image": encoded(painting(0).resize((1200, 900)), "BMP")}
    with Index(server.index) as index, TestClient(create_app(index), "http://localhost") as client:
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))  # Spooling would fail.
        assert client.post("/api/search", files=files).status_code == 200

        monkeypatch.setattr(limits, "UPLOAD_BYTES", 1_000_000)
        request = client.build_request("POST", "/api/search", files=files)
        del request.headers["content-length"]
        assert client.send(request).status_code == 413
