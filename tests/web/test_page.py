"""The page, in a real browser."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image

from tests.support import photo
from tests.web.browsing import PHONE, expect, expect_shown, playwright, press
from tests.web.serving import MARKUP, PART, encoded, proxying, serving


def search_by(page, server, name):
    page.goto(f"{server.url}#/search?id={server.id_of(name)}")
    expect(page.locator(".card")).to_have_count(10)


def region_of(page):
    return [int(n) for n in parse_qs(page.url.partition("?")[2])["region"][0].split(",")]


def test_browse_search_open_and_go_back(page, server):
    page.goto(server.url)
    expect_shown(page.locator(".tile img"), 11)  # HEIC and TIFF among them.
    page.get_by_role("link", name="cat.jpg").click()
    best = page.locator(".card").first
    expect(best).to_contain_text(re.compile(r"1\.00cat copy\.jpg451 × 300 · \d+ kB"))

    best.click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("figcaption strong")).to_have_text(["cat.jpg", "cat copy.jpg"])
    expect_shown(dialog.locator("img"), 2)
    bars = dialog.locator(".histogram rect")
    expect(bars).to_have_count(2 * 144)
    codes = server.client.get(f"/api/images/{server.id_of('cat.jpg')}/descriptor").json()["codes"]
    assert bars.evaluate_all("bars => bars.map(bar => +bar.dataset.code)") == 2 * codes
    assert len(set(bars.evaluate_all("bars => bars.map(bar => getComputedStyle(bar).fill)"))) == 24

    page.reload()
    expect(dialog).to_contain_text("1 of 10")
    page.go_back()
    expect(dialog).to_be_hidden()
    page.go_back()
    expect(page.get_by_role("heading", name="Library")).to_be_visible()


@pytest.mark.parametrize("event", ["drop", "paste"])
def test_a_file_is_dropped_or_pasted(page, server, event):
    page.goto(server.url)
    content = list((server.index.parent / "photos" / "phone.heic").read_bytes())
    page.evaluate(
        """([type, content]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(content)], "mine.heic"));
            const Kind = type === "drop" ? DragEvent : ClipboardEvent;
            const options = { bubbles: true, dataTransfer: data, clipboardData: data };
            document.body.dispatchEvent(new Kind(type, options));
        }""",
        [event, content],
    )
    expect(page.locator(".card").first).to_contain_text("phone.heic")
    expect_shown(page.locator(".query img"), 1)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Uploads are not kept")


def test_a_picked_crop_is_outlined_in_its_original(page, server):
    page.goto(server.url)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Search by picture").click()
    chooser.value.set_files(server.index.parent / "part.png")
    page.get_by_role("button", name=re.compile("Match.*coffee.png")).click()
    outline = page.locator("dialog figure").last.locator(".outline")
    drawn = outline.evaluate(
        "path => { const b = path.getBBox(); return [b.x, b.y, b.width, b.height] }"
    )
    assert drawn == pytest.approx(PART, abs=10)


def test_a_dragged_box_searches_for_that_part(page, server):
    search_by(page, server, "coffee.png")
    frame = page.locator(".selectable").bounding_box()
    page.mouse.move(frame["x"] + frame["width"] * 0.75, frame["y"] + frame["height"] * 0.5)
    page.mouse.down()
    page.mouse.move(frame["x"] + frame["width"] * 0.25, frame["y"] - 30)
    with page.expect_response(re.compile("api/search.*region=")):
        page.mouse.up()
    assert region_of(page) == pytest.approx([150, 0, 300, 200], abs=3)
    expect(page.locator(".query .outline")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="No other match in your library")).to_be_visible()
    expect(page.locator(".query .outline")).to_have_count(0)


def test_the_keyboard_is_enough(page, server):
    page.goto(server.url)
    expect_shown(page.locator(".tile img"), 11)
    page.get_by_role("button", name="Any date").focus()
    press(page, "Tab", "End", "Home", "Space")
    expect(page.get_by_role("dialog")).to_contain_text("1 of 11")
    press(page, "Escape")
    expect(page.locator(".tile").first).to_be_focused()
    press(page, "End")
    coffee = page.get_by_role("link", name="coffee.png")  # It was written first.
    expect(coffee).to_be_focused()
    press(page, "Enter")
    expect(page.locator(".selectable")).to_be_visible()
    press(page, "Tab", "ArrowRight", "ArrowRight", "Shift+ArrowDown", "Enter")
    assert region_of(page) == [165, 100, 300, 215]

    expect(page.get_by_role("heading", name="for this part")).to_be_visible()
    page.get_by_role("button", name="Any date").focus()
    press(page, "Tab", "ArrowRight", "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("2 of 10")
    press(page, "ArrowRight")
    expect(page.get_by_role("dialog")).to_contain_text("3 of 10")
    press(page, "Escape")
    expect(page.locator(".card").nth(2)).to_be_focused()
    page.go_back()
    page.go_back()
    expect(coffee).to_be_focused()


def test_keywords_and_their_regions(page, server):
    page.goto(server.url)
    box = page.get_by_role("combobox", name="Search")
    box.fill("dragon")
    box.press("Enter")
    expect(page.get_by_role("heading", name="Nothing found")).to_be_visible()
    page.get_by_role("link", name="photo").click()
    expect(page.locator(".card")).to_have_count(3)
    page.get_by_role("button", name="coffee.png").click()
    region = page.locator("dialog .labelled")
    expect(region).to_have_attribute("d", "M0,0 300,0 300,400 0,400Z")
    expect(region).to_be_visible()
    page.get_by_role("button", name="Regions of photo").click()
    expect(region).to_be_hidden()


def test_a_suggested_keyword_keeps_the_query(page, server):
    page.goto(f"{server.url}#/search?id={server.id_of('cat.jpg')}&keyword=foto")
    page.locator(".choices").get_by_role("link", name="photo").click()
    expect(page.locator(".card")).to_have_count(2)
    expect(page.locator(".query strong")).to_have_text("cat.jpg")


def test_an_unrelated_upload_is_said_to_have_no_match(page, server):
    page.goto(server.url)
    files = [
        {"name": name, "mimeType": "image/png", "buffer": encoded(Image.fromarray(photo(name)))}
        for name in ("rocket.jpg", "coffee.png")
    ]
    page.evaluate("document.getElementById('file').multiple = true")
    page.set_input_files("#file", files)
    expect(page.get_by_role("heading", level=1)).to_have_text("No match in your library")
    expect(page.locator(".toast")).to_contain_text("for rocket.jpg; 1 other file was left out")
    expect(page.locator(".card")).to_have_count(0)
    page.get_by_role("link", name="Show the nearest anyway").click()
    expect(page.locator(".card")).to_have_count(11)
    expect(page.get_by_role("heading", level=2)).to_contain_text(["Probably unrelated"])


def test_an_upload_can_be_boxed_after_its_file_has_gone(page, server, tmp_path):
    page.goto(server.url)
    page.set_input_files("#file", shutil.copy(server.index.parent / "part.png", tmp_path))
    expect(page.get_by_role("heading", name="1 match in your library")).to_be_visible()
    (tmp_path / "part.png").unlink()
    page.locator(".selectable").press("ArrowRight")
    press(page, "Enter")
    expect(page.get_by_role("heading", name="1 match for this part")).to_be_visible()


def test_a_dropped_folder_is_said_to_be_one(page, server, tmp_path):
    page.goto(server.url)
    expect(page.locator(".tile")).to_have_count(11)
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 600, "data": data})
    expect(page.get_by_role("alert")).to_contain_text("That is a folder")


def test_names_and_keywords_stay_text(page, server):
    search_by(page, server, f"{MARKUP}.png")
    expect(page.locator(".query strong")).to_have_text(f"{MARKUP}.png")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Tagged {MARKUP}")
    page.get_by_role("button", name=MARKUP).click()
    expect(page.locator("dialog .labels a")).to_have_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_duplicates_stand_side_by_side(page, server):
    page.goto(server.url)
    page.get_by_role("link", name="Duplicates").click()
    expect_shown(page.locator(".group img"), 2)
    best, other = page.locator(".group .card").all()
    expect(best).to_contain_text("Keeper")
    expect(other).to_contain_text("Identical The same bytes")
    expect(page.get_by_role("button", name="Set aside")).to_have_count(0)  # It has no token.
    assert best.bounding_box()["y"] == other.bounding_box()["y"]
    other.click()
    expect_shown(page.locator("dialog img"), 2)


@pytest.mark.parametrize("total", [100_000, 3_000_000])
def test_a_huge_grid_holds_only_what_is_near_the_screen(page, server, total):
    def list_images(route):
        query = parse_qs(urlsplit(route.request.url).query)
        offset, limit = int(query["offset"][0]), int(query["limit"][0])
        places = range(offset, min(offset + limit, total))
        images = [{**real[place % 11], "name": f"{place}.jpg"} for place in places]
        route.fulfill(json={"total": total, "images": images})

    real = server.client.get("/api/images").json()["images"]
    page.route(re.compile(r"api/images\?"), list_images)
    page.goto(server.url)
    page.get_by_role("link", name="0.jpg", exact=True).press("End")
    last = page.get_by_role("link", name=f"{total - 1}.jpg")
    expect(last).to_be_focused()
    expect(last).to_be_in_viewport(ratio=0.99)
    assert page.locator(".tile").count() < 100
    last.click()
    expect(page.locator(".card")).to_have_count(10)
    page.go_back()
    expect(last).to_be_in_viewport(ratio=0.99)


def test_an_empty_library_says_what_to_do_and_then_fills(page, empty_server, add_painting):
    page.goto(empty_server.url)
    expect(page.get_by_role("status")).to_contain_text("como index FOLDER")
    path = add_painting("new.png")
    expect_shown(page.locator(".tile img"), 1)
    path.unlink()
    page.reload()
    expect(page.locator(".tile")).to_contain_text("File out of reach")


def test_waiting_and_failure_are_explained(page, server):
    held = []
    page.route("**/api/search?*", lambda route: held.append(route), times=1)
    page.goto(f"{server.url}#/search?id=1")
    expect(page.get_by_role("status")).to_have_text("Searching…")
    expect_shown(page.locator(".query img"), 1)
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The server is not answering")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".card")).to_have_count(10)

    page.set_input_files("#file", {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"x"})
    expect(page.get_by_role("alert")).to_contain_text("notes.txt: not a readable")


@pytest.mark.parametrize("page", [PHONE | {"color_scheme": "dark"}], indirect=True)
def test_it_fits_a_phone_in_the_dark(page, server):
    views = {"": ".tile img", "folders": ".panel", "duplicates": ".card", "search?id=1": ".query"}
    for view, ready in views.items():
        page.goto(f"{server.url}#/{view}")
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert page.locator(".bar").bounding_box()["height"] < 60
    page.locator(".card").first.click()
    for easel in page.locator("dialog .easel").all():
        expect(easel).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Histogram").click()
    expect(page.locator(".histogram")).to_have_count(2)
    expect(page.locator("dialog .easel").last).to_be_in_viewport(ratio=1)
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth") <= 320
    background = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_finger_scrolls_the_query_until_it_is_asked_to_draw(page, server):
    def swipe():
        frame = page.locator(".selectable").bounding_box()
        for kind, step in (("Start", 0), *(("Move", n) for n in range(1, 6)), ("End", None)):
            x, y = frame["x"] + 40, frame["y"] + frame["height"] - 10
            points = [] if step is None else [{"x": x + 8 * step, "y": y - 16 * step}]
            fingers.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )

    fingers = page.context.new_cdp_session(page)
    search_by(page, server, "coffee.png")
    swipe()
    page.wait_for_function("() => scrollY > 30")
    assert "region" not in page.url
    page.reload()
    page.get_by_role("button", name="Search for a part").click()
    page.evaluate("scrollTo(0, 0)")
    swipe()
    page.wait_for_url(re.compile("region="))


def test_the_token_is_asked_for_and_leaves_the_address(page, locked_server):
    page.goto(locked_server.url)
    page.get_by_label("Token").fill(locked_server.token)
    page.get_by_role("button", name="Unlock").click()
    expect_shown(page.locator(".tile img"), 11)

    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("needs its token")
    page.goto(locked_server.link)
    expect_shown(page.locator(".tile img"), 11)
    assert locked_server.token not in page.url
    assert page.context.cookies() == []


def test_another_site_can_neither_show_nor_fetch_a_thumbnail(page, server, tmp_path):
    thumbnail = f"{server.url}api/images/1/thumbnail"
    (tmp_path / "index.html").write_text(f'<img src="{thumbnail}">')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    expect(page.locator("img")).to_have_js_property("naturalWidth", 0)
    with pytest.raises(playwright.Error, match="Failed to fetch"):
        page.evaluate("address => fetch(address)", thumbnail)


def test_the_api_documentation_works_offline(page, server):
    page.goto(f"{server.url}docs")
    page.get_by_text("/api/health").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"status": "ok"')


def test_a_typed_token_with_a_plus_works_behind_a_proxy(page, server):
    with serving(server.index, "--token", "a+b/c=") as locked, proxying(locked) as address:
        page.goto(f"{address}#token=a+b/c=")
        expect_shown(page.locator(".tile img"), 11)
        page.locator("#file").set_input_files(server.index.parent / "part.png")
        expect(page.locator(".card").first).to_contain_text("coffee.png")
