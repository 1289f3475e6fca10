import os
import shutil
from pathlib import Path

import pytest

from comosearch import ComoError
from comosearch.index import Label
from tests.support import needs_posix, painting, save


def names(index):
    return sorted(Path(entry.path).name for entry in index.entries())


def changes(report):
    return {name: value for name, value in vars(report).items() if value}


def test_only_what_changed_is_handled(index, photos, described):
    assert changes(index.add(photos)) == {"unchanged": 6}
    save(painting(10), photos / "new.png")
    save(painting(11), photos / "0.png")
    (photos / "1.png").rename(photos / "sub/moved.png")
    (photos / "2.png").unlink()
    os.utime(photos / "3.png", (1, 1))
    shutil.copy(photos / "sub/4.png", photos / "copy.png")
    report = index.add()
    assert changes(report) == {"added": 2, "updated": 1, "moved": 1, "removed": 1, "unchanged": 3}
    assert described["Thumbnail"] == 2
    assert index.search(painting(11), 1)[0].path == str(photos / "0.png")


def test_an_edit_that_keeps_size_and_date_is_noticed(index, photos):
    path = save(painting(20), photos / "raw.bmp")
    index.add()
    before = path.stat()
    save(painting(21), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.add().updated == 1


def test_keywords_follow_a_moved_file(index, photos):
    report = index.tag("a", lambda rgb: [Label("Straße", 0.9, [[(0, 0), (1, 1)]])], max_side=64)
    assert report.tagged == index.tag("a", list, max_side=64).unchanged == 6
    (photos / "0.png").rename(photos / "z.png")
    save(painting(30), photos / "1.png")
    index.add()
    found = {Path(hit.path).name for hit in index.search(keyword="STRASSE")}
    assert found == {"z.png", "2.png", "3.png", "4.png", "5.png"}
    assert {Path(hit.path).name for hit in index.search(painting(30), keyword="straße")} == found


def test_a_bad_file_is_named_and_tried_again_when_it_changes(index, photos):
    whole = save(painting(7), photos / "cut.jpg").read_bytes()
    (photos / "cut.jpg").write_bytes(whole[:2000])
    (photos / "empty.jpg").touch()
    for _ in range(2):
        cut, empty = index.add().skipped
        assert (cut.path, "cut off" in cut.reason) == (str(photos / "cut.jpg"), True)
        assert empty.reason == "the file is empty"
    (photos / "cut.jpg").write_bytes(whole)
    assert index.add().added == 1


@needs_posix
def test_a_broken_link_is_named(index, photos):
    (photos / "link.jpg").symlink_to(photos / "nowhere.jpg")
    assert [problem.reason for problem in index.add().skipped] == ["No such file or directory"]


def test_a_file_that_vanishes_during_the_run_is_skipped(index, photos):
    save(painting(8), photos / "a.jpg")
    doomed = save(painting(9), photos / "b.jpg")
    report = index.add(progress=lambda *_: doomed.unlink(missing_ok=True))
    assert (report.added, [problem.path for problem in report.skipped]) == (1, [str(doomed)])


def test_two_spellings_of_a_path_are_one_entry(index, photos, tmp_path, monkeypatch):
    if os.name == "posix":
        (other := tmp_path / "link").symlink_to(photos)
    else:
        other = str(photos).upper().replace("\\", "/")
    monkeypatch.chdir(photos / "sub")
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    assert changes(index.add(["..", "../0.png", other, "~/photos/"])) == {"unchanged": 6}


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_an_unmounted_drive_keeps_its_entries(index, photos, tmp_path, leaves_mount_point):
    photos.rename(tmp_path / "away")
    if leaves_mount_point:
        photos.mkdir()
    for report in (index.add(), index.add(photos), index.add(photos / "sub")):
        assert changes(report).keys() == {"offline"}
        assert "kept" in report.offline[0].reason
    assert len(index.search(painting(0), 99)) == 6
    if leaves_mount_point:
        photos.rmdir()
    (tmp_path / "away").rename(photos)
    assert changes(index.add()) == {"unchanged": 6}


@needs_posix
def test_a_linked_drive_keeps_its_entries_until_the_link_goes(index, photos, tmp_path):
    save(painting(12), tmp_path / "drive/far.png")
    (photos / "link").symlink_to(tmp_path / "drive")
    assert index.add().added == 1
    (tmp_path / "drive").rename(tmp_path / "away")
    assert [problem.path for problem in index.add().offline] == [str(tmp_path / "drive")]
    (tmp_path / "away").rename(tmp_path / "drive")
    (photos / "link").unlink()
    assert changes(index.add()) == {"removed": 1, "unchanged": 6}


def test_an_unreadable_subfolder_keeps_its_entries(index, photos, monkeypatch):
    def scandir(path, real=os.scandir):
        if path == str(photos / "sub"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)  # Permissions do not bind the superuser.
    [problem] = index.add().offline
    assert (problem.reason, len(index)) == ("cannot be read (Permission denied); kept 2 images", 6)


def test_a_deleted_subfolder_is_dropped(index, photos):
    index.add(photos / "sub")
    shutil.rmtree(photos / "sub")
    assert changes(index.add()) == {"removed": 2, "unchanged": 4}


def test_a_copy_does_not_take_the_entries_of_an_unplugged_drive(index, photos, tmp_path):
    shutil.copytree(photos, tmp_path / "backup")
    photos.rename(tmp_path / "away")
    assert changes(index.add(tmp_path / "backup")) == {"added": 6}


def test_a_renamed_library_is_recognised(index, photos, tmp_path, described):
    photos.rename(tmp_path / "renamed")
    assert changes(index.add(tmp_path / "renamed")) == {"moved": 6}
    assert changes(index.add()) == {"unchanged": 6}
    assert (index.info().folders, described) == ([str(tmp_path / "renamed")], {})


def test_a_library_on_a_new_drive_is_re_pointed(index, photos, tmp_path, described):
    new = Path(shutil.copytree(photos, tmp_path / "new drive"))
    shutil.rmtree(photos)
    with pytest.raises(ComoError, match="None of the files"):
        index.relocate(photos, tmp_path)
    assert index.relocate(photos, new) == 6
    assert changes(index.add()) == {"unchanged": 6}
    assert (index.entries()[0].path, described) == (str(new / "0.png"), {})


def test_what_is_removed_stays_on_disk_and_out_until_named_again(index, photos):
    save(painting(13), photos / "sub2/6.png")
    index.add()
    assert index.remove([photos / "sub", photos / "0.png"]) == 3
    assert (photos / "sub/4.png").exists()
    index.add()
    assert names(index) == ["1.png", "2.png", "3.png", "6.png"]
    assert index.add(photos).added == 3
    assert index.remove(photos) == 7
    assert (changes(index.add()), index.search(painting(0))) == ({}, [])


def test_exclusions_are_remembered_until_replaced(index, photos):
    index.add(photos / "sub")
    assert index.add(photos, exclude=["sub"]).removed == 2
    assert changes(index.add()) == changes(index.add(photos)) == {"unchanged": 4}
    assert index.add(photos, exclude=[]).added == 2


def test_a_hidden_folder_that_was_named_survives_a_refresh_of_its_parent(index, photos):
    save(painting(14), photos / ".private/7.png")
    index.add(photos / ".private")
    assert changes(index.add(photos)) == {"unchanged": 7}


def test_a_mistyped_path_changes_nothing(index, photos):
    with pytest.raises(ComoError, match="no such file or folder"):
        index.add([photos, photos / "typo"])
    assert index.info().folders == [str(photos)]
