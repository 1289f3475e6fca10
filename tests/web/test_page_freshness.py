"""The page never shows an answer from before a change, and never loses its place."""

import re
import shutil

import pytest
from PIL import Image

from comosearch.index import Index, Label
from tests.support import needs_posix, painting, photo, save
from tests.web.browsing import colour_of, expect, expect_shown, press, visit
from tests.web.serving import add_twins, running

RED, BLUE = (200, 0, 0), (0, 0, 200)


def test_hits_follow_swapped_deleted_and_edited_files(page, manager, index, photos):
    save(photo("coffee.png"), photos / "query.png")
    for name, left in (("a.png", 0), ("gone.png", 100)):
        save(photo("coffee.png")[:, left : left + 400], photos / name)
    save(photo("chelsea.png"), photos / "b.png")
    index.add(photos)
    visit(page, manager, f"search?id={manager.id_of('query.png')}")
    matches = page.locator(".card", has=page.locator(".badge"))
    expect(matches).to_have_count(2)

    for old, new in (("a.png", "swap"), ("b.png", "a.png"), ("swap", "b.png")):
        (photos / old).rename(photos / new)
    (photos / "gone.png").unlink()
    index.add()
    expect(matches).to_have_text([re.compile(r"b\.png400 × 400")])
    expect_shown(matches.locator("img"), 1)

    save(painting(0), photos / "b.png")
    matches.click()
    expect(page.locator("dialog figure").last).to_contain_text("Changed since it was indexed")
    expect(page.locator("dialog figure").last.locator("img")).to_have_count(0)
    expect(page.locator("dialog figure").last.locator(".outline")).to_be_hidden()
    index.remove(photos / "b.png")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("heading", level=1)).to_have_text("No other match in your library")


@needs_posix
def test_tiles_follow_an_edit_a_drive_a_restart_and_a_rebuilt_index(page, index, photos):
    def expect_colour(colour):
        expect(page.locator(".tile img")).to_have_count(1)
        assert colour_of(page.locator(".tile img")) == pytest.approx(colour, abs=9)

    def paint(colour):
        old = page.locator(".tile img").element_handle()
        save(Image.new("RGB", (64, 64), colour), photos / "a.bmp")
        return lambda: old.wait_for_element_state("hidden")

    save(Image.new("RGB", (64, 64), RED), photos / "a.bmp")
    index.add(photos)
    away = photos.rename(photos.with_name("away"))
    with running(index) as server:
        visit(page, server)
        expect(page.locator(".tile")).to_contain_text("File out of reach")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator(".tile")).to_contain_text("Could not load")
    away.rename(photos)
    with running(index, server.client.base_url.port):
        expect_colour(RED)
        expect(page.get_by_role("alert")).to_have_count(0)

        # The new index has the same ids and the same revision.
        wait = paint(BLUE)
        with Index(photos.with_name("new")) as rebuilt:
            rebuilt.add(photos)
            assert rebuilt.revision() == index.revision()
        shutil.rmtree(index.folder)
        rebuilt.folder.rename(index.folder)
        wait()
        expect_colour(BLUE)

        wait = paint(RED)
        index.add()
        wait()
        expect_colour(RED)


def test_keyword_results_follow_tagging_and_regions_keep_their_colour(page, manager, index, photos):
    def labels(rgb):
        words = ("sky", "sea") if rgb.shape[1] == 320 else ("sea", "sky")
        shape = [(0, 0), (1, 0), (1, 1)]
        return [Label(word, 0.9 - place / 10, [shape]) for place, word in enumerate(words)]

    save(painting(0), photos / "a.png")
    index.add(photos)
    index.tag("test", labels, max_side=640)
    index.add(save(painting(1, (200, 200)), photos / "b.png"))
    visit(page, manager, "search?keyword=sky")
    expect(page.locator(".card")).to_have_count(1)
    index.tag("test", labels, max_side=640)
    expect(page.locator(".card")).to_have_count(2)

    page.locator(".card").first.click()
    hues = []
    for title in ("1 of 2", "2 of 2"):
        expect(page.get_by_role("dialog")).to_contain_text(title)
        items = [page.locator("dialog .labels li", has_text=word) for word in ("sky", "sea")]
        hues.append([item.evaluate("li => li.style.getPropertyValue('--hue')") for item in items])
        press(page, "ArrowRight")
    assert hues[0] == hues[1] != hues[1][::-1]


def test_long_lists_stay_whole_and_keep_their_place(page, manager, index, photos):
    def first_on_screen():
        return page.evaluate(
            """() => {
                const edge = document.querySelector(".toolbar").getBoundingClientRect().bottom;
                const items = [...document.querySelectorAll("[data-place]")];
                const isShown = (item) => item.getBoundingClientRect().bottom > edge + 1;
                return items.find(isShown).dataset.place;
            }"""
        )

    def expect_place_kept():
        page.evaluate("scrollTo(0, document.documentElement.scrollHeight - 1400)")
        # The address follows a moment later, and until then may name an earlier place.
        page.wait_for_function(
            """() => {
                const at = location.hash.match(/at=(\\d\\d+)/)?.[1];
                const box = document.querySelector(`[data-place="${at}"]`)?.getBoundingClientRect();
                return box?.bottom > 0 && box.top < 300;
            }"""
        )
        item = page.locator(f"[data-place='{first_on_screen()}']")
        page.set_viewport_size({"width": 500, "height": 800})
        expect(item).to_be_in_viewport()
        page.reload()
        expect(item).to_be_in_viewport()
        page.set_viewport_size({"width": 1200, "height": 800})
        expect(item).to_be_in_viewport()

    add_twins(photos, 55)
    index.add(photos)
    visit(page, manager)
    expect(page.locator(".tile img").first).to_be_visible()
    expect_place_kept()

    page.goto(f"{manager.url}#/search?id=1")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".card")).to_have_count(109)
    expect_place_kept()
    page.locator(".card").nth(100).click()
    page.reload()
    expect(page.get_by_role("dialog")).to_contain_text("101 of 109")

    page.goto(f"{manager.url}#/duplicates")
    groups = page.locator(".group")
    expect(groups).to_have_count(40)
    for group in index.duplicates()[:10]:
        (photos / group[1].path).unlink()
    add_twins(photos, 2, first=55)
    index.add()
    assert manager.client.get("/api/duplicates").json()["total"] == 47  # As a second tab would.
    page.get_by_role("button", name="Show more").click()
    expect(groups).to_have_count(47)
    assert len(set(groups.locator(".card > .name").all_text_contents())) == 2 * 47
    expect_place_kept()

    # A review that runs past the end of the list takes the list along.
    page.goto(f"{manager.url}#/")
    page.goto(f"{manager.url}#/duplicates")
    groups.nth(38).locator(".card").last.click()
    for place in (40, 41, 42):
        press(page, "ArrowDown")
        expect(page.get_by_role("dialog")).to_contain_text(f"Group {place} of 47")
        expect(groups).to_have_count(47)
    press(page, "Escape")
    expect(groups.nth(41)).to_be_focused()
    expect(groups.nth(41)).to_be_in_viewport()
