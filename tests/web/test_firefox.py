"""The page's main flows in Firefox, through Mozilla's own driver."""

import shutil
import socket

import pytest

from tests.support import photo, save
from tests.web.serving import add_twins, eventually

driver = pytest.importorskip("marionette_driver.marionette", reason="Marionette is not installed")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not on the PATH")
ESCAPE, ENTER = "\ue00c", "\ue007"


class Tab:
    def __init__(self, session):
        self.session = session

    def find(self, selector, text=""):
        """The first such element with this text, once there is one."""
        script = """const [selector, text] = arguments;
            const all = [...document.querySelectorAll(selector)];
            return all.find((element) => element.textContent.includes(text));"""
        return eventually(lambda: self.session.execute_script(script, [selector, text]))

    def wait_for_pictures(self, selector, count):
        script = "return [...document.querySelectorAll(arguments[0])].filter(i => i.naturalWidth)"
        eventually(lambda: len(self.session.execute_script(script, [selector])) == count)

    def press(self, key):
        self.session.actions.sequence("key", "keyboard").send_keys(key).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"workspace": str(folder), "gecko_log": str(folder / "log"), "startup_timeout": 120}
    session = driver.Marionette(port=port, bin=FIREFOX, headless=True, **options)
    try:
        session.start_session()
        session.set_window_rect(width=1280, height=900)
        yield Tab(session)
    finally:
        session.cleanup()


def test_a_folder_is_chosen_and_searched_by_a_crop(firefox, watcher, photos):
    save(photo("coffee.png"), photos / "coffee.png")
    save(photo("chelsea.png"), photos / "cat.png")
    part = save(photo("coffee.png")[60:320, 200:500], photos.with_name("part.png"))
    firefox.session.navigate(watcher.link)
    firefox.find("input[name=path]").send_keys(f"{photos}{ENTER}")
    firefox.find("button", "Add this folder").click()
    firefox.wait_for_pictures(".tile img", 2)

    firefox.session.execute_script("document.getElementById('file').hidden = false")
    firefox.find("#file").send_keys(str(part))
    firefox.find("h1", "1 match in your library")
    firefox.find(".card", "coffee.png").click()
    firefox.wait_for_pictures("dialog img", 2)
    stage = firefox.find("dialog como-zoom:last-child .stage")
    assert 500 < stage.rect["width"] < 640
    firefox.press("+")
    eventually(lambda: stage.rect["width"] > 750)
    firefox.press(ESCAPE)
    firefox.find(".card:focus", "coffee.png")


def test_a_duplicate_is_set_aside_and_put_back(firefox, manager, index, photos):
    add_twins(photos, 2)
    index.add(photos)
    firefox.session.navigate(manager.link)
    firefox.find("nav a", "Duplicates").click()
    firefox.find("button", "Review").click()
    firefox.wait_for_pictures("dialog img", 2)
    for key, title, count in (("s", "Group 1 of 1", 3), ("u", "Group 1 of 2", 4)):
        firefox.press(key)
        firefox.find("dialog:has(footer[aria-busy=false]) h2", title)
        assert len(index) == count
