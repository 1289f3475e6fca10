"""What the server changes, by itself or when asked, and who may ask."""

import os
import shutil
import threading
from io import BytesIO

import httpx
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image, ImageDraw

from comosearch.common.errors import BusyError, StoreError
from comosearch.index import Index, IndexReport
from comosearch.index.ingest import describing
from comosearch.web import Control, create_app
from tests.support import needs_posix, painting, photo, save
from tests.web.serving import TOKEN, add_twins, eventually, proxying

CONTROLLED = [
    *(("GET", name) for name in ("disk", "semantic", "duplicates/aside")),
    *(("POST", name) for name in ("folders", "folders/remove", "refresh", "semantic")),
    *(("POST", f"duplicates/{step}") for step in ("clean", "keeper", "dismiss", "undo")),
    *(("POST", f"duplicates/{step}") for step in ("restore", "reconsider")),
]


def names(server, **options):
    images = server.client.get("/api/images", params=options).json()["images"]
    return [image["name"] for image in images]


def settled(server):
    status = server.client.get("/api/status").json()
    return status["activity"] is None and status


def groups(server, **options):
    answer = server.client.get("/api/duplicates", params=options).json()
    return dict(zip(answer["keys"], answer["groups"], strict=True))


def step(server, name, status=200, **body):
    response = server.client.post(f"/api/duplicates/{name}", json=body)
    assert response.status_code == status, response.text
    return response.json()


@pytest.mark.parametrize(
    ("control", "headers", "may"),
    [
        (Control.NOBODY, {}, False),
        (Control.THIS_MACHINE, {}, True),
        (Control.THIS_MACHINE, {"origin": "http://localhost"}, True),
        (Control.THIS_MACHINE, {"origin": "http://localhost:1"}, False),
        (Control.THIS_MACHINE, {"origin": "null"}, False),
        (Control.THIS_MACHINE, {"referer": "http://photos.test/"}, False),
        (Control.THIS_MACHINE, {"host": "photos.test"}, False),
        (Control.THIS_MACHINE, {"x-forwarded-for": "127.0.0.2"}, False),
        (Control.ANY_DEVICE, {"host": "photos.test", "origin": "http://photos.test"}, True),
        (Control.ANY_DEVICE, {"host": "photos.test", "origin": "http://other.test"}, False),
        (Control.ANY_DEVICE, {"sec-fetch-site": "cross-site"}, False),
    ],
)
def test_who_may_list_the_disk_and_make_changes(index, monkeypatch, control, headers, may):
    monkeypatch.setattr("comosearch.web.app.warm_up", lambda index: None)
    app = create_app(index, token=TOKEN, control=control)
    client = TestClient(app, "http://localhost", headers={"authorization": f"Bearer {TOKEN}"})
    for method, path in CONTROLLED[: 1 if may else None]:
        response = client.request(method, f"/api/{path}", headers=headers)
        assert response.status_code == (200 if may else 403), path


def test_every_route_that_changes_something_is_controlled(server):
    paths = server.client.get("/openapi.json").json()["paths"]
    posts = {path.removeprefix("/api/") for path in paths if "post" in paths[path]}
    assert posts - {path for _, path in CONTROLLED} == {"search", "descriptor", "preview"}
    for method, path in CONTROLLED:
        assert server.client.request(method, f"/api/{path}").status_code == 403


def test_a_page_behind_a_proxy_reads_but_changes_nothing(manager):
    headers = {"authorization": f"Bearer {TOKEN}", "origin": "http://photos.test"}
    with proxying(manager) as address, httpx.Client(headers=headers, trust_env=False) as client:
        assert "--allow-changes" in client.get(f"{address}api/status").json()["read_only"]
        assert client.get(f"{address}api/disk").status_code == 403


