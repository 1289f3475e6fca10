import base64
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import comosearch
from comosearch.common.errors import StoreError
from comosearch.index import Index
from comosearch.web import create_app
from tests.support import como_json, needs_posix, painting, photo
from tests.web.serving import MARKUP, PART, encoded

REGION = ",".join(map(str, PART))


def names(response):
    assert response.status_code == 200, response.text
    return [hit["name"] for hit in response.json()["hits"]]


@pytest.fixture(scope="module")
def coffee(server):
    return server.index.parent / "photos" / "coffee.png"


def test_search_by_upload_answers_like_the_command(server, coffee):
    [expected] = como_json("search", coffee, "--region", REGION, "--index", server.index)
    files = {"image": ("mine.png", coffee.read_bytes())}
    answer = server.client.post("/api/search", files=files, params={"region": REGION}).json()
    assert answer["query"] == "mine.png"
    assert answer["hits"][0]["path"] == str(coffee)
    assert [{key: hit[key] for key in expected["hits"][0]} for hit in answer["hits"]] == (
        expected["hits"]
    )


def test_options_may_be_form_fields(server, coffee):
    files = {"image": coffee.read_bytes()}
    assert len(names(server.client.post("/api/search", files=files, data={"k": "2"}))) == 2
    assert server.client.post("/api/search", files=files, data={"k": "0"}).status_code == 422


@pytest.mark.parametrize("options", [{}, {"region": REGION}])
def test_search_by_id_equals_search_by_its_file(server, coffee, options):
    by_id = server.client.get("/api/search", params={"id": server.id_of(coffee.name), **options})
    by_file = server.client.post("/api/search", files={"image": coffee.read_bytes()}, data=options)
    assert by_id.json() == {"query": str(coffee), "hits": by_file.json()["hits"]}


def test_hits_come_in_pages_and_above_a_score(server):
    def search(**options):
        return names(server.client.get("/api/search", params={"id": cat, **options}))

    cat = server.id_of("cat.jpg")
    assert search(k=3) + search(k=3, offset=3) == search(k=6)
    assert search(min_score=0.95) == ["cat copy.jpg", "cat.jpg"]


def test_keywords_list_images_and_narrow_a_search(server):
    tagged = {"cat.jpg", "cat copy.jpg", "coffee.png"}
    assert set(names(server.client.get("/api/search?keyword=PHOTO"))) == tagged
    narrowed = {"id": server.id_of("scan.tiff"), "keyword": "photo"}
    assert set(names(server.client.get("/api/search", params=narrowed))) == tagged
    assert server.client.get("/api/keywords").json()["keywords"] == [
        {"keyword": MARKUP, "images": 8},
        {"keyword": "photo", "images": 3},
    ]
    [label] = server.client.get(f"/api/images/{server.id_of('cat.jpg')}").json()["labels"]
    assert label["outlines"] == [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]


def test_pages_cover_the_collection_once(server):
    pages = [server.client.get(f"/api/images?offset={n}&limit=4").json() for n in (0, 4, 8, 12)]
    paths = [image["path"] for page in pages for image in page["images"]]
    assert paths == sorted(map(str, (server.index.parent / "photos").iterdir()))
    assert {page["total"] for page in pages} == {11}
    assert server.client.get("/api/info").json()["images"] == 11


@pytest.mark.parametrize(("name", "seed"), [("scan.tiff", 1), ("phone.heic", 2)])
def test_any_format_has_a_jpeg_thumbnail(server, name, seed):
    response = server.client.get(f"/api/images/{server.id_of(name)}/thumbnail?size=160")
    shown = Image.open(BytesIO(response.content))
    assert (response.headers["content-type"], shown.format) == ("image/jpeg", "JPEG")
    expected = np.asarray(painting(seed).resize((160, 120)), float)
    assert np.abs(np.asarray(shown) - expected).mean() < 15


def test_a_preview_is_upright(server):
    (exif := Image.Exif())[274] = 6
    files = {"image": encoded(painting(0), "JPEG", exif=exif)}
    answer = server.client.post("/api/preview?size=80", files=files).json()
    assert (answer["width"], answer["height"]) == (240, 320)
    assert Image.open(BytesIO(base64.b64decode(answer["url"].split(",")[1]))).size == (60, 80)


def test_descriptors_are_those_of_the_library(server, coffee):
    x, y, width, height = PART
    with Index(server.index) as index:
        part = photo("coffee.png")[y : y + height, x : x + width]
        rgb = comosearch.images.load_picture(part, index.model.max_side).rgb
        expected = comosearch.describe(rgb, index.model.parameters).tolist()
    indexed = server.client.get(
        f"/api/images/{server.id_of(coffee.name)}/descriptor?region={REGION}"
    )
    sent = server.client.post("/api/descriptor", files={"image": encoded(Image.fromarray(part))})
    assert indexed.json()["codes"] == sent.json()["codes"] == expected


