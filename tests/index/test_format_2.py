"""The frozen index holds paintings 0 to 2, tagged, with a JPEG of each. Never write it again.

1.jpg was chosen as a keeper, the pair of 2 was dismissed, and a twin of 0 was set aside.
"""

import os
import sqlite3
import zipfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from comosearch import Index
from tests.support import ROOT

PATHS = [("files", "path"), ("roots", "path"), ("moves", "held"), ("moves", "origin")]


@pytest.fixture
def frozen(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/data/format-2.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "index/index.sqlite")) as db, db:
        for table, column in PATHS:  # As if it had been made here.
            for (path,) in db.execute(f"SELECT {column} FROM {table}").fetchall():
                here = os.fsencode(tmp_path.resolve() / os.fsdecode(path[1:]))
                db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (here, path))
    with Index(tmp_path / "index") as index:
        yield index


def test_it_keeps_its_pictures_keywords_decisions_and_undo(frozen, tmp_path, described):
    frozen.add()
    assert (len(frozen), frozen.keywords(), described) == (6, {"shapes": 3}, {})
    groups = [[(Path(f.path).name, f.relation) for f in group] for group in frozen.duplicates()]
    assert groups == [
        [("0.png", "keeper"), ("0.jpg", "copy")],
        [("1.jpg", "keeper"), ("1.png", "edit")],
    ]
    frozen.undo_clean()
    photos = tmp_path / "photos"
    assert (photos / "0 copy.png").read_bytes() == (photos / "0.png").read_bytes()


def test_its_pictures_are_described_now_as_they_were_then(frozen, tmp_path):
    query = """SELECT path, name, record FROM files JOIN frames USING (content)
        JOIN features ON frame = frames.id JOIN extractors ON extractors.id = extractor"""
    with closing(sqlite3.connect(tmp_path / "index/index.sqlite")) as db:
        rows = [row for row in db.execute(query) if row[1] in frozen.model.descriptors]
    assert len(rows) == 24
    for path, name, record in rows:  # Another processor may round a few bits differently.
        made = frozen.model.describe(os.fsdecode(path))[name]
        assert np.unpackbits(np.frombuffer(made, "u1") ^ np.frombuffer(record, "u1")).mean() < 0.02
    [hit] = frozen.search(tmp_path / "photos/2.png", 1, region=(100, 60, 160, 120))
    assert (Path(hit.path).stem, hit.confirmed) == ("2", True)


def test_an_indexed_file_scores_one_whatever_described_it(frozen, tmp_path, described):
    file = tmp_path / "photos/1.jpg"
    for query in (file, file.read_bytes(), BytesIO(file.read_bytes())):
        [hit] = frozen.search(query, 1)
        assert (Path(hit.path).name, hit.score, described) == ("1.jpg", 1, {})
    [hit] = frozen.search(file.read_bytes()[:-3] + b"\0\xff\xd9", 1)  # Of the same size.
    assert (hit.score > 0.99, bool(described)) == (True, True)
