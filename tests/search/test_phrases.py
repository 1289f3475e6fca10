"""The semantic preset's workings, with an encoder that knows three colours and needs no weights."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from comosearch import ComoError, Index, Indexes, Model, similarity
from comosearch.common.errors import InputError
from comosearch.index import limits
from comosearch.model import siglip
from comosearch.model.siglip import weights
from comosearch.model.siglip.typical import typical_embedding
from tests.support import como, painting, save

COLOURS = ("red", "green", "blue")
# Four directions at right angles to each other and to the centre. The last means nothing.
_COLUMNS = np.random.default_rng(0).normal(size=(siglip.WIDTH, 4))
AXES = np.linalg.qr(np.column_stack([typical_embedding(), _COLUMNS]))[0].T[1:].astype("f4")


@pytest.fixture
def embedded(monkeypatch):
    """Puts the stand-in encoder in place, and lists the pictures that it is given."""
    seen = []

    def embed_picture(rgb):
        seen.append(rgb)
        tint = rgb.mean(axis=(0, 1)) - rgb.mean()
        return typical_embedding() + 0.6 * (tint / 100).astype("f4") @ AXES[:3]

    def embed_text(phrase):
        return 0.2 * AXES[COLOURS.index(phrase) if phrase in COLOURS else 3]

    monkeypatch.setattr(siglip, "embed_picture", embed_picture)
    monkeypatch.setattr(siglip, "embed_text", embed_text)
    monkeypatch.setattr(siglip, "prepare", lambda progress: None)
    monkeypatch.setattr(weights, "require_runtime", lambda: None)
    return seen


def tinted(colour, seed):
    tint = np.eye(3)[COLOURS.index(colour)] * (150 - 5 * seed)
    grey = np.asarray(painting(10 * COLOURS.index(colour) + seed, (160, 120)).convert("L"))
    return (grey[..., None] * 0.4 + tint).astype(np.uint8)


@pytest.fixture
def photos(tmp_path):
    """red0.png to blue3.png, the vividest first, in a folder for odd and one for even numbers."""
    for colour in COLOURS:
        for seed in range(4):
            save(tinted(colour, seed), tmp_path / "photos" / str(seed % 2) / f"{colour}{seed}.png")
    return tmp_path / "photos"


@pytest.fixture
def index(tmp_path, photos, embedded):
    with Index(tmp_path / "index", preset="semantic") as opened:
        opened.add(photos)
        yield opened


def names(hits):
    return [Path(hit.path).stem for hit in hits]


def test_a_phrase_ranks_every_picture_by_its_fit(index):
    hits = index.search(text="green", k=12)
    assert names(hits[:4]) == ["green0", "green1", "green2", "green3"]
    assert [hit.score >= 0.5 for hit in hits] == [True] * 4 + [False] * 8
    assert not any(hit.confirmed for hit in hits)
    assert [h for at in (0, 5, 10) for h in index.search(text="green", k=5, offset=at)] == hits


def test_a_phrase_that_fits_nothing_finds_nothing_unless_asked_to(index):
    assert index.search(text="a submarine") == []
    assert len(index.search(text="a submarine", min_score=0)) == 10


def test_filters_come_before_the_ranking(index, photos):
    assert names(index.search(text="red", k=2, within=photos / "1")) == ["red1", "red3"]
    index.remove([photos / f"{seed % 2}/red{seed}.png" for seed in (1, 3)])
    assert index.search(text="red", within=photos / "1") == []


def test_a_phrase_beside_a_picture_needs_both(index, photos):
    between = {"purple": (1, 0, 1), "teal": (0, 1, 1)}
    for name, tint in between.items():
        save(
            (tinted("red", 9)[..., 1:2] + 150 * np.array(tint)).astype("u1"), photos / f"{name}.png"
        )
    index.add()
    assert names(index.search(photos / "0/red0.png", 1, text="blue")) == ["purple"]
    assert names(index.search(photos / "0/green0.png", 1, text="blue")) == ["teal"]


def test_a_part_that_means_something_else_is_confirmed_as_surely(tmp_path, embedded):
    whole = np.asarray(painting(3, (480, 360)).convert("L"))[..., None] * 0.4 + (150, 0, 0)
    whole[:200, :240] = whole[:200, :240, ::-1]
    whole = whole.astype(np.uint8)
    found = [similarity(whole[:200, :240], whole, preset=p) for p in ("default", "semantic")]
    assert found[0].confirmed
    assert (found[1].outline, found[1].score) == (found[0].outline, pytest.approx(found[0].score))


def test_a_large_index_gives_the_same_hits(index, monkeypatch):
    exact = index.search(text="blue", k=12)
    monkeypatch.setattr(limits, "EXACT_FRAMES", 2)
    assert not index.info().exact
    assert index.search(text="blue", k=12) == exact


def test_pictures_are_searchable_before_they_are_embedded(tmp_path, photos, embedded, monkeypatch):
    embed = siglip.embed_picture

    def failing(rgb):
        if len(embedded) >= 5:
            raise ComoError("Stopped.")
        return embed(rgb)

    with Index(tmp_path / "index", preset="semantic") as index:
        with monkeypatch.context() as patch:
            patch.setattr(siglip, "embed_picture", failing)
            with pytest.raises(ComoError, match="Stopped"):
                index.add(photos, threads=1)
        assert len(index) == 12
        assert 7 <= (unseen := index.unseen()) <= 12
        assert len(index.search(text="red", k=12, min_score=0)) == 12 - unseen
        assert names(index.search(tinted("red", 3), 1)) == ["red3"]

        embedded.clear()
        index.add()
        assert (len(embedded), index.unseen()) == (unseen, 0)
        assert names(index.search(text="red", k=1)) == ["red0"]


def test_an_upgrade_only_embeds_and_a_downgrade_needs_no_photos(tmp_path, photos, embedded):
    with Index(tmp_path / "index") as index:
        index.add(photos)
        before = index.search(tinted("red", 1))
        with pytest.raises(InputError, match="como upgrade --preset semantic"):
            index.search(text="red")
        assert (index.upgrade(preset="semantic").upgraded, len(embedded)) == (12, 12)
        assert index.reads_text()
        shutil.move(photos, tmp_path / "unplugged")
        assert index.upgrade(preset="default").saved_model is None
        assert index.search(tinted("red", 1)) == before


def test_an_upgrade_that_cannot_get_the_weights_changes_nothing(tmp_path, photos, monkeypatch):
    def refuse(progress):
        raise ComoError("No network.")

    monkeypatch.setattr(siglip, "prepare", refuse)
    with Index(tmp_path / "index") as index:
        index.add(photos / "0")
        with pytest.raises(ComoError, match="No network"):
            index.upgrade(preset="semantic")
        assert index.preset == "default"


def test_an_index_without_embeddings_counts_as_unseen_beside_one_with(tmp_path, index):
    with Index(tmp_path / "plain") as plain:
        plain.add(save(tinted("red", 7), tmp_path / "more/red7.png"))
    with Indexes([tmp_path / "plain", index.folder]) as both:
        assert both.search(text="red") == index.search(text="red")
        assert both.unseen() == 1


def test_the_semantic_model_is_the_default_and_survives_its_file(tmp_path):
    model = Model.shipped("semantic")
    model.save(tmp_path / "model.npz")
    assert Model.load(tmp_path / "model.npz").quick is Model.shipped()
    assert model.versions.items() > Model.shipped().versions.items()


@pytest.mark.parametrize("arguments", [["--text", "a beach"], ["beach"], ["a", "beach"]])
def test_words_without_the_preset_say_how_to_get_it(tmp_path, photos, arguments):
    with Index() as index:
        index.add(photos / "0/red0.png")
    assert "como upgrade --preset semantic" in como("search", *arguments, status=1).stderr
