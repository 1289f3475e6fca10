import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import snapshot_download
from safetensors import safe_open

from comosearch.common.errors import InputError
from comosearch.common.work import map_threads
from comosearch.model import siglip
from comosearch.model.siglip import weights
from comosearch.model.siglip.encoders import tokenise
from comosearch.model.siglip.graphs import picture_graph
from tests.support import como, photo

PHOTOS = ("astronaut.png", "coffee.png", "chelsea.png", "rocket.jpg", "page.png")
PHRASES = (
    "a dog on a beach",
    "Sunset",
    "  a red double-decker bus,\tin London!",
    "my grandmother's café",
    "犬 🐕 42",
    "leaf " * 60,
)


@pytest.fixture(scope="module")
def published():
    files = ["*.json", "*.model", "*.safetensors"]
    return Path(
        snapshot_download(weights.REPOSITORY, revision=weights.COMMIT, allow_patterns=files)
    )


@pytest.fixture(scope="module")
def reference(published):
    """The embeddings of `PHOTOS` and `PHRASES`, and the phrases' tokens, from transformers."""
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    prepared = transformers.AutoProcessor.from_pretrained(published)(
        text=list(PHRASES),
        images=[photo(name) for name in PHOTOS],
        padding="max_length",
        return_tensors="pt",
    )
    with torch.inference_mode():
        found = transformers.SiglipModel.from_pretrained(published)(**prepared)
    return found.image_embeds.numpy(), found.text_embeds.numpy(), prepared.input_ids.tolist()


def test_pictures_agree_with_transformers(reference):
    *photos, page = np.vecdot([siglip.embed_picture(photo(name)) for name in PHOTOS], reference[0])
    assert min(photos) > 0.96
    assert page > 0.7  # Merging tokens blurs dense print.


def test_without_merging_only_int8_sets_pictures_apart(reference, published, monkeypatch):
    with safe_open(published / "model.safetensors", "numpy") as checkpoint:
        session = onnxruntime.InferenceSession(picture_graph(checkpoint.get_tensor, merges={}))
    monkeypatch.setattr(siglip.encoders, "_loaded", lambda name, load: session)
    cosines = np.vecdot([siglip.embed_picture(photo(name)) for name in PHOTOS], reference[0])
    assert cosines.min() > 0.985


def test_phrases_agree_with_transformers(reference):
    assert [tokenise(phrase) for phrase in PHRASES] == reference[2]
    assert np.vecdot([siglip.embed_text(phrase) for phrase in PHRASES], reference[1]).min() > 0.99


def test_a_phrase_as_a_phone_types_it_is_the_same_phrase():
    assert tokenise("Grandma\u2019s \u201cgarden\u201d\u00a0gate") == tokenise(
        "grandmas garden gate"
    )


@pytest.mark.parametrize(
    ("phrase", "message"),
    [("", "no words"), (" ?! ", "no words"), ("\udcff", "no words"), ("leaf " * 64, "too long")],
)
def test_a_phrase_that_cannot_be_read_whole_is_refused(phrase, message):
    with pytest.raises(InputError, match=message):
        siglip.embed_text(phrase)


def test_threads_change_no_embedding():
    pictures = [photo(name) for name in PHOTOS]
    alone = [siglip.embed_picture(picture) for picture in pictures]
    assert np.array_equal(list(map_threads(siglip.embed_picture, pictures, 3)), alone)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (300, 200)])
def test_any_shape_of_picture_and_region_has_an_embedding(shape):
    labels = np.ones(shape, np.int32)
    labels[0, 1:2] = 2
    rows = siglip.embed_regions(np.full((*shape, 3), 200, np.uint8), labels)
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1] * (1 + labels.max()), abs=1e-3)


def test_a_region_means_what_lies_in_it():
    both = np.hstack([photo("chelsea.png")[:300, :300], photo("coffee.png")[:300, 130:430]])
    whole, *halves = siglip.embed_regions(both, np.tile(1 + np.arange(600) // 300, (300, 1)))
    assert whole @ siglip.embed_picture(both) > 0.999
    phrases = np.array([siglip.embed_text(phrase) for phrase in ("a cat", "a cup of coffee")])
    assert (halves @ phrases.T).argmax(axis=1).tolist() == [0, 1]


def test_a_download_reports_its_size_and_can_be_cancelled(tmp_path, monkeypatch):
    def cancel(task, done, total):
        if done:
            raise TimeoutError(task, total)

    monkeypatch.setenv("COMO_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(TimeoutError, match="813 MB"):
        siglip.prepare(progress=cancel)
    assert not weights.is_prepared()


def test_a_damaged_cache_is_made_again_from_a_folder(tmp_path, monkeypatch, converted, published):
    copy = shutil.copytree(converted, tmp_path / converted.name)
    with open(copy / weights.PICTURE_GRAPH, "r+b") as file:
        file.seek(10**7)
        file.write(bytes(100))
    monkeypatch.setenv("COMO_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert not weights.is_prepared()
    como("weights", published)
    name = weights.PICTURE_GRAPH
    assert (copy / name).read_bytes() == (converted / name).read_bytes()