def test_a_folder_is_added_followed_and_removed(watcher, photos, tmp_path):
    client = watcher.client
    save(painting(0), photos / "a.png")
    (photos / "broken.jpg").write_bytes(b"no picture")
    (photos / "clip.mp4").write_bytes(b"a film")
    listing = client.get("/api/disk", params={"path": f'"{tmp_path}"'}).json()
    assert [folder["name"] for folder in listing["folders"]] == ["index", "Pictures"]
    for wrong in (str(photos / "a.png"), "Pictures", str(photos / "nowhere")):
        assert client.post("/api/folders", json={"path": wrong}).status_code == 422
    assert client.post("/api/folders", json={"path": str(photos)}).status_code == 202
    eventually(lambda: client.get("/api/skipped").json()["left_out"] == "1 video (mp4)")
    [skipped] = client.get("/api/skipped").json()["files"]
    assert (skipped["name"], names(watcher)) == ("broken.jpg", ["a.png"])
    assert "not a readable" in skipped["reason"]

    save(painting(1), photos / "new" / "b.png")
    (photos / "a.png").rename(photos / "renamed.png")
    eventually(lambda: names(watcher) == ["b.png", "renamed.png"])

    # What was taken out of the index stays out, however the rest changes.
    assert client.post("/api/folders/remove", json={"path": str(photos / "new")}).is_success
    save(painting(2), photos / "c.png")
    eventually(lambda: names(watcher) == ["c.png", "renamed.png"])
    assert client.post("/api/folders/remove", json={"path": str(photos)}).json() == {"removed": 2}
    assert (eventually(lambda: settled(watcher))["folders"], names(watcher)) == ([], [])
    assert (photos / "c.png").exists()


@needs_posix
def test_a_drive_that_goes_and_comes_back_is_followed(watcher, index, photos):
    save(painting(0), photos / "a.png")
    index.add(photos)
    away = photos.rename(photos.with_name("away"))
    eventually(lambda: not watcher.client.get("/api/status").json()["folders"][0]["in_reach"])
    save(painting(1), away / "b.png")
    assert names(watcher) == ["a.png"]
    away.rename(photos)
    eventually(lambda: names(watcher) == ["a.png", "b.png"])


def test_indexing_makes_way_for_another_writer_and_goes_on(manager, photos, tmp_path, monkeypatch):
    def slowly(model, jobs):
        other_is_done.wait(0.5)
        return describe(model, jobs)

    other_is_done, describe = threading.Event(), describing.describe_files
    for seed in range(40):
        save(painting(seed, (64, 48)), photos / f"{seed}.png")
    monkeypatch.setattr(describing, "describe_files", slowly)
    manager.client.post("/api/folders", json={"path": str(photos)})
    eventually(lambda: names(manager))
    with Index(manager.index) as other:
        other.add(save(painting(99), tmp_path / "other" / "other.png"))
        assert len(other) < 41
    other_is_done.set()
    eventually(lambda: len(names(manager)) == 41)


def test_waiting_for_a_command_to_finish_is_no_trouble(manager, index, photos, monkeypatch):
    def add(*paths, progress):
        tries.append(manager.client.get("/api/status").json()["trouble"])
        if len(tries) < 3:
            raise (BusyError, StoreError)[len(tries) - 1]("The disk is full.")
        return IndexReport()

    tries = []
    monkeypatch.setattr("comosearch.web.upkeep._SECONDS_BEFORE_RETRYING", 0)
    monkeypatch.setattr(index, "add", add)
    manager.client.post("/api/folders", json={"path": str(photos)})
    eventually(lambda: len(tries) == 3 and not manager.client.get("/api/status").json()["trouble"])
    assert tries == [None, None, "The disk is full."]


@needs_posix
def test_a_folder_whose_name_is_not_utf8_can_be_chosen(manager, photos):
    save(painting(0), photos / os.fsdecode(b"caf\xe9") / "a.png")
    [folder] = manager.client.get("/api/disk", params={"path": str(photos)}).json()["folders"]
    assert manager.client.post("/api/folders", json={"path": folder["path"]}).is_success
    eventually(lambda: names(manager, **{"in": folder["path"]}) == ["a.png"])


