from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comosearch import ComoError, Index, Model, Parameters, train
from comosearch.bovw.codebook import Codebook
from comosearch.bovw.weighting import WEIGHTINGS, Weighting, inverse_document_frequency
from comosearch.model import training
from comosearch.model.gallery import Gallery, Probe
from tests.support import como, como_json, painting, save


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for number in range(20):
        save(painting(number), folder / f"{number}.png")
    return folder


@given(st.integers(0, 2**32), st.integers(1, 300), st.sampled_from([0, 0.02, 0.3, 1]))
def test_the_nearest_word_is_the_one_that_plain_distances_give(seed, words, density):
    rng = np.random.default_rng(seed)
    codebook = Codebook(rng.integers(0, 29, (words, 144), np.uint8))
    codes = rng.integers(0, 8, (20, 144)) * (rng.random((20, 144)) < density)
    distances = np.square(codes[:, None] - codebook.centres).sum(axis=2)
    np.testing.assert_array_equal(codebook.nearest(codes), distances.argmin(axis=1))


def test_the_largest_codes_do_not_overflow():
    codebook = Codebook(np.array([[27] * 144, [28] * 144], np.uint8))
    assert codebook.nearest(np.full((1, 144), 7)).tolist() == [1]


@pytest.mark.parametrize("name", WEIGHTINGS)
def test_weightings_follow_their_definition(name):
    words = np.sort(np.random.default_rng(0).zipf(2.5, (6, 600)) % 30).astype(np.uint16)
    counts = np.array([np.bincount(row, minlength=30) for row in words], float)
    expected = np.where(counts > 0, 1 + np.log10(counts.clip(1)), 0) if name[0] == "l" else counts
    if name[1] == "t":
        expected = expected * np.log10(6 / (counts > 0).sum(axis=0).clip(1))
    if name[2] == "c":
        expected = expected / np.linalg.norm(expected, axis=1, keepdims=True)
    weighting = Weighting(name, inverse_document_frequency(list(words), 30))
    np.testing.assert_allclose(weighting.histograms(words), expected, rtol=1e-5)
    squares = np.square(expected).sum(axis=1)
    dice = 2 * expected @ expected[0] / (squares + squares[0])
    settings = training.recipe("paper", 30, name) | {"parameters": Parameters.published().to_dict()}
    idf = inverse_document_frequency(list(words), 30)
    model = Model(settings, {"words/codebook": np.zeros((30, 144), np.uint8), "words/idf": idf})
    features = [{"words": row.tobytes()} for row in words]
    found = Gallery.of(model, features).similarities(Probe(model, features[0]))
    np.testing.assert_allclose(found, dice, atol=1e-5)


def test_too_few_images_is_told_how_many_are_needed(photos, tmp_path):
    failed = como("train", photos / "0.png", "--out", tmp_path / "model", status=1)
    assert "at least 18 readable images, and there are 1" in failed.stderr
    assert not (tmp_path / "model").exists()


def test_a_trained_model_indexes_under_either_preset(photos, tmp_path):
    tuned = replace(Parameters.published(), min_entropy_bits=0.5)
    tuned.save(tmp_path / "tuned.json")
    [line] = como_json(
        "train", photos, "--out", tmp_path / "model", "--parameters", tmp_path / "tuned.json"
    )
    assert (line["images"], line["words"]) == (20, 2048)
    for preset in ("default", "paper"):
        with Index(tmp_path / preset, preset=preset, model=tmp_path / "model") as index:
            index.add(photos)
        with Index(tmp_path / preset) as index:
            assert (index.preset, index.model.parameters) == (preset, tuned)
            assert index.search(painting(3).crop((9, 9, 300, 220)))[0].path == str(photos / "3.png")


def test_training_repeats_for_a_seed(photos):
    first, again, other = (train(photos, preset="paper", words=16, seed=seed) for seed in (1, 1, 2))
    assert first.archive == again.archive
    assert (first.arrays["words/codebook"] != other.arrays["words/codebook"]).any()


def test_a_file_that_is_no_model_is_named(photos):
    with pytest.raises(ComoError, match=r"0\.png is not a como model file"):
        Model.load(photos / "0.png")
