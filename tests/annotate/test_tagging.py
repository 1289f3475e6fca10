"""Which keywords stay when several annotators tag one index."""

import pytest

from comosearch import Index
from comosearch.annotate import Annotator
from comosearch.index import Label
from tests.annotate.pictures import LAND, landscape, shape
from tests.support import save


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path / "index") as opened:
        opened.add(save(landscape(50)[0], tmp_path / "land.png"))
        yield opened


def give(index, name, known, *keywords):
    labels = [Label(keyword, 0.9) for keyword in keywords]
    return index.tag(name, lambda rgb: labels, max_side=32, known=known).tagged


def test_a_second_model_keeps_the_first_ones_keywords(index, tmp_path, shapes, landscapes):
    index.add(save(shape("disc", 30)[0], tmp_path / "disc.png"))
    first, second = (Annotator.load(folder / "model") for folder in (landscapes, shapes))
    first.tag(index)
    second.tag(index)
    assert index.keywords().keys() == {*LAND, "disc"}
    assert (first.tag(index).tagged, second.tag(index).tagged) == (0, 0)
    second.tag(index, replace=True)
    assert index.keywords() == {"disc": 1}


def test_the_latest_model_decides_on_the_keywords_that_it_knows(index):
    give(index, "old", ["Sky", "cow"], "Sky", "cow")
    give(index, "new", ["sky", "road"], "road")
    assert index.keywords().keys() == {"cow", "road"}
    assert give(index, "new", ["sky", "road"], "road") == 0
    assert give(index, "old", ["Sky", "cow"], "Sky", "cow") == 1
    assert index.keywords().keys() == {"Sky", "cow", "road"}


def test_a_model_that_gave_no_keyword_can_take_another_ones_back(index):
    give(index, "strict", ["sky"])
    give(index, "lax", ["sky"], "sky")
    give(index, "strict", ["sky"])
    assert index.keywords() == {}
