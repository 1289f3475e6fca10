import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from comosearch import ComoError, Index, Model
from comosearch.index.store import cache_files, database
from tests.support import COMO, ROOT, como, files_of_at_most, needs_posix, painting, save

KILLS = 50 if os.name == "posix" else 8  # Under Wine, a process takes seconds to start.

# Indexes once it is told to, with frequent commits, and prints each count that it reports.
WRITER = """
import sys
import numpy as np
from comosearch import Index, Model
from comosearch.index.ingest import commits
commits._SECONDS_BETWEEN_COMMITS = 0.005
Model.shipped("paper").describe(np.zeros((99, 99, 3), "u1"))
print("ready", flush=True)
with Index(sys.argv[1], preset="paper") as index:
    index.add(sys.argv[2], progress=lambda task, n, _: print(n * (task == "Indexing"), flush=True))
"""


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder, base = tmp_path_factory.mktemp("many"), np.asarray(painting(0, (640, 480)))
    for number in range(400):
        save(np.roll(base, (number, 7 * number), (0, 1)), folder / f"{number:03}.jpg")
    return folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def ranking(index, query):
    return [(hit.path, hit.score) for hit in index.search(query, 500)]


def test_many_kills_lose_nothing_that_was_reported(tmp_path, many):
    rng, held, kills = np.random.default_rng(0), 0, 0
    with Index(tmp_path / "fresh", preset="paper") as fresh:
        fresh.add(many)
        expected = ranking(fresh, many / "007.jpg")
    folder = tmp_path / "index"
    while kills < KILLS:
        command = [sys.executable, "-c", WRITER, folder, many]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as writer:
            assert writer.stdout.readline() == "ready\n"
            time.sleep(rng.exponential(0.15))
            writer.kill()
            reported = max(map(int, writer.stdout.read().split()), default=0)
        kills += writer.returncode == (-signal.SIGKILL if os.name == "posix" else 1)
        with Index(folder, preset="paper") as index:
            assert len(index) >= held + reported
            held = len(index)
            assert len(index.search(many / "007.jpg", 500)) == held
            if held == 400 or kills == KILLS:
                report = index.add(many)
                assert (report.unchanged, report.added) == (held, 400 - held)
                assert ranking(index, many / "007.jpg") == expected
                folder, held = tmp_path / f"index-{kills}", 0


@needs_posix
def test_ctrl_c_stops_without_a_traceback_while_others_search(tmp_path, many, index):
    index.search(painting(0))  # So that no compiling lets the writer finish first.
    folder = tmp_path / "new"
    command = [*COMO, "index", many, "--index", folder]
    with Index(folder) as index, subprocess.Popen(command, stderr=subprocess.PIPE) as writer:
        while not index.search(painting(0)):
            assert writer.poll() is None
        writer.send_signal(signal.SIGINT)
        assert (writer.wait(), writer.stderr.read()[-9:]) == (130, b"Stopped.\n")
        held = len(index)
        assert 0 < held == len(index.search(painting(0), 500)) < 400


@needs_posix
def test_a_full_disk_gives_a_clear_error_and_an_intact_index(index, many):
    limit = files_of_at_most(1_500_000)
    failed = como("index", many, "--index", index.folder, status=1, preexec_fn=limit)
    assert "disk may be full" in failed.stderr
    held = len(index)
    assert 6 <= held == len(index.search(painting(0), 500)) < 406
    assert index.add().added == 406 - held


def test_a_second_writer_is_told_why_not(index, photos, monkeypatch):
    monkeypatch.setattr(database, "_WRITER_PATIENCE_SECONDS", 0.1)
    save(painting(9), photos / "new.png")
    refusals = []

    def write_meanwhile(*_):
        with Index(index.folder) as other, pytest.raises(ComoError, match="Another process") as why:
            other.remove(photos)
        refusals.append(why)

    assert index.add(progress=write_meanwhile).added == 1
    assert refusals


def test_writers_that_start_together_take_turns(tmp_path, photos):
    def write(path):
        with Index(tmp_path / "new") as index:
            index.add(path)

    writers = [threading.Thread(target=write, args=[path]) for path in photos.iterdir()]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    with Index(tmp_path / "new") as index:
        assert len(index) == 6


@needs_posix
def test_a_read_only_index_can_be_searched(index, photos):
    folder = index.folder
    index.close()
    next(folder.glob("*.faiss")).unlink()
    for path in (*folder.iterdir(), folder):
        path.chmod(0o500)
    before = contents(folder)
    # The superuser writes anywhere, unless it gives that right up.
    bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if bound and not shutil.which("setpriv"):
        pytest.skip("needs setpriv when run as the superuser")

    def run(*arguments):
        return subprocess.run([*bound, *COMO, *arguments, "--index", folder], capture_output=True)

    assert b"1.000" in run("search", photos / "0.png").stdout
    assert b"Cannot write" in run("index").stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:900]),
        lambda file: file.write_bytes(file.read_bytes().replace(b"\x55", b"\xaa")),
    ],
)
def test_a_missing_or_damaged_faiss_file_is_rebuilt(index, damage):
    [file], expected = index.folder.glob("*.faiss"), ranking(index, painting(0))
    whole = file.read_bytes()
    damage(file)
    with Index(index.folder) as reopened:
        assert ranking(reopened, painting(0)) == expected
    assert file.read_bytes() == whole


