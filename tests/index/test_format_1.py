"""The frozen indexes hold paintings 0 to 2, tagged, under small models. Never write them again."""

import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import numpy as np
import pytest

from comosearch import Index, Model, load_image
from comosearch.index import Label, limits
from comosearch.model.gallery import Gallery
from tests.support import ROOT, como, como_json, files_of_at_most, needs_posix

# Migrates, and dies at once after the given number of SQLite's steps.
DYING = """
import os, sys
from comosearch import Index
from comosearch.index.store import format_1
migrate, steps = format_1.migrate, iter(range(int(sys.argv[2])))
def dying(db, model):
    db.execute("PRAGMA cache_size = 1")
    db.set_progress_handler(lambda: next(steps, None) is None and os._exit(9), 50)
    migrate(db, model)
format_1.migrate = dying
Index(sys.argv[1]).remove("nothing")
"""


@pytest.fixture(params=["default", "paper"])
def frozen(tmp_path, request):
    with zipfile.ZipFile(ROOT / "tests/data/format-1.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / request.param / "index.sqlite")) as db, db:
        for table in ("files", "roots"):  # As this system would have spelt them.
            for (path,) in db.execute(f"SELECT path FROM {table}").fetchall():
                spelt = os.fsencode(os.path.abspath(os.fsdecode(path)))
                db.execute(f"UPDATE {table} SET path = ? WHERE path = ?", (spelt, path))
    return tmp_path / request.param


def rows(folder, query):
    with closing(sqlite3.connect(folder / "index.sqlite")) as db:
        return db.execute(query).fetchall()


def answers(folder):
    with Index(folder) as index:
        hits = [index.search(folder.parent / f"photos/{n}.png", keyword="shapes") for n in range(3)]
        by_entry = [index.search(entry) for entry in index.entries()]
        labels = [index.labels(entry.id) for entry in index.entries()]
        return hits, by_entry, labels, index.keywords(), index.info().folders, index.revision()


def migrate(folder):
    with Index(folder) as index:
        index.remove(folder / "nothing")


def test_it_opens_whole_with_the_photos_unplugged(frozen, described):
    [facts] = como_json("info", "--index", frozen)
    assert (facts["images"], facts["preset"], facts["tagged"]) == (3, frozen.name, 3)
    assert facts["upgrade"]
    before = answers(frozen)
    for number, hits in enumerate(before[0]):
        assert (hits[0].path, hits[0].score > 0.98) == (
            os.path.abspath(f"/photos/{number}.png"),
            True,
        )
    assert (before[3], rows(frozen, "PRAGMA user_version")) == ({"shapes": 3}, [(1,)])
    migrate(frozen)
    assert (answers(frozen), rows(frozen, "PRAGMA user_version")) == (before, [(2,)])
    assert rows(frozen, "PRAGMA integrity_check") + rows(frozen, "PRAGMA foreign_key_check") == [
        ("ok",)
    ]
    described.clear()
    with Index(frozen) as index:
        index.relocate("/photos", frozen.parent / "photos")
        assert (index.add().unchanged, described.total()) == (3, 0)
        assert index.keywords() == {"shapes": 3}


def test_each_extractor_keeps_its_bytes_and_would_make_them_again(frozen):
    old = rows(frozen, "SELECT signature, details FROM pictures ORDER BY id")
    model = Model.load(rows(frozen, "SELECT archive FROM model")[0][0])
    migrate(frozen)
    for number, (signature, details) in enumerate(old):
        query = "SELECT name, record FROM features JOIN extractors ON id = extractor WHERE frame = "
        stored = dict(rows(frozen, f"{query}{number + 1}"))
        made = model.describe(frozen.parent / f"photos/{number}.png")
        assert stored.keys() == made.keys()
        assert signature.startswith(b"".join(stored[name] for name in model.descriptors))
        assert details.endswith(stored.get("local_features", b"") + stored["thumbnail"])
        for name in model.extractors:  # Another processor may round a few bits differently.
            ours, theirs = (np.frombuffer(each[name], np.uint8) for each in (made, stored))
            assert np.unpackbits(ours ^ theirs).mean() < 0.02, name
        for name in stored.keys() - model.extractors.keys():
            assert signature.endswith(stored[name])
            ours, theirs = (np.frombuffer(each[name], "<f4") for each in (made, stored))
            np.testing.assert_allclose(ours, theirs, atol=0.005)


@pytest.mark.parametrize("frozen", ["default"], indirect=True)
def test_its_stored_keypoints_vote_at_once(frozen, monkeypatch):
    for name in ("PATIENCE", "SHORTLIST"):
        monkeypatch.setattr(limits, name, 1)
    monkeypatch.setattr(Gallery, "similarities", lambda *_: np.zeros(3))  # Looks say nothing.
    with Index(frozen) as index:
        for number in range(3):
            [hit] = index.search(load_image(frozen.parent / f"photos/{number}.png")[10:, 10:], 1)
            assert (hit.path[-5:], hit.confirmed) == (f"{number}.png", True)


def test_a_kill_at_any_moment_of_the_migration_loses_nothing(frozen):
    expected, kills = answers(frozen), 0
    for steps in (0, 5, 15, 30, 45, 60, 80, 10**6):
        kills += subprocess.run([sys.executable, "-c", DYING, frozen, str(steps)]).returncode == 9
        assert answers(frozen) == expected
    assert (kills >= 4, rows(frozen, "PRAGMA user_version")) == (True, [(2,)])


@needs_posix
def test_a_full_disk_stops_the_migration_and_not_the_searching(frozen):
    expected = answers(frozen)
    for size in (0, 40_000, 90_000):
        full = {"preexec_fn": files_of_at_most(size)}
        assert "Error: " in como("index", "--index", frozen, status=1, **full).stderr
        assert "0.png" in como("search", "--keyword", "shapes", "--index", frozen, **full).stdout
        assert (answers(frozen), rows(frozen, "PRAGMA user_version")) == (expected, [(1,)])


def test_a_read_only_one_is_searched_as_it_is(frozen, monkeypatch):
    expected = answers(shutil.copytree(frozen, frozen.with_name("copy")))
    before = (frozen / "index.sqlite").read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert answers(frozen) == expected
    assert (frozen / "index.sqlite").read_bytes() == before


def test_a_reader_follows_the_migration_and_ids_stay_used(frozen):
    with closing(sqlite3.connect(frozen / "index.sqlite")) as db, db:
        db.execute("UPDATE sqlite_sequence SET seq = 40")
    with Index(frozen) as reader:
        assert len(reader.search(reader.entries()[0])) == 3
        como("index", frozen.parent / "photos/0.png", "--index", frozen)
        assert len(reader.search(reader.entries()[0])) == 4
        assert max(entry.id for entry in reader.entries()) == 41
        reader.tag("new", lambda rgb: [Label("more", 1)], max_side=64)
        assert reader.keywords()["more"] == 2


def test_upgrading_keeps_the_keywords_and_the_users_own_model(frozen):
    with Index(frozen) as index:
        own = index.model
        index.relocate("/photos", frozen.parent / "photos")
    [report] = como_json("upgrade", "--index", frozen)
    assert (report["images"], report["preset"], report["upgraded"]) == (3, frozen.name, 3)
    assert Model.load(report["saved_model"]).digest == own.digest
    with Index(frozen) as index:
        assert index.model.digest == Model.shipped(frozen.name).digest
        assert (index.keywords(), index.info().upgrade) == ({"shapes": 3}, None)
