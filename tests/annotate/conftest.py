import pytest

from comosearch.annotate import train
from tests.annotate.pictures import write_landscapes, write_shapes


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """A folder with train/, test/, masks/ and the default model."""
    root = tmp_path_factory.mktemp("shapes")
    write_shapes(root / "test", range(10, 14))
    train(write_shapes(root / "train")).annotator.save(root / "model")
    return root


@pytest.fixture(scope="session")
def landscapes(tmp_path_factory):
    """A folder with train/, test/, classes.txt and the default model."""
    root = tmp_path_factory.mktemp("landscapes")
    write_landscapes(root / "test", range(20, 24))
    train(write_landscapes(root / "train")).annotator.save(root / "model")
    return root
