import zipfile
from contextlib import closing
from io import BytesIO
from sqlite3 import connect

import numpy as np
import pytest

from comosearch import ComoError, Index, Model
from comosearch.common.archive import read_archive, write_archive
from tests.support import ROOT, painting, save


def format_1_model(tmp_path, preset):
    with zipfile.ZipFile(ROOT / "tests/data/format-1.zip") as archive:
        archive.extractall(tmp_path)
    with closing(connect(tmp_path / preset / "index.sqlite")) as db:
        return db.execute("SELECT archive FROM model").fetchone()[0]


def archived(settings, arrays):
    write_archive(file := BytesIO(), settings, arrays)
    return file.getvalue()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_any_array_of_the_wrong_shape_or_kind_is_refused_on_loading(tmp_path, preset):
    for archive in (format_1_model(tmp_path, preset), Model.shipped(preset).archive):
        settings, arrays = read_archive(archive)
        for name, array in arrays.items():
            if name.startswith("word_set/") and array.ndim == 1:  # Only the paper preset reads it.
                continue
            for wrong in (array[..., :-1], array.astype(np.float64), array.reshape(-1)[0]):
                with pytest.raises(ComoError, match="incomplete or damaged"):
                    Model.load(archived(settings, arrays | {name: wrong}))


@pytest.mark.parametrize(
    "change",
    [
        {"keypoints": 2000},
        {"keypoints": -1},
        {"format": None},
        {"format": "1"},
        {"max_side": 10**9},
        {"channels": {}},
        {"channels": {"base": {}}},
        {"channels": []},
        {"calibration": {"steepness": "much"}},
    ],
)
def test_settings_that_cannot_work_are_refused_on_loading(tmp_path, change):
    settings, arrays = read_archive(format_1_model(tmp_path, "default"))
    spoilt = {key: value for key, value in (settings | change).items() if value is not None}
    with pytest.raises(ComoError, match="incomplete or damaged"):
        Model.load(archived(spoilt, arrays))


def test_a_format_1_model_still_names_its_index(tmp_path):
    (tmp_path / "mine.npz").write_bytes(format_1_model(tmp_path, "default"))
    Index(tmp_path / "default", model=tmp_path / "mine.npz").close()
    with Index(tmp_path / "new", model=tmp_path / "mine.npz") as index:
        index.add(tmp_path / "photos")
        assert index.search(painting(1))[0].confirmed


def test_the_score_curve_belongs_to_the_model(tmp_path):
    shipped, path, scores = Model.shipped(), save(painting(0), tmp_path / "a.png"), []
    for evidence in (5, 20):
        calibration = shipped.settings["calibration"] | {"convincing_evidence": evidence}
        Model(shipped.settings | {"calibration": calibration}, shipped.arrays).save(tmp_path / "m")
        with Index(tmp_path / str(evidence), model=tmp_path / "m") as index:
            index.add(path)
            scores.append(index.search(painting(0).crop((0, 0, 200, 150)))[0].score)
    assert scores[0] > scores[1] + 0.1
