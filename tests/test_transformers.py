import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from comosearch import Parameters, describe, describe_patches, load_image
from comosearch.transformers import BagOfWords, GlobalCoMo
from tests.eval.sets import views_of_scenes

LABELS = np.arange(16) // 4
OTHER = replace(Parameters.published(), texture_thresholds=np.full(6, 0.3))


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return sorted(views_of_scenes(tmp_path_factory.mktemp("set"), scenes=4).rglob("*.png"))


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def test_global_como_is_the_descriptor(paths, tmp_path):
    OTHER.save(tmp_path / "other.json")
    for given, parameters in ((None, None), (OTHER, OTHER), (tmp_path / "other.json", OTHER)):
        found = GlobalCoMo(parameters=given).transform(paths[:2])
        np.testing.assert_array_equal(found, [describe(path, parameters) for path in paths[:2]])


def test_a_bag_counts_each_patchs_nearest_word(paths):
    bag = BagOfWords(16, weighting="nnn")
    with pytest.raises(NotFittedError):
        bag.transform(paths)
    found = bag.fit_transform(paths)
    assert sparse.issparse(found)
    nearest = np.square(describe_patches(paths[5])[1][:, None] - bag.codebook_).sum(2).argmin(1)
    np.testing.assert_array_equal(found.toarray()[5], np.bincount(nearest, minlength=16))
    assert bag.transform([]).shape == (0, 16)
    assert (BagOfWords(16).fit(paths[:4]).codebook_ != bag.codebook_).any()


@pytest.mark.parametrize("transformer", [GlobalCoMo(parameters=OTHER), BagOfWords(16)])
def test_every_kind_of_input_and_every_copy_gives_the_same(paths, transformer):
    expected = dense(transformer.fit_transform(paths))
    assert len(transformer.get_feature_names_out()) == expected.shape[1]
    texts, arrays = list(map(str, paths)), list(map(load_image, paths))
    table = pd.DataFrame({"file": texts}, index=range(100, 116))
    images = map(Image.fromarray, arrays)
    for pictures in (np.array(texts), table, table["file"], arrays, np.stack(arrays), images):
        np.testing.assert_array_equal(dense(transformer.transform(pictures)), expected)
    for copy in (pickle.loads(pickle.dumps(transformer)), clone(transformer).fit(paths)):
        np.testing.assert_array_equal(dense(copy.transform(paths)), expected)
    for one in (texts[0], arrays[0], Image.fromarray(arrays[0])):
        with pytest.raises(ValueError, match="in a list"):
            transformer.transform(one)


def test_both_work_in_a_grid_search(paths):
    pipeline = Pipeline([("como", GlobalCoMo()), ("classify", KNeighborsClassifier(1))])
    grid = [
        {"como__parameters": [None, OTHER]},
        {"como": [BagOfWords()], "como__words": np.array([8, 32])},
    ]
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(paths, LABELS)
    assert search.best_score_ > 0.5
    assert search.predict(paths).tolist() == LABELS.tolist()


def test_too_few_pictures_for_the_codebook_are_refused(paths):
    with pytest.raises(ValueError, match="2048 words need at least 18 pictures"):
        BagOfWords().fit(paths)


def test_they_never_load_faiss(paths):
    """On macOS its OpenMP runtime and scikit-learn's crash together."""
    code = """import sys
from comosearch.transformers import BagOfWords, GlobalCoMo
for transformer in BagOfWords(4), GlobalCoMo():
    transformer.fit(sys.argv[1:]).transform(sys.argv[1:])
assert "faiss" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code, *paths[:2]], check=True)