def test_many_clients_get_the_answers_that_one_does(server):
    def search(seed):
        return server.client.post("/api/search", files={"image": uploads[seed % 4]}).json()

    uploads = [encoded(painting(seed)) for seed in range(4)]
    with ThreadPoolExecutor(32) as clients:
        assert list(clients.map(search, range(32))) == list(map(search, range(4))) * 8


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/api/search", 422, "Give the id"),
        ("/api/search?id=999", 404, "no image 999"),
        (f"/api/images/{2**70}/thumbnail", 404, "no image"),
        ("/api/search?id=1&k=0", 422, "k: "),
        ("/api/search?id=1&k=1001", 422, "1000"),
        ("/api/search?id=1&offset=10001", 422, "10,000"),
        ("/api/search?id=1&min_score=nan", 422, "min_score"),
        ("/api/search?id=1&keywrod=sky", 422, "keywrod"),
        ("/api/search?id=1&region=1,2,3", 422, "x,y,width,height"),
        ("/api/search?id=1&region=9000,9000,5,5", 422, "covers no part"),
        ("/api/images/1/thumbnail?size=9999", 422, "2048"),
        ("/api/nothing", 404, "Not Found"),
        ("/api/preview", 405, "Not Allowed"),
    ],
)
def test_errors_are_json_with_a_reason(server, address, status, words):
    response = server.client.get(address)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_it_sees_what_is_indexed_while_it_runs(empty_server, add_painting):
    client, files = empty_server.client, {"image": encoded(painting(0))}
    assert names(client.post("/api/search", files=files)) == []
    add_painting("a.png")
    before = client.get("/api/health").json()["revision"]
    assert client.get("/api/duplicates").json()["groups"] == []

    size = add_painting("b.png").stat().st_size
    assert client.get("/api/health").json()["revision"] > before
    assert names(client.post("/api/search", files=files)) == ["a.png", "b.png"]
    assert client.get(f"/api/duplicates?revision={before}").json()["groups"] == []
    answer = client.get("/api/duplicates").json()
    assert [{image["name"] for image in group} for group in answer["groups"]] == [
        {"a.png", "b.png"}
    ]
    assert (answer["total"], answer["spare_files"], answer["spare_bytes"]) == (1, 1, size)


def test_a_cached_thumbnail_holds_until_the_file_changes(empty_server, add_painting):
    add_painting("a.png", seed=1)
    address = f"/api/images/{empty_server.id_of('a.png')}/thumbnail"
    first = empty_server.client.get(address)
    known = {"if-none-match": first.headers["etag"]}
    assert empty_server.client.get(address, headers=known).status_code == 304
    add_painting("a.png", seed=2)
    second = empty_server.client.get(address, headers=known)
    assert second.status_code == 200
    assert second.content != first.content


@needs_posix
def test_a_name_that_is_not_utf8_survives(empty_server, add_painting):
    path = add_painting(os.fsdecode(b"caf\xe9\n.png"))
    [image] = empty_server.client.get("/api/images").json()["images"]
    assert (image["path"], image["name"]) == (str(path), r"caf\xe9\n.png")
    assert empty_server.client.get(f"/api/images/{image['id']}/thumbnail").status_code == 200
    path.unlink()
    gone = empty_server.client.get(f"/api/images/{image['id']}/thumbnail")
    assert gone.status_code == 410
    assert r"caf\xe9\n.png: No such file" in gone.json()["detail"]


def test_slow_duplicates_report_progress_and_run_once(server, monkeypatch):
    started, may_finish, runs = threading.Event(), threading.Event(), []

    def slow(*, similar, progress, **others):
        runs.append(similar)
        progress("Comparing", 3, 11)
        started.set()
        may_finish.wait(30)
        return []

    with Index(server.index) as index:
        monkeypatch.setattr(index, "duplicates", slow)
        with TestClient(create_app(index), "http://localhost") as client:
            assert client.get("/api/duplicates?wait=0").status_code == 202
            started.wait(30)
            assert client.get("/api/duplicates?wait=0").json()["done"] == 3
            may_finish.set()
            assert [client.get("/api/duplicates").status_code for _ in range(2)] == [200, 200]
    assert runs == [False]


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(StoreError("The index is damaged."), 503, "damaged"), (KeyError("secret"), 500, "failed")],
)
def test_a_fault_of_the_server_is_json_too(server, monkeypatch, error, status, words):
    def fail():
        raise error

    with Index(server.index) as index:
        app = create_app(index)
        monkeypatch.setattr(index, "revision", fail)
        with TestClient(app, "http://localhost", raise_server_exceptions=False) as client:
            response = client.get("/api/health")
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_filters_narrow_listings_searches_and_duplicates(server):
    photos = str(server.index.with_name("photos"))
    for route, key in {"images": "images", "search?id=1": "hits", "duplicates": "groups"}.items():
        url = httpx.URL(f"/api/{route}")
        everything, inside, outside, dated, wrong = (
            server.client.get(url.copy_merge_params(options))
            for options in (
                {},
                {"in": photos},
                {"in": f"{photos}2"},
                {"since": 2019},
                {"until": "x"},
            )
        )
        assert inside.json()[key] == everything.json()[key] != []
        assert outside.json()[key] == dated.json()[key] == []
        assert (dated.json()["undated"], wrong.status_code) == (11, 422)
