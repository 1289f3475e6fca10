"""Looking through an index by folder and by date."""

import os
import shutil
import threading
import time

import pytest
from PIL import Image

from comosearch.index import Index
from tests.support import painting, save

DATES = {"a/old.jpg": "2019:07:14", "a/trip/new.jpg": "2024:01:02", "a b/mid.jpg": "2019:08:01"}


@pytest.fixture
def dated(tmp_path):
    photos = tmp_path / "photos"
    for seed, (name, day) in enumerate(DATES.items()):
        (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = f"{day} 12:00:00"
        save(painting(seed, (96, 64)), photos / name, exif=exif)
    for seconds, name in enumerate(("first.png", "second.png"), 1):
        os.utime(save(painting(10 + seconds, (96, 64)), photos / name), (seconds, seconds))
    (photos / "broken.jpg").write_bytes(b"no picture")
    with Index(tmp_path / "index") as index:
        index.add(photos)
        yield index, photos


def test_the_newest_come_first_and_the_undated_last(dated):
    index, _ = dated
    pages = [index.entries(offset, 2, newest_first=True) for offset in (0, 2, 4)]
    names = [os.path.basename(entry.path) for page in pages for entry in page]
    assert names == ["new.jpg", "mid.jpg", "old.jpg", "second.png", "first.png"]


def test_files_are_counted_by_folder_and_by_month(dated, tmp_path):
    index, photos = dated
    index.add(photos / "a", save(painting(9, (96, 64)), tmp_path / "loose" / "one.png"))
    assert index.followed_folders() == [str(photos)]
    assert index.folders() == {str(tmp_path / "loose"): 1, str(photos): 5}
    assert index.folders(within=photos) == {str(photos / "a"): 2, str(photos / "a b"): 1}
    assert index.folders(within=photos, since=2020) == {str(photos / "a"): 1}
    assert index.folders(within=photos / "a" / "trip") == {}
    months = index.months(within=photos)
    assert list(months.items()) == [("2024-01", 1), ("2019-08", 1), ("2019-07", 1), (None, 2)]
    [problem] = index.skipped()
    assert problem.path == str(photos / "broken.jpg")


def test_an_entry_is_current_while_its_file_holds_what_was_indexed(dated):
    index, photos = dated
    [entry] = index.entries(within=photos / "first.png")
    assert index.is_current(entry)
    os.utime(entry.path)
    assert index.is_current(entry)
    shutil.copy(photos / "second.png", entry.path)
    assert not index.is_current(entry)
    index.add()
    assert not index.is_current(entry)
    os.remove(entry.path)
    assert not index.is_current(index.entry(entry.id))


def test_a_writer_can_tell_that_another_is_waiting(dated):
    index, photos = dated
    save(painting(20, (96, 64)), photos / "more.png")
    other = threading.Thread(target=index.remove, args=[photos / "a"])

    def make_way(task, done, total):
        assert not index.has_waiting_writer()
        other.start()
        deadline = time.monotonic() + 5
        while not index.has_waiting_writer() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert index.has_waiting_writer()
        raise InterruptedError

    with pytest.raises(InterruptedError):
        index.add(progress=make_way)
    other.join()
    assert (len(index), index.has_waiting_writer()) == (3, False)
