import os
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from comosearch.common.errors import ComoError, require_extra
from tests.support import COMO, como, como_json, needs_posix, painting, save

NAMES = [
    "café 写真 🙂.png",
    '[2024] Trip/it\'s "here" [bold red]x.png',
    "two\nlines\x1b[31m.png",
    "<img src=x onerror=alert(1)>&amp; 100%?#.png",
    "latin-\udce9.png",
]


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_tiny_folder_works_at_once(tmp_path, count):
    (tmp_path / "photos").mkdir()
    paths = [str(save(painting(n), tmp_path / f"photos/{n}.png")) for n in range(count)]
    [report] = como_json("index", "photos", cwd=tmp_path)
    assert (report["added"], report["skipped"]) == (count, [])
    [result] = como_json("search", save(painting(0), tmp_path / "query.jpg"))
    assert sorted(hit["path"] for hit in result["hits"]) == paths
    [facts] = como_json("info")
    assert (facts["images"], facts["preset"], facts["format"]) == (count, "default", 2)
    assert como_json("duplicates") == []


@needs_posix
def test_any_name_works_everywhere_and_stays_text(tmp_path, monkeypatch):
    monkeypatch.setenv("COMO_INDEX", str(tmp_path / "".join(NAMES).replace("/", "")))
    paths = [str(save(painting(0), tmp_path / "photos" / name)) for name in NAMES]
    como("index", tmp_path / "photos")
    results = como_json("search", *paths)
    assert [result["query"] for result in results] == paths
    assert {hit["path"] for hit in results[0]["hits"]} == set(paths)
    for command in (["search", paths[2]], ["duplicates"]):
        printed = como(*command, "--html", tmp_path / "sheet.html").stdout
        assert all(part in printed for part in (*NAMES[:2], r"two\nlines\x1b", r"latin-\xe9"))
        tags, text, parser = [], [], HTMLParser()
        parser.handle_starttag, parser.handle_data = (
            lambda tag, _, to=tags: to.append(tag),
            text.append,
        )
        parser.feed((tmp_path / "sheet.html").read_text())
        assert (NAMES[3] in text, "img" in tags, tags.count("image") >= 5) == (True, False, True)
    assert (
        "写真"
        not in como("search", paths[0], env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
    )
    assert "photos" in como("info").stdout
    assert como_json("remove", paths[4]) == [{"removed": 1}]
    (tmp_path / "photos").rename(tmp_path / NAMES[4])
    assert como_json("relocate", tmp_path / "photos", tmp_path / NAMES[4]) == [{"moved": 4}]


def test_exit_status_tells_a_failure_from_a_wrong_call(tmp_path):
    good = save(painting(0), tmp_path / "photos/good.png")
    (tmp_path / "photos/bad.jpg").write_bytes(b"junk")
    assert "Run `como index FOLDER` first" in como("search", good, status=1).stderr
    assert "no such file" in como("index", tmp_path / "typo", status=1).stderr
    assert not (tmp_path / "default-index").exists()
    assert "bad.jpg: not a readable" in como("index", tmp_path / "photos").stderr
    assert len(como_json("search", tmp_path / "photos/bad.jpg", good, status=1)) == 1
    assert "would be overwritten" in como("search", good, "--html", good, status=1).stderr
    for wrong in (
        ["-k", "0"],
        ["--region", "1,2,3"],
        ["--region", "0,0,0,5"],
        ["--min-score", "2"],
    ):
        como("search", good, *wrong, status=2)
    como("search", status=2)


@needs_posix
def test_a_terminal_gets_a_bar_with_rate_and_time_left(tmp_path):
    save(painting(0), tmp_path / "photos/a.png")
    terminal, its_end = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    subprocess.run(
        [*COMO, "index", tmp_path / "photos"], stderr=its_end, env=environment, check=True
    )
    shown = os.read(terminal, 1 << 20).decode(errors="replace")
    assert "1/1, " in shown
    assert "/s, 0:00:00 left" in shown


@needs_posix
def test_a_terminal_is_told_of_compiling_on_the_first_run_only(tmp_path):
    command = [*COMO, "describe", save(painting(0), tmp_path / "a.png")]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    terminal, its_end = os.openpty()
    for _ in range(2):
        subprocess.run(command, stderr=its_end, env=environment, check=True)
    assert os.read(terminal, 1 << 20).count(b"Compiling") == 1


@pytest.mark.parametrize("command", ["--help", "info"])
def test_light_commands_import_nothing_heavy(tmp_path, command):
    como("index", save(painting(0), tmp_path / "a.png"))
    traced = [sys.executable, "-X", "importtime", *COMO[1:], command]
    lines = subprocess.run(traced, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"cv2", "faiss", "numba", "sklearn", "numpy"}


def test_the_demo_finds_a_crop_a_turned_copy_and_a_duplicate(tmp_path):
    shown = como("demo", "--html", page := tmp_path / "demo.html").stdout
    crop, turned, duplicate, card = shown.split("\n\n")[1:5]
    assert [line.split()[0] for line in card.splitlines()[2:]] == ["variant", "new", "identical"]
    assert all(f"<mark>{mark}" in page.read_text("utf-8") for mark in ("Query", "copy", "new"))
    assert "astronaut.png" in crop.splitlines()[2]
    assert "coins.png" in turned.splitlines()[2]
    relations = [line.split()[0] for line in duplicate.splitlines()[2:]]
    assert relations == ["keeper", "identical", "copy", "edit"]
    save(painting(0), tmp_path / "one/a.png")
    assert "sent.jpg" in como("demo", tmp_path / "one").stdout
    assert not (tmp_path / "default-index").exists()


def test_a_missing_extra_says_how_to_install_it():
    with pytest.raises(ComoError, match=r'pip install "\.\[web\]"'):
        require_extra("web", "not_installed_anywhere")
