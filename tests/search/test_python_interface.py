import dataclasses
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import comosearch
from comosearch import ComoError, Index, Indexes, describe, describe_patches, similarity
from comosearch.annotate import find_object, grow_regions
from comosearch.model.gallery import Gallery, Probe
from tests.support import painting, run_examples, save


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for seed in range(3):
        save(painting(seed), folder / f"{seed}.png")
    save(painting(0).crop((40, 30, 260, 200)), folder / "crop.jpg")
    save(painting(1).resize((1280, 960)), folder / "more/large.jpg")
    save(painting(2), folder / "more/same.png")
    save(painting(7), folder / "pages.tif", save_all=True, append_images=[painting(0).rotate(9)])
    save(Image.new("RGB", (90, 60), "teal"), folder / "flat.png")
    return folder


@pytest.fixture(scope="module", params=["default", "paper"])
def index(request, folder, tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index"), preset=request.param) as index:
        index.add(folder)
        yield index


@pytest.mark.parametrize(
    ("name", "region"), [("crop.jpg", None), ("flat.png", None), ("1.png", (20, 20, 200, 150))]
)
def test_similarity_is_what_a_search_gives(index, folder, name, region):
    hits = index.search(folder / name, 99, region=region)
    assert len(hits) == 8
    assert any(hit.confirmed for hit in hits) == (index.model.verifies and name != "flat.png")
    for hit in hits:
        found = similarity(folder / name, hit.path, region=region, preset=index.preset)
        assert dataclasses.astuple(found) == (hit.score, hit.confirmed, hit.outline, hit.frame)


def test_every_function_takes_every_kind_of_picture(index, folder):
    path, pixels = folder / "0.png", np.asarray(painting(0))
    kinds = [str(path), path.read_bytes(), painting(0), pixels / 255, index.entries()[0]]
    functions = [
        describe,
        lambda picture: describe_patches(picture, count=9)[1],
        grow_regions,
        find_object,
        lambda picture: similarity(picture, folder / "crop.jpg", model=index.model),
        lambda picture: similarity(folder / "crop.jpg", picture, model=index.model),
        lambda picture: index.search_many([picture]),
    ]
    for function in functions:
        expected = function(pixels)
        for picture in (*kinds, BytesIO(path.read_bytes())):
            np.testing.assert_equal(function(picture), expected)


def test_a_hit_stands_for_its_own_page(index, folder):
    [hit] = index.search(page := painting(0).rotate(9), 1)
    assert hit.frame == 1
    np.testing.assert_array_equal(comosearch.load_image(hit), page)


def test_search_many_is_a_loop_of_searches(index, folder):
    queries = [folder / "crop.jpg", painting(2), *index.entries()]
    options = {"within": folder / "more", "min_score": 0.01}
    expected = [index.search(query, 3, **options) for query in queries]
    assert index.search_many(iter(queries), k=3, **options) == expected
    with Indexes([index.folder]) as several:
        assert several.search_many(queries, 3, **options) == expected
    assert index.search_many([]) == []
    with pytest.raises(ComoError, match="in a list"):
        index.search_many(queries[0])
    with pytest.raises(ComoError, match=r"gone\.jpg"):
        index.search_many([queries[0], folder / "gone.jpg"])


def test_neighbours_are_a_table_of_each_files_hits_without_itself(index, folder):
    table = pd.DataFrame(index.neighbours(2))
    assert list(table) == ["path", "rank", "neighbour", "score", "confirmed"]
    assert table["rank"].tolist() == [1, 2] * 8
    for path, rows in table.groupby("path"):
        hits = [hit for hit in index.search(path, 3) if hit.path != path][:2]
        assert list(zip(rows.neighbour, rows.score, strict=True)) == [
            (h.path, h.score) for h in hits
        ]
    assert len(index.neighbours(None)["path"]) == 8 * 7
    assert pd.DataFrame(index.neighbours(min_score=1, within=folder / "more")).shape == (0, 5)


def test_cosines_of_descriptors_are_the_fused_similarity_before_its_s_norm(index, folder):
    names, vectors = index.descriptors()
    assert names == [entry.path for entry in index.entries()]
    model = index.model
    features = [model.describe(name) for name in names]
    expected = Gallery.of(model, features).group_similarities(
        Probe(model, features[0]), *model.groups
    )
    np.testing.assert_allclose(vectors @ vectors[0], expected, atol=1e-4)
    np.testing.assert_array_equal(index.descriptors(within=folder / "more").vectors, vectors[5:7])
    assert index.descriptors(within=folder / "none").vectors.shape == (0, vectors.shape[1])
    parts = [index.descriptors(name).vectors.shape[1] for name in model.descriptors]
    assert sum(parts) == vectors.shape[1]
    with pytest.raises(ComoError, match="descriptors are"):
        index.descriptors("sift")


def test_the_walk_through_a_data_set_runs(tmp_path):
    for number in range(20):
        save(painting(number, (160, 120)), tmp_path / f"dataset/{'ab'[number % 2]}/{number}.jpg")
    save(painting(0, (160, 120)).rotate(90, expand=True), tmp_path / "dataset/b/turned.jpg")
    (tmp_path / "dataset/a/broken.jpg").write_bytes(b"broken")
    assert run_examples("datasets.md", tmp_path) >= 3
    split = pd.read_csv(tmp_path / "split.csv", index_col="path")
    first, second = (split.loc[str(tmp_path / "dataset" / n)] for n in ("a/0.jpg", "b/turned.jpg"))
    assert (first.group, first.part) == (second.group, second.part)
    assert (split.group.nunique(), set(split.part)) == (20, {"train", "test"})
