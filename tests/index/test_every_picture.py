import os
import sqlite3
import sys
from base64 import b64decode
from contextlib import closing
from dataclasses import asdict
from io import BytesIO
from types import SimpleNamespace

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageDraw

from comosearch import Index, load_image
from comosearch.reports.sheets import write_search_sheet
from tests.images.making import difference, dng, psd
from tests.support import como, como_json, painting, save


def names(entries):
    return [os.path.basename(entry.path) for entry in entries]


def left_out(report):
    return {kind: counts for kind, counts in asdict(report.left_out).items() if counts}


def album(path, seeds, **options):
    first, *rest = map(painting, seeds)
    return save(first, path, save_all=True, append_images=rest, **options)


@pytest.fixture
def rarer(photos):
    """Paintings 0 to 3 again, each in another format."""
    rgb = [np.asarray(painting(seed)) for seed in range(4)]
    (photos / "0.dng").write_bytes(dng(rgb[0]))
    (photos / "1.jxl").write_bytes(imagecodecs.jpegxl_encode(rgb[1], effort=1))
    (photos / "2.psd").write_bytes(psd(rgb[2].transpose(2, 0, 1)))
    save(rgb[3], photos / "3.jp2")
    return ["0.dng", "1.jxl", "2.psd", "3.jp2"]


def test_the_rarer_formats_wait_for_the_extra_and_outlast_it(tmp_path, photos, rarer, monkeypatch):
    def refresh_without_the_extra():
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "rawpy", None)
            patch.setitem(sys.modules, "imagecodecs", None)
            return index.add(photos)

    with Index(tmp_path / "index") as index:
        report = refresh_without_the_extra()
        assert (report.added, report.skipped) == (8, [])
        assert report.left_out.summary() == "2 pictures for lack of the 'formats' extra (dng, jxl)"
        assert index.add().added == 2
        for seed, name in enumerate(rarer):
            assert set(names(index.search(photos / name, 2))) == {name, f"{seed}.png"}
        assert refresh_without_the_extra().unchanged == 10