def test_pixels_and_bytes_are_those_that_were_indexed_or_none(manager, index, photos):
    path = save(painting(0), photos / "page.html.png")
    painting(1).save(photos / "scan.tiff", save_all=True, append_images=[painting(2, (240, 320))])
    index.add(photos)
    (entry, scan), client = index.entries(), manager.client
    original = client.get(f"/api/images/{entry.id}/original")
    assert original.content == path.read_bytes()
    assert original.headers["content-type"] == "application/octet-stream"
    assert original.headers["content-disposition"] == "attachment; filename*=UTF-8''page.html.png"
    for route in ("thumbnail?size=320&frame=1", "full?frame=1"):
        second = Image.open(BytesIO(client.get(f"/api/images/{scan.id}/{route}").content))
        assert np.abs(np.asarray(second, float) - np.asarray(painting(2, (240, 320)))).mean() < 15
    assert client.get(f"/api/images/{scan.id}?frame=1").json()["width"] == 240
    for region in ("", "&region=20,20,200,250"):
        best = client.get(f"/api/search?id={scan.id}&frame=1{region}").json()["hits"][0]
        assert (best["name"], best["frame"]) == ("scan.tiff", 1)

    pinned = [f"{route}?digest={entry.digest}" for route in ("thumbnail", "full", "descriptor")]
    for change, status in ((os.utime, 200), (painting(3).save, 409), (os.remove, 410)):
        change(path)
        for route in ("original", *pinned):
            assert client.get(f"/api/images/{entry.id}/{route}").status_code == status


def test_review_steps_show_at_once_and_are_undone_in_turn(manager, index, photos, monkeypatch):
    add_twins(photos, 3)
    index.add(photos)
    before = groups(manager)
    monkeypatch.setattr(index, "duplicates", None)  # No step may run over the whole library.
    (first, moved), (second, _), (third, chosen) = before.items()
    assert step(manager, "clean", group=first)["files"] == 1
    assert os.path.exists(moved[1]["path"])
    assert step(manager, "clean", group=first, apply=True)["bytes"] == moved[1]["size"]
    assert (os.path.exists(moved[0]["path"]), os.path.exists(moved[1]["path"])) == (True, False)
    step(manager, "clean", 409, group=first, apply=True)
    step(manager, "dismiss", group=second)
    step(manager, "keeper", group=third, id=chosen[1]["id"])
    [(key, [keeper, other])] = groups(manager, patched=True).items()
    assert (keeper["id"], other["relation"]) == (chosen[1]["id"], "identical")
    step(manager, "keeper", group=key, id=other["id"])
    step(manager, "undo")
    assert Index.duplicates(index)[0][0].id == keeper["id"]

    assert [step(manager, "undo")["files"] for _ in range(3)] == [0, 0, 1]
    step(manager, "undo", 409)
    paths = [[file["path"] for file in group] for group in before.values()]
    assert [[f["path"] for f in g] for g in groups(manager, patched=True).values()] == paths
    assert [[file.path for file in group] for group in Index.duplicates(index)] == paths


def test_setting_all_aside_moves_only_what_was_shown(manager, index, photos):
    add_twins(photos, 2)
    index.add(photos)
    preferred = {"prefer": str(photos / "twins")}
    step(manager, "clean", 409, apply=True, **preferred)
    groups(manager, **preferred)
    plan = step(manager, "clean", **preferred)["plan"]
    add_twins(photos, 1, first=2)
    index.add()
    groups(manager, **preferred)
    step(manager, "clean", 409, apply=True, plan=plan, **preferred)
    plan = step(manager, "clean", **preferred)["plan"]
    assert step(manager, "clean", apply=True, plan=plan, **preferred)["files"] == 3
    assert list(photos.glob("*.png")) == []
    assert manager.client.get("/api/duplicates/aside").json()["files"] == 3
    assert step(manager, "restore")["files"] == len(list(photos.glob("*.png"))) == 3


def test_a_deleted_or_edited_file_leaves_its_group_before_it_is_indexed(manager, index, photos):
    add_twins(photos, 3)
    index.add(photos)
    gone, edited, whole = groups(manager).values()
    os.remove(gone[0]["path"])
    shutil.copy(whole[0]["path"], edited[1]["path"])
    assert list(groups(manager, patched=True).values()) == [whole]


def test_differences_are_ringed_and_nothing_else_is(manager, index, photos):
    (captioned := Image.fromarray(photo("coffee.png"))).save(photos / "a.png")
    ImageDraw.Draw(captioned).text((30, 20), "Coffee", "white", font_size=40)
    captioned.save(photos / "b.png")
    index.add(photos)
    [(key, [_, edit])] = groups(manager).items()
    marks = manager.client.get(f"/api/duplicates/differences?group={key}&id={edit['id']}")
    left, top, right, bottom = Image.open(BytesIO(marks.content)).getchannel("A").getbbox()
    assert (left, top, right, bottom) == pytest.approx((30, 28, 150, 62), abs=16)
