import pytest

from comosearch.eval import load_dataset
from tests.eval.sets import views_of_scenes


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return load_dataset("folders", views_of_scenes(tmp_path_factory.mktemp("set"), scenes=10))