@pytest.mark.parametrize("name", ["album.tif", "album.gif"])
def test_a_later_frame_is_found_once_and_shown(index, photos, tmp_path, name):
    album(photos / name, [10, 11, 12, 13])
    assert index.add().added == 1
    hits = index.search(painting(12), 20)
    assert (names(hits)[0], hits[0].frame, hits[0].confirmed) == (name, 2, True)
    assert names(hits).count(name) == 1
    write_search_sheet(tmp_path / "sheet.html", [(None, hits[:1])], keyword="")
    page = (tmp_path / "sheet.html").read_text("utf-8")
    shown = Image.open(BytesIO(b64decode(page.split("base64,")[1].split('"')[0])))
    assert difference(np.asarray(shown), load_image(painting(12))) < 20
    assert "page 3" in page


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pages_that_cannot_be_read_are_told(index, photos):
    content = album(photos / "cut.tif", [10, 11, 12]).read_bytes()
    (photos / "cut.tif").write_bytes(content[: len(content) * 9 // 10])
    report = index.add()
    assert (report.added, report.skipped) == (1, [])
    assert [problem.reason[:21] for problem in report.incomplete] == ["page 3 cannot be read"]
    assert index.search(painting(11))[0].frame == 1


def test_the_summary_and_json_count_what_was_left_out(photos, tmp_path):
    for name in ("a.mp4", "b.MP4", "sub/c.mov", "0.xmp", "README", "._0.png", "Secret/d.avi"):
        (photos / name).parent.mkdir(exist_ok=True)
        (photos / name).write_bytes(b"\0\0\0\x18ftypmp42")
    save(painting(7), photos / ".hidden.png")
    save(painting(7), photos / "$RECYCLE.BIN/a.png")
    arguments = ("index", photos, photos / "sub", "--exclude", "secret", "--index", tmp_path / "i")
    assert como(*arguments).stdout.splitlines()[1] == (
        "Left out: 3 videos (mp4, mov), 1 hidden picture (png), 2 other files (no suffix, xmp), "
        "1 hidden or trash folder ($RECYCLE.BIN)."
    )
    assert como_json(*arguments)[0]["left_out"]["videos"] == {"mp4": 2, "mov": 1}


@pytest.mark.parametrize("mark", [{"st_file_attributes": 0x400020}, {"st_flags": 0x40000000}])
def test_a_placeholder_is_never_opened_and_keeps_its_entry(index, photos, monkeypatch, mark):
    save(painting(7), photos / "new.png")
    save(painting(8), photos / "no suffix", format="PNG")
    os.utime(photos / "0.png", (1, 1))
    in_the_cloud = {str(photos / name) for name in ("0.png", "new.png", "no suffix")}
    real_stat, real_open = os.stat, open

    def stat(path, **options):
        status = real_stat(path, **options)
        if path not in in_the_cloud:
            return status
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | mark)

    def watched_open(path, *arguments, **options):
        downloaded.extend({path} & in_the_cloud)
        return real_open(path, *arguments, **options)

    downloaded = []
    with closing(sqlite3.connect(index.info().path + "/index.sqlite")) as db, db:
        db.execute("UPDATE contents SET reader = 0")
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", stat)
        patch.setattr("builtins.open", watched_open)
        report, waiting = index.add(), index.upgrade().waiting
    assert (downloaded, report.unchanged, waiting, len(index)) == ([], 6, 1, 6)
    assert left_out(report) == {"in_the_cloud": {"png": 1}, "other_files": {"": 1}}
    assert index.add().added == 2


def test_an_icloud_stub_keeps_the_entry_of_its_file(index, photos):
    for name in ("sub/4.png", "sub/5.png"):
        (photos / name).rename(photos / f"sub/.{name[4:]}.icloud")
    (photos / ".New.HEIC.icloud").write_bytes(b"bplist00")
    report = index.add()
    assert (report.unchanged, report.offline, len(index)) == (6, [], 6)
    assert left_out(report) == {"in_the_cloud": {"heic": 1}}


def test_only_what_an_older_reader_got_wrong_is_described_again(
    index, photos, monkeypatch, described
):
    def shape(draw):
        image = Image.new("RGBA", (200, 200))
        draw(ImageDraw.Draw(image), (30, 30, 170, 170), "white")
        return image

    save(shape(ImageDraw.ImageDraw.ellipse), photos / "disc.png")
    save(shape(ImageDraw.ImageDraw.rectangle), photos / "square.png")
    with monkeypatch.context() as patch:
        patch.setattr("comosearch.images.colours._DARK", "white")
        index.add()
    disc = next(entry for entry in index.entries() if entry.path.endswith("disc.png"))
    assert index.search(disc)[1].score > 0.99
    with closing(sqlite3.connect(index.info().path + "/index.sqlite")) as db, db:
        db.execute("UPDATE contents SET reader = 0")
    described.clear()
    index.add()
    assert set(described.values()) == {2}
    assert index.search(disc)[1].score < 0.9
    assert index.info().upgrade is None


CRASHING = """
import os
from PIL import ImageFile
load = ImageFile.ImageFile.load
ImageFile.ImageFile.load = lambda image: os._exit(139) if image.width == 99 else load(image)
"""


def test_a_file_that_crashes_its_decoder_stops_only_one_run(photos, tmp_path):
    for name in ("1 bad.png", "sub/9 bad.png"):
        save(painting(len(name), (99, 80)), photos / name)
    (tmp_path / "sitecustomize.py").write_text(CRASHING)
    search_path = os.pathsep.join([str(tmp_path), *filter(None, sys.path)])
    crashing = {"env": os.environ | {"PYTHONPATH": search_path}}
    arguments = ("index", photos, "--index", tmp_path / "index")
    como(*arguments, status=139, **crashing)
    for _ in range(2):
        [report] = como_json(*arguments, **crashing)
        assert report["added"] + report["unchanged"] == 6
        assert [(os.path.basename(each["path"]), each["reason"]) for each in report["skipped"]] == [
            ("1 bad.png", "it crashes its decoder"),
            ("9 bad.png", "it crashes its decoder"),
        ]
    with Index(tmp_path / "index") as index:  # With a mended decoder, naming a file tries it again.
        assert index.add(photos / "1 bad.png").added == 1
        assert names(index.search(photos / "2.png", 1)) == ["2.png"]
