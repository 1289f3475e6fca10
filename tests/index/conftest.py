from collections import Counter

import pytest

from comosearch import Index
from comosearch.model.extractors import Extractor
from tests.support import painting, save


@pytest.fixture
def photos(tmp_path):
    """A folder with 0.png to 3.png, and sub/4.png and sub/5.png."""
    for number in range(6):
        save(
            painting(number), tmp_path / "photos" / ("sub" if number > 3 else "") / f"{number}.png"
        )
    return tmp_path / "photos"


@pytest.fixture
def index(tmp_path, photos):
    with Index(tmp_path / "index") as opened:
        opened.add(photos)
        yield opened


@pytest.fixture
def described(monkeypatch):
    """Counts the pictures that each kind of extractor describes."""
    calls, describe = Counter(), Extractor.describe_many

    def counting(extractor, images):
        calls[type(extractor).__name__] += len(images)
        return describe(extractor, images)

    monkeypatch.setattr(Extractor, "describe_many", counting)
    return calls
