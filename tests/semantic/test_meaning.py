import os
import shutil
from pathlib import Path

import pytest
from distributed import LocalCluster

from comosearch import Index
from comosearch.annotate import Annotator, evaluate, train
from comosearch.model import siglip
from tests.annotate.pictures import LAND, landscape, write_landscapes
from tests.support import SAMPLES, como, como_json, photo, run_examples, save

SHOWN = {
    "astronaut": "a woman in a space suit",
    "coffee": "a cup of coffee",
    "chelsea": "cat",
    "motorcycle_left": "a motorbike in a garage",
    "coins": "old coins",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A folder with Pictures/ and their index/."""
    root = tmp_path_factory.mktemp("library")
    (root / "Pictures").mkdir()
    for name in SHOWN:
        shutil.copy(SAMPLES / f"{name}.png", root / "Pictures")
    with Index(root / "index", preset="semantic") as index:
        index.add(root / "Pictures")
    return root


@pytest.fixture
def index(library):
    with Index(library / "index") as opened:
        yield opened


def names(hits):
    return [Path(hit.path).stem for hit in hits]


def test_each_phrase_finds_its_photo_alone(index):
    found = {phrase: names(index.search(text=phrase, min_score=0.5)) for phrase in SHOWN.values()}
    assert found == {phrase: [name] for name, phrase in SHOWN.items()}


def test_a_crop_is_still_confirmed_by_geometry(index):
    first, *rest = index.search(photo("astronaut.png")[300:480, 20:240])
    assert (names([first]), first.confirmed, first.score > 0.5) == (["astronaut"], True, True)
    assert not any(hit.confirmed or hit.score >= 0.5 for hit in rest)


def test_the_command_needs_no_network_and_says_when_nothing_fits(library, tmp_path):
    options = {"env": os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}}
    [found] = como_json("search", "a", "cat", "--index", library / "index", **options)
    assert (found["query"], found["unseen"]) == ("a cat", 0)
    assert found["hits"][0]["path"].endswith("chelsea.png")
    result = como("search", "--text", "a snowy beach", "--index", library / "index", **options)
    assert "Nothing fits" in result.stderr
    assert ".png" not in result.stdout


def test_a_cluster_gives_the_same_embeddings(library, index, tmp_path):
    workers = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **workers) as cluster,
        Index(tmp_path / "index", preset="semantic") as other,
    ):
        other.add(library / "Pictures", cluster=cluster.scheduler_address)
        assert other.search(text="cat") == index.search(text="cat")


def test_the_manuals_examples_run(library, tmp_path, monkeypatch, converted):
    monkeypatch.setenv("COMO_CACHE", str(converted.parent))
    shutil.copytree(library / "Pictures", tmp_path / "Pictures")
    save(photo("coffee.png"), tmp_path / "photo.jpg")
    assert run_examples("semantic.md", tmp_path) >= 4


@pytest.fixture(scope="module")
def cats(tmp_path_factory):
    """A model of one keyword, from five cuts of one photo."""
    root = tmp_path_factory.mktemp("cats")
    for cut in range(5):
        piece = photo("chelsea.png")[8 * cut :, 30 * cut : 30 * cut + 320]
        save(piece[:, :: (-1) ** cut], root / f"cat/{cut}.png")
    train(root, features=["semantic"]).annotator.save(root / "model")
    return Annotator.load(root / "model")


def test_one_keyword_is_learned_without_counter_examples(cats, library):
    assert [n for n in SHOWN if cats.annotate(library / f"Pictures/{n}.png")] == ["chelsea"]


def test_tagging_reuses_the_embeddings_of_an_index(cats, library, tmp_path, monkeypatch):
    [direct] = cats.annotate(library / "Pictures/chelsea.png")
    monkeypatch.setattr(siglip.encoders, "_run", None)  # Any use of the model would now fail.
    with Index(shutil.copytree(library / "index", tmp_path / "index")) as index:
        assert cats.tag(index).tagged == len(SHOWN)
        [hit] = index.search(keyword="cat")
        assert (names([hit]), index.labels(hit.id)) == (["chelsea"], [direct])


def test_regions_are_learned_and_other_photos_get_no_keyword(library, tmp_path):
    folder = write_landscapes(tmp_path / "train")
    train(folder, features=["semantic"]).annotator.save(tmp_path / "model")
    annotator = Annotator.load(tmp_path / "model")
    assert {label.keyword for label in annotator.annotate(landscape(50)[0])} == LAND.keys()
    assert evaluate(annotator, folder, unrelated=library / "Pictures").unrelated_tagged == 0
