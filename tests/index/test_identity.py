"""A file is known by what it is, and what was left out stays out, however a path is spelt."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from comosearch import ComoError, Index
from tests.support import needs_posix, painting, save


def paths(index, folder):
    return [Path(entry.path).relative_to(folder).as_posix() for entry in index.entries()]


@contextmanager
def bind_mount(source, point):
    point.mkdir(exist_ok=True)
    if not shutil.which("mount") or subprocess.run(["mount", "--bind", source, point]).returncode:
        pytest.skip("needs the right to mount")
    try:
        yield
    finally:
        subprocess.run(["umount", point], check=True)


@needs_posix
@pytest.mark.parametrize("named", [[], ["photos"], ["moved"], ["photos", "moved/sub"]])
def test_a_folder_that_moves_and_leaves_a_link_is_held_once(index, photos, tmp_path, named):
    index.add(photos, exclude=["1.png"])
    index.remove(photos / "2.png")
    photos.rename(tmp_path / "moved")
    photos.symlink_to(tmp_path / "moved")
    assert index.add([tmp_path / name for name in named]).added == bool(named)
    expected = ["0.png", *["2.png"] * bool(named), "3.png", "sub/4.png", "sub/5.png"]
    assert paths(index, tmp_path / "moved") == expected
    assert index.duplicates() == []


@needs_posix
def test_a_folder_under_two_mount_points_is_held_once(index, photos, tmp_path):
    (tmp_path / "outer").mkdir()
    with bind_mount(photos, tmp_path / "outer/again"), bind_mount(photos / "sub", photos / "zub"):
        for named in (tmp_path / "outer/again", tmp_path / "outer", ()):
            report = index.add(named)
            assert (report.added, report.unchanged, len(index)) == (0, 6, 6)
        assert index.remove(photos / "sub") == 2
        assert index.add().added == 0


@needs_posix
def test_an_unmounted_bind_mount_keeps_its_entries(index, photos, tmp_path):
    save(painting(9), tmp_path / "far away/9.png")
    with bind_mount(tmp_path / "far away", photos / "my mount"):
        assert index.add().added == 1
    report = index.add()
    assert (report.removed, [p.path for p in report.offline]) == (0, [str(photos / "my mount")])


def test_letter_case_does_not_make_a_second_library(index, photos, tmp_path, monkeypatch):
    if not (tmp_path / "PHOTOS").exists():  # This disk minds case, so pretend that it does not.
        for name in ("stat", "lstat", "scandir", "listdir"):
            real = getattr(os, name)

            def caseless(path, *more, real=real, **options):
                spelt = (
                    path if isinstance(path, int) else os.fsdecode(path).replace("PHOTOS", "photos")
                )
                return real(spelt, *more, **options)

            monkeypatch.setattr(os, name, caseless)
    assert index.add(tmp_path / "PHOTOS").unchanged == len(index) == 6
    assert index.count(within=tmp_path / "PHOTOS/sub") == index.remove(tmp_path / "PHOTOS/sub") == 2


@needs_posix
def test_a_junction_is_followed_like_a_link(index, photos, monkeypatch):
    class Junction:
        def __init__(self, entry):
            self.name, self.path, self.is_dir = entry.name, entry.path, entry.is_dir

        def is_symlink(self):
            return False

    @contextmanager
    def scandir(path, real=os.scandir):
        with real(path) as listing:
            yield map(Junction, listing)

    (photos / "again").symlink_to(photos / "sub")
    (photos / "sub/loop").symlink_to(photos)
    monkeypatch.setattr(os, "scandir", scandir)
    assert index.add().unchanged == len(index) == 6


def test_hard_links_are_separate_names(index, photos):
    os.link(photos / "0.png", photos / "sub/0.png")
    assert (index.add().added, len(index)) == (1, 7)


def test_a_pattern_may_use_the_systems_separator(index, photos):
    assert index.add(photos, exclude=[os.path.join("sub", "4.png")]).removed == 1


def test_inner_and_outer_patterns_both_hold(index, photos):
    save(painting(7), photos / "sub/private/7.png")
    index.add(photos / "sub", exclude=["private"])
    index.add(photos, exclude=["4.*"])
    index.add(photos / "sub", exclude=["private", "5.png"])
    index.remove(photos / "0.png")
    index.add(exclude=["1.png"])
    index.add()
    assert paths(index, photos) == ["2.png", "3.png"]


def test_relocating_keeps_the_patterns_of_both_places(index, photos, tmp_path):
    save(painting(7), photos / "sub/7.png")
    index.add(photos, exclude=["sub/4.png"])
    new = shutil.copytree(photos / "sub", tmp_path / "new")
    save(painting(8), new / "8.png")
    index.add(new, exclude=["8.png", "4.png"])
    index.add(new, exclude=["8.png"])
    index.remove(new / "4.png")
    shutil.rmtree(photos / "sub")
    index.relocate(photos / "sub", new)
    index.add(new)
    assert [Path(entry.path).name for entry in index.entries(within=new)] == ["5.png", "7.png"]


@needs_posix
def test_a_link_neither_strands_files_nor_brings_any_back(index, photos, tmp_path):
    save(painting(7), tmp_path / "far/7.png")
    (photos / "link").symlink_to(tmp_path / "far")
    (photos / "shortcut.png").symlink_to(photos / "sub/4.png")
    assert (index.add(photos, exclude=["sub"]).added, len(index)) == (1, 5)
    assert (index.remove(photos / "link"), index.add().added) == (1, 0)
    assert index.add(photos).added == 1
    assert (index.remove(photos), len(index)) == (5, 0)


def test_an_entry_of_another_index_is_searched_by_its_picture(index, photos, tmp_path):
    with Index(tmp_path / "other") as other:
        other.add(save(painting(50), tmp_path / "a.png"), shutil.copy(photos / "3.png", tmp_path))
        twin, stranger = other.entries()
    assert index.search(stranger, min_score=0.5) == []
    os.remove(twin.path)
    assert [(hit.path, hit.score) for hit in index.search(twin, 1)] == [(str(photos / "3.png"), 1)]


def test_a_picture_is_not_taken_for_a_path(index):
    for picture in (np.zeros((9, 9, 3), np.uint8), painting(0), b"\xff\xd8"):
        with pytest.raises(ComoError, match="Expected the path of a file or folder"):
            index.add(picture)
