import pytest

from comosearch import Model
from comosearch.eval import evaluate, load_dataset
from tests.eval.sets import views_of_scenes


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return views_of_scenes(tmp_path_factory.mktemp("scenes"))


@pytest.fixture(scope="session")
def result(scenes):
    return evaluate(load_dataset("folders", scenes), Model.shipped("global"))