def test_adding_one_photo_leaves_the_faiss_file_alone(index, photos):
    [file] = index.folder.glob("*.faiss")
    before = file.stat()
    index.add(save(painting(9), photos / "new.png"))
    with Index(index.folder) as reopened:
        assert reopened.search(painting(9), 1)[0].score == 1
    assert [path.stat().st_ino for path in index.folder.glob("*.faiss")] == [before.st_ino]


def test_searching_after_the_newest_pictures_are_removed_rewrites_nothing(photos, many):
    with Index(preset="paper") as index:
        index.add(photos)
        index.add(many)
        index.remove(many)
    [file] = index.folder.glob("*.faiss")
    before = file.stat()
    with Index() as reopened:
        assert len(reopened.search(painting(0))) == 6
    assert file.stat().st_ino == before.st_ino


def newer_format(database):
    with closing(sqlite3.connect(database)) as db:
        db.execute("PRAGMA user_version = 3")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer_format, "Upgrade como-search"),
        (lambda database: database.write_bytes(b"junk" * 5000), "damaged.*Restore it"),
        (lambda database: database.write_bytes(b""), "damaged.*Restore it"),
        (lambda database: os.truncate(database, 100_000), "damaged.*Restore it"),
        (lambda database: database.rename(database.with_name("my.db")), "not an index"),
    ],
)
def test_what_cannot_be_opened_is_explained_and_left_alone(index, photos, spoil, message):
    index.close()
    spoil(index.folder / "index.sqlite")
    before = contents(index.folder)
    with pytest.raises(ComoError, match=message), Index(index.folder) as reopened:
        reopened.add(photos)
    assert contents(index.folder) == before


def test_a_folder_of_photos_is_not_made_an_index(photos):
    before = sorted(photos.rglob("*"))
    assert "not an index" in como("index", photos, "--index", photos, status=1).stderr
    assert sorted(photos.rglob("*")) == before


def test_another_model_or_preset_is_refused(index):
    shipped = Model.shipped()
    other = Model(shipped.settings | {"seed": 1}, shipped.arrays)
    for choice in ({"preset": "paper"}, {"model": other}):
        with pytest.raises(ComoError, match="start a new one"):
            Index(index.folder, **choice)
    with Index(index.folder, preset="default", model=shipped) as same:
        assert len(same) == 6


@needs_posix
def test_only_the_owner_can_read_the_index(index):
    files = [index.folder, *index.folder.iterdir()]
    assert len(files) > 4
    assert [file for file in files if file.stat().st_mode & 0o077] == []


def unlink_and_refresh(index, path):
    path.unlink()
    index.add()


def test_a_removed_name_is_wiped_from_the_files(index, photos):
    index.add(save(painting(9), photos / "very-private.png"))
    (photos / "very-private.png").unlink()
    index.add()
    index.close()
    assert not any(b"very-private" in content for content in contents(index.folder).values())


@pytest.mark.parametrize(
    "drop", [lambda index, path: index.remove(path.parent), unlink_and_refresh]
)
def test_what_is_removed_is_wiped_while_a_server_has_the_index_open(index, tmp_path, drop):
    def traces():
        stored = b"".join(contents(index.folder).values())
        return b"very-private" in stored, any(record[8:72] in stored for record in records)

    path = save(painting(9), tmp_path / "very-private/very-private.png")
    save(painting(8), tmp_path / "very-private/other.png")
    records = [record for record in index.model.describe(path).values() if len(record) > 100]
    como("index", path.parent, "--index", index.folder)
    assert index.search(path, 1)[0].score == 1
    with Index(index.folder) as writer:
        drop(writer, path)
    assert traces() == (drop is unlink_and_refresh, False)  # A refresh keeps the folder's name.


def test_a_reader_that_may_not_write_follows_the_owner(index, photos, monkeypatch):
    folder = index.folder
    index.close()
    with monkeypatch.context() as read_only:
        read_only.setattr(os, "access", lambda *_: False)
        reader = Index(folder)
        assert len(reader.search(painting(0), 99)) == 6
    for count in (7, 8):
        como("index", save(painting(count), photos / f"{count}.png"), "--index", folder)
        with monkeypatch.context() as read_only:
            read_only.setattr(os, "access", lambda *_: False)
            assert reader.search(painting(count), 1)[0].score == 1
            assert len(reader) == count
    reader.close()


@needs_posix
def test_a_closed_index_can_be_searched_on_a_full_disk(index, photos):
    index.search(painting(0))  # Compiled code is cached while there is room.
    index.close()
    found = como(
        "search", photos / "0.png", "--index", index.folder, preexec_fn=files_of_at_most(0)
    )
    assert "1.000" in found.stdout


@needs_posix
def test_an_index_that_is_rebuilt_under_a_reader_is_noticed(index, photos):
    assert len(index.search(painting(0), 99)) == 6
    shutil.rmtree(index.folder)
    como("index", photos / "sub", "--index", index.folder)
    assert len(index.search(painting(0), 99)) == 2


def test_a_large_cache_is_mapped_and_checked_again_after_any_write(index, monkeypatch):
    monkeypatch.setattr(cache_files, "_ALWAYS_CHECKED", 0)
    [file], expected = index.folder.glob("*.faiss"), ranking(index, painting(0))
    whole = file.read_bytes()
    index.close()  # Windows lets nobody write to a file that is mapped.
    for _ in range(2):
        with Index(index.folder) as reopened:
            assert ranking(reopened, painting(0)) == expected
        assert file.read_bytes() == whole
        file.write_bytes(whole.replace(b"\x55", b"\xaa"))
