import os

import pytest

from comosearch.images import find_images
from tests.support import painting, save

SMALL = painting(0, (16, 16))


def found(root, *exclude):
    return [os.path.relpath(path, root) for path in find_images(root, exclude)]


def test_clutter_is_left_out_and_misnamed_pictures_are_not(tmp_path):
    wanted = ["A.JPG", "no suffix", "raw.NEF", "sub/picture.dat"]
    clutter = ["._A.JPG", ".hidden/a.jpg", ".Trash-1000/a.jpg", "$RECYCLE.BIN/a.jpg"]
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


def test_previews_are_known_by_their_place_and_a_users_own_folders_count(tmp_path):
    previews = [
        "Photos Library.photoslibrary/resources/derivatives/A/a.jpg",
        "Photos Library.photoslibrary/scopes/syndication/resources/a.jpg",
        "iPhoto Library.photolibrary/Previews/2012/a.jpg",
        "Lightroom/Catalog Previews.lrdata/A/a.jpg",
        "Lightroom Library.lrlibrary/0f3c/previews/a.jpg",
        "Shoot/CaptureOne/Cache/Proxies/a.jpg",
        "immich/thumbs/user/ab/cd/a-preview.jpg",
        "nextcloud/appdata_oc1a2b3c4d5e/preview/1/a.jpg",
        "prism/sidecar/2020/a.heic.jpg",
    ]
    own = [
        "Photos Library.photoslibrary/originals/A/a.jpg",
        "Photos Library.photoslibrary/scopes/syndication/originals/a.jpg",
        "iPhoto Library.photolibrary/Masters/resources/a.jpg",
        "immich/library/admin/thumbs/a.jpg",
        "prism/config/a.jpg",
        "prism/cache/a.jpg",
        "site/library/a.jpg",
        "site/thumbs/2020/a.jpg",
        "site/resources/derivatives/a.jpg",
        "site/previews/a.jpg",
        "site/sidecar/a.jpg",
    ]
    for name in previews + own:
        save(SMALL, tmp_path / name)
    assert set(found(tmp_path)) == set(map(os.path.normpath, own))
    assert len(found(tmp_path / "immich/thumbs")) == 1  # What is named is wanted.
