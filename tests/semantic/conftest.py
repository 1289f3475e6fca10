"""These tests need SigLIP's weights, so `make test-semantic` runs them and `make test` does not."""

import pytest

from comosearch import ComoError
from comosearch.model import siglip


@pytest.fixture(scope="package", autouse=True)
def converted():
    try:
        return siglip.prepare()
    except ComoError as error:
        pytest.skip(str(error))
