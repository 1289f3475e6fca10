import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.duplicates.pictures import cropped, original, smaller
from tests.support import como, como_json, files_of_at_most, needs_posix

HOLDING = ".como-set-aside"


@pytest.fixture
def untidy(shelf):
    one, two = original(0), original(1)
    shelf.put({"x/a.jpg": one, "x/b.jpg": two, "y/a.jpg": one, "y/z/b.jpg": two})
    shelf.put({"y/small.jpg": smaller(one), "y/crop.jpg": cropped(one)})
    return shelf


def names(shelf, paths):
    return sorted(shelf.name(getattr(path, "path", path)) for path in paths)


def test_clean_says_then_does_then_undoes(untidy):
    before, options = untidy.state(), ("--index", untidy.index.folder)
    [plan] = como_json("clean", "--copies", *options)
    assert (plan["files"], untidy.state()) == (3, before)
    assert plan["bytes"] == sum(Path(path).stat().st_size for path in plan["paths"])

    assert str(untidy.folder / HOLDING) in como("clean", "--copies", "--apply", *options).stderr
    assert names(untidy, untidy.index.entries()) == ["x/a.jpg", "x/b.jpg", "y/crop.jpg"]
    assert untidy.index.add().added == 0
    assert untidy.index.set_aside().bytes == plan["bytes"]

    assert como_json("clean", "--undo", *options)[0]["files"] == 3
    assert (untidy.state(), len(untidy.index)) == (before, 6)
    assert untidy.index.clean(copies=True).paths == plan["paths"]


def test_each_undo_takes_back_one_clean(untidy):
    index, before = untidy.index, untidy.state()
    assert names(untidy, index.clean(apply=True).paths) == ["y/a.jpg", "y/z/b.jpg"]
    assert names(untidy, index.clean(copies=True, apply=True).paths) == ["y/small.jpg"]
    assert names(untidy, index.undo_clean(only=untidy.folder / "y/a.jpg").paths) == ["y/a.jpg"]
    assert [names(untidy, index.undo_clean().paths) for _ in range(3)] == [
        ["y/small.jpg"],
        ["y/z/b.jpg"],
        [],
    ]
    assert untidy.state() == before


def test_chosen_files_go_only_if_they_are_spare(untidy):
    group = next(group for group in untidy.index.duplicates() if len(group) == 4)
    report = untidy.index.clean([group], only=[group[0], *group[2:]], copies=True, apply=True)
    assert names(untidy, report.paths) == ["y/small.jpg"]
    assert names(untidy, report.left) == ["x/a.jpg", "y/crop.jpg"]


def test_groups_with_opposite_keepers_leave_a_copy(untidy):
    index = untidy.index
    one_way, other_way = index.duplicates(), index.duplicates(prefer=untidy.folder / "y")
    assert index.clean(one_way + other_way, apply=True).paths == []
    assert index.clean(one_way, apply=True).files == 2
    assert index.clean(other_way, apply=True).paths == []


@pytest.mark.parametrize("name", ["x/a.jpg", "y/a.jpg"])
@pytest.mark.parametrize("fate", ["edited", "deleted", pytest.param("linked", marks=needs_posix)])
def test_both_files_are_confirmed_just_before_the_move(untidy, name, fate):
    path, groups = untidy.folder / name, untidy.index.duplicates()
    status = path.stat()
    path.unlink()
    if fate == "edited":
        path.write_bytes(original(0)[:-3] + b"\0\xff\xd9")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif fate == "linked":
        path.symlink_to(untidy.folder / ("y/a.jpg" if name == "x/a.jpg" else "x/a.jpg"))
    report = untidy.index.clean(groups, apply=True)
    assert names(untidy, report.paths) == ["y/z/b.jpg"]
    assert names(untidy, report.left) == ["y/a.jpg"]


