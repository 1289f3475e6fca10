"""Models and parameters are checked when they are loaded, not when they are first used."""

import zipfile

import numpy as np
import pytest

from comosearch import ComoError, Model, Parameters
from comosearch.annotate import Annotator
from comosearch.common.archive import read_archive, write_archive
from tests.support import ROOT

SETTINGS, ARRAYS = read_archive(ROOT / "tests/annotate/format-1.model")


def assert_refused(folder, settings=SETTINGS, arrays=ARRAYS):
    with open(folder / "model", "wb") as file:
        write_archive(file, settings, arrays)
    with pytest.raises(ComoError, match="model"):
        Annotator.load(folder / "model")


def test_an_annotator_with_a_missing_or_wrong_setting(tmp_path):
    for name in SETTINGS:
        assert_refused(tmp_path, {key: SETTINGS[key] for key in SETTINGS.keys() - {name}})
        for wrong in (None, "abc", [], [1, 2, 3], {"a": 1}, float("nan")):
            assert_refused(tmp_path, SETTINGS | {name: wrong})
    assert_refused(tmp_path, SETTINGS | {"keywords": SETTINGS["keywords"][1:]})
    for name, changes in {
        "view": [{"side": 0}, {"side": 10**6}, {"side": 64.0}, {"subject": "all"}],
        "recipe": [{"features": []}, {"features": [1]}, {"features": ["x"]}, {"classifier": "x"}],
    }.items():
        for change in changes:
            assert_refused(tmp_path, SETTINGS | {name: SETTINGS[name] | change})


def test_an_annotator_with_a_wrong_array(tmp_path):
    for name, array in ARRAYS.items():
        wrong = [array.astype(str), np.full(array.shape, np.nan)]
        if array.ndim:
            wrong += [array[1:], array[..., 1:]]
        for changed in wrong:
            assert_refused(tmp_path, arrays=ARRAYS | {name: changed})


@pytest.mark.parametrize("text", ["[" * 100_000, '{"a":' * 100_000], ids=["lists", "objects"])
def test_deep_nesting(tmp_path, text):
    (tmp_path / "parameters.json").write_text(text)
    with pytest.raises(ComoError, match="too deep"):
        Parameters.load(tmp_path / "parameters.json")
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("settings.json", text)
    for kind in (Model, Annotator):
        with pytest.raises(ComoError, match="damaged"):
            kind.load(tmp_path / "model")


def test_a_number_too_large_for_a_float():
    with pytest.raises(ComoError, match="min_entropy_bits must be"):
        Parameters.from_dict(Parameters.published().to_dict() | {"min_entropy_bits": 10**400})
