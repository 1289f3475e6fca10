import shutil

import pytest

from comosearch.index import Index
from comosearch.web import Control
from tests.support import painting, save
from tests.web.serving import make_collection, running, serving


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


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "Pictures").mkdir()
    return folder


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path / "index") as opened:
        yield opened


@pytest.fixture
def manager(index):
    """A server on `index` that may make changes, and leaves noticing them to the test."""
    with running(index, control=Control.THIS_MACHINE) as server:
        yield server


@pytest.fixture
def watcher(index):
    """A server on `index` as `como serve` runs it."""
    with running(index, control=Control.THIS_MACHINE, watch=True) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, request):
    """A tab in which no script may fail, break the page's policy or call another host."""
    faults = []

    def note_request(request):
        if not request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "data:")):
            faults.append(request.url)

    device = {"viewport": {"width": 1200, "height": 800}} | getattr(request, "param", {})
    with browser.new_context(**device) as context:
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", note_request)
        yield tab
    assert faults == []