@pytest.mark.parametrize(
    ("spare", "beside", "reason"),
    [
        ("y/IMG_1.JPG", "y/IMG_1.xmp", "belongs with"),
        ("y/IMG_1.JPG", "y/img_1.jpg.supplemental-metadata.json", "belongs with"),
        ("y/IMG_1.JPG", "y/IMG_1.MOV", "belongs with"),
        ("y/IMG_1.JPG", "y/IMG_O1.AAE", "belongs with"),
        ("y/IMG_1.JPG", "y/IMG_1.CR2", "belongs with"),
        ("My.photoslibrary/originals/A/1.jpeg", "y/note.txt", "photo manager"),
        ("y/2019/1.jpg", "y/digikam4.db", "photo manager"),
        ("y/IMG_1.JPG", "y/IMG_12.xmp", None),
    ],
)
def test_a_file_that_something_counts_on_is_left_alone(shelf, spare, beside, reason):
    shelf.put({"x/a.jpg": original(0), spare: original(0), beside: b"?"})
    report = shelf.index.clean(apply=True)
    assert (shelf.folder / spare).exists() == bool(reason)
    assert [reason in problem.reason for problem in report.left] == [True] * bool(reason)


def test_nothing_goes_in_favour_of_the_trash(shelf):
    shelf.put({"Trash/a.jpg": original(0), "small.jpg": smaller(original(0))})
    report = shelf.index.clean(copies=True, apply=True)
    assert (report.paths, names(shelf, report.left)) == ([], ["small.jpg"])


def test_undo_overwrites_nothing_and_can_be_tried_again(untidy):
    untidy.index.clean(apply=True)
    shutil.rmtree(untidy.folder / "y/z")
    (taken := untidy.folder / "y/a.jpg").write_bytes(b"something else")
    report = untidy.index.undo_clean()
    assert (names(untidy, report.paths), names(untidy, report.left)) == (["y/z/b.jpg"], ["y/a.jpg"])
    assert taken.read_bytes() == b"something else"
    taken.unlink()
    assert (untidy.index.undo_clean().files, taken.read_bytes()) == (1, original(0))


def test_undo_waits_for_a_drive_and_follows_it(untidy):
    before = untidy.state()
    untidy.index.clean(apply=True)
    old, untidy.folder = untidy.folder, untidy.folder.rename(untidy.folder.with_name("moved"))
    assert len(untidy.index.undo_clean().left) == 2
    untidy.index.relocate(old, untidy.folder)
    assert (untidy.index.undo_clean().files, untidy.state()) == (2, before)


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS, errno.ENOSPC])
@pytest.mark.parametrize("step", ["mkdir", "rename"])
def test_a_folder_that_refuses_costs_only_its_own_files(untidy, monkeypatch, code, step):
    before, real = untidy.state(), getattr(os, step)

    def refusing(path, *more, **options):
        if "z" in Path(path).parts[-2:]:
            raise OSError(code, os.strerror(code))
        return real(path, *more, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, step, refusing)
        report = untidy.index.clean(apply=True)
    assert (names(untidy, report.paths), names(untidy, report.left)) == (["y/a.jpg"], ["y/z/b.jpg"])
    assert (untidy.index.undo_clean().files, untidy.state()) == (1, before)


@needs_posix
def test_on_a_full_disk_nothing_leaves_and_all_comes_back(untidy):
    before, options = untidy.state(), ("--index", untidy.index.folder)
    untidy.index.clean(apply=True)
    untidy.index.close()
    cleaned, full = untidy.state(), {"preexec_fn": files_of_at_most(0)}
    como("clean", "--copies", "--apply", *options, status=1, **full)
    assert untidy.state() == cleaned
    como("clean", "--undo", *options, **full)
    assert untidy.state() == before


@needs_posix
def test_fifty_kills_lose_nothing(shelf):
    shelf.put({f"{f}/{seed}.jpg": original(seed) for f in "xyz" for seed in range(3)})
    before = shelf.state()
    shelf.index.duplicates()
    script = Path(__file__).with_name("killing.py")
    subprocess.run([sys.executable, script, shelf.index.folder, shelf.folder, "50"], check=True)
    while shelf.index.undo_clean().files or shelf.index.set_aside().files:
        pass
    assert shelf.state() == before
