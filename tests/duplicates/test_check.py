import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.duplicates_library import grainy, jpeg
from comosearch.common.errors import InputError
from tests.duplicates.pictures import cropped, original, photograph, smaller
from tests.support import como, como_json, needs_posix


@pytest.fixture
def card(shelf, tmp_path):
    rng = np.random.default_rng(0)
    shots = [jpeg(grainy(photograph("coffee.png"), rng, 3)) for _ in range(2)]
    shelf.put({"0.jpg": original(0), "1 small.jpg": smaller(original(1)), "shot.jpg": shots[0]})
    files = {
        "identical": original(0),
        "copy": smaller(original(0)),
        "variant, cropped": cropped(original(0)),
        "variant, better": original(1),
        "new": original(2),
        "new, the next shot": shots[1],
        "unread, cut off": original(0)[:3000],
    }
    (folder := tmp_path / "card/DCIM").mkdir(parents=True)
    for name, data in files.items():
        (folder / f"{name}.jpg").write_bytes(data)
    for name in ("unread.mp4", "unread.txt"):
        (folder / name).write_bytes(b"not a picture")
    return folder.parent


def test_every_file_gets_its_status_and_the_index_stays_as_it_is(shelf, card):
    before = (shelf.index.folder / "index.sqlite").read_bytes(), shelf.index.revision()
    lines = como_json("check", card, "--index", shelf.index.folder)
    assert len(lines) == 9
    for line in lines:
        assert line["status"] == Path(line["path"]).stem.partition(",")[0], line
        assert (line["match"] is None) == (line["status"] in ("new", "unread"))
    assert before == ((shelf.index.folder / "index.sqlite").read_bytes(), shelf.index.revision())
    summary = como("check", card, "--index", shelf.index.folder).stderr
    assert "The library has 2 of 9 files" in summary


@pytest.mark.parametrize("fate", ["deleted", "overwritten", "trashed"])
def test_what_the_library_has_lost_does_not_count(shelf, card, fate):
    file = shelf.folder / "0.jpg"
    if fate == "overwritten":
        file.write_bytes(original(3))
    else:
        file.unlink()
    if fate == "trashed":
        shelf.put({"Trash/0.jpg": original(0)})
    assert {each.status for each in shelf.index.check(card)} == {"variant", "new", "unread"}


def test_a_match_that_is_away_or_is_the_file_itself_says_so(shelf, card, tmp_path):
    assert "this very file" in shelf.index.check(shelf.folder / "0.jpg")[0].reason
    shutil.move(shelf.folder, tmp_path / "away")
    copy, identical = shelf.index.check(card / "DCIM/copy.jpg", card / "DCIM/identical.jpg")
    assert (copy.status, identical.status, identical.reason) == (
        "unread",
        "identical",
        "out of reach",
    )
    with pytest.raises(InputError, match="no such file"):
        shelf.index.check(tmp_path / "typo")


@needs_posix
def test_checking_the_folder_around_an_index_keeps_its_locks(shelf):
    shelf.put({"0.jpg": original(0)})
    folder = shelf.index.folder
    assert {each.status for each in shelf.index.check(folder)} == {"unread"}
    como("info", "--index", folder)  # It deletes the log if it seems to be alone.
    assert (folder / "index.sqlite-wal").exists()
