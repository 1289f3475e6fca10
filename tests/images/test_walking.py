import os

import pytest

from comosearch.images import find_images
from tests.support import painting, save

SMALL = painting(0, (16, 16))


def found(root, *exclude):
    return [os.path.relpath(path, root) for path in find_images(root, exclude)]


def test_clutter_is_left_out_and_misnamed_pictures_are_not(tmp_path):
    wanted = ["A.JPG", "no suffix", "sub/picture.dat"]
    clutter = ["._A.JPG", ".hidden/a.jpg", ".Trash-1000/a.jpg", "$RECYCLE.BIN/a.jpg", "raw.NEF"]
    for name in [*wanted, *clutter, "@eaDir/a.jpg", "Thumbnails/a.jpg"]:
        save(SMALL, tmp_path / name, format="JPEG")
    (tmp_path / "notes.txt").write_text("BMW, P1 and other words")
    os.mkfifo(tmp_path / "pipe.jpg")
    assert found(tmp_path) == wanted


@pytest.mark.parametrize("pattern", ["[2024] Trip", "*trip", "[2024] Trip/", "*/b.*", "B.PNG"])
def test_exclude_takes_names_patterns_and_paths(tmp_path, pattern):
    save(SMALL, tmp_path / "a.png")
    save(SMALL, tmp_path / "[2024] Trip/b.png")
    assert found(tmp_path, pattern) == ["a.png"]


def test_links_are_followed_once_and_loops_end(tmp_path):
    root = tmp_path / "photos"
    save(SMALL, root / "sub/a.png")
    save(SMALL, tmp_path / "elsewhere/b.png")
    save(SMALL, tmp_path / "private/c.png")
    links = {"sub/up": root, "sub/above": tmp_path, "again": root / "sub", "self": root / "self"}
    links |= {"same.png": root / "sub/a.png", "out": tmp_path / "elsewhere", "broken": "nowhere"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert found(root) == ["../elsewhere/b.png", "sub/a.png"]
