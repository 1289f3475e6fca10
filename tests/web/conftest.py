import pytest

from comosearch.index import Index
from tests.support import painting, save
from tests.web.serving import make_collection, serving


@pytest.fixture(scope="session", autouse=True)
def _no_real_tokens(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """For tests that change nothing."""
    with serving(make_collection(tmp_path_factory.mktemp("collection")), "--no-token") as running:
        yield running


@pytest.fixture(scope="session")
def _spare_server(tmp_path_factory):
    Index(folder := tmp_path_factory.mktemp("spare") / "index").close()
    with serving(folder, "--no-token") as running:
        yield running


@pytest.fixture
def empty_server(_spare_server):
    """For tests that index pictures of their own."""
    yield _spare_server
    with Index(_spare_server.index) as index:
        index.remove(index.info().folders)


@pytest.fixture
def add_painting(empty_server, tmp_path):
    def add(name, seed=0):
        path = save(painting(seed), tmp_path / "photos" / name, format="PNG")
        with Index(empty_server.index) as index:
            index.add(path.parent)
        return path

    return add


@pytest.fixture(scope="session")
def locked_server(server):
    """As it is by default."""
    with serving(server.index) as running:
        yield running
