"""What happens when the semantic preset's weights cannot be had. Nothing here downloads."""

import os
import sys

import pytest

from comosearch import ComoError, Index
from tests.support import como, como_json, painting, save


@pytest.fixture
def offline(tmp_path):
    """The environment of a machine with no weights and no network."""
    places = {"COMO_CACHE": tmp_path / "cache", "HF_HUB_CACHE": tmp_path / "hub"}
    return os.environ | {"HF_HUB_OFFLINE": "1"} | {k: str(v) for k, v in places.items()}


def test_with_no_network_the_rest_is_indexed_and_the_message_says_what_to_do(tmp_path, offline):
    photo = save(painting(0), tmp_path / "photo.png")
    message = como("index", photo, "--preset", "semantic", env=offline, status=1).stderr
    assert "813 MB" in message
    assert "como weights FOLDER" in message
    [result] = como_json("search", photo, env=offline)
    assert result["hits"][0]["path"] == str(photo)


def test_a_folder_is_checked_by_digest(tmp_path, offline):
    assert "has no spiece.model" in como("weights", tmp_path, env=offline, status=1).stderr
    (tmp_path / "spiece.model").write_text("A pointer, in place of the file.")
    assert "digest is wrong" in como("weights", tmp_path, env=offline, status=1).stderr
    assert not list((tmp_path / "cache").rglob("*.model"))


def test_without_the_extra_no_index_is_begun(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ComoError, match=r"\.\[semantic\]"):
        Index(preset="semantic")
    assert not Index.exists()
