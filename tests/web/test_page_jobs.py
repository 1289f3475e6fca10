"""Whole jobs, done in the page alone."""

import re
import shutil

import pytest
from PIL import Image

from tests.search.test_phrases import embedded, tinted  # noqa: F401
from tests.support import painting, photo, save
from tests.web.browsing import PHONE, colour_of, expect, expect_shown, press, visit
from tests.web.serving import add_twins


def dated(seed, path, day):
    (exif := Image.Exif()).get_ifd(0x8769)[0x9003] = f"{day} 12:00:00"
    save(painting(seed), path, exif=exif)


def expect_tiles(page, *names):
    expect(page.locator(".tile")).to_have_text(names)


def test_from_an_empty_start_to_browsing_and_back(page, watcher, photos):
    dated(0, photos / "Italy" / "old.jpg", "2019:07:14")
    dated(1, photos / "Italy" / "new.jpg", "2024:01:02")
    save(painting(2), photos / "undated.png")
    (photos / "broken.jpg").write_bytes(b"no picture")
    visit(page, watcher)
    expect(page.get_by_role("heading", name="Where are your photos?")).to_be_visible()
    page.get_by_label("Path of a folder").fill(str(photos.parent))
    press(page, "Enter")
    page.get_by_role("link", name="Pictures").click()
    expect(page.get_by_text("It holds 2 pictures and 1 folder")).to_be_visible()
    page.get_by_role("button", name="Add this folder").click()
    expect_tiles(page, "new.jpg", "old.jpg", "undated.png")
    shutil.copy(photos / "undated.png", photos / "twin.png")
    expect(page.locator(".tile")).to_have_count(4)

    page.get_by_role("link", name="Italy").click()
    expect_tiles(page, "new.jpg", "old.jpg")
    page.get_by_role("button", name="Any date").click()
    page.get_by_role("link", name="2019").click()
    page.get_by_role("link", name="July 2019").click()
    expect_tiles(page, "old.jpg")
    page.get_by_role("link", name="Duplicates").click()
    expect(page.get_by_text("No picture is among these twice")).to_be_visible()
    page.set_input_files("#file", photos / "undated.png")
    expect(page.get_by_role("heading", level=1)).to_have_text("No match with these filters")
    page.get_by_role("link", name="Clear").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("2 matches in your library")

    page.get_by_role("link", name="Folders", exact=True).click()
    expect(page.get_by_role("region", name="1 file skipped")).to_contain_text("not a readable")
    page.get_by_role("button", name="Remove Pictures").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(".toast")).to_have_text("Took 4 pictures out of the index.")
    page.get_by_role("link", name="Library").click()
    expect(page.get_by_role("heading", name="Where are your photos?")).to_be_visible()


@pytest.mark.usefixtures("embedded")
def test_search_by_meaning_is_switched_on_and_used(page, manager, index, photos):
    for colour in ("red", "blue"):
        save(tinted(colour, 0), photos / f"{colour} one.png")
    index.add(photos)
    visit(page, manager)
    box = page.get_by_role("combobox", name="Search")
    box.fill("red")
    box.press("Enter")
    page.get_by_role("link", name="Set up search by meaning").click()
    page.get_by_role("button", name="Switch on").click()
    expect(box).to_have_attribute("placeholder", "Describe a picture")
    box.fill("blue")
    box.press("Enter")
    expect(page.locator(".hits > .cards").first.locator(".card")).to_contain_text(["blue one.png"])
    box.fill("a dragon")
    box.press("Enter")
    expect(page.get_by_role("heading", name="Nothing in your library fits")).to_be_visible()


def test_a_picture_is_zoomed_saved_and_its_path_copied(page, manager, index, photos):
    path = save(painting(0).resize((1800, 2400)), photos / "large.jpg")
    index.add(photos)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, manager)
    page.get_by_role("link", name="large.jpg").press("Space")
    dialog, stage = page.get_by_role("dialog"), page.locator("dialog .stage")
    expect_shown(dialog.locator("img"), 1)
    assert stage.bounding_box()["height"] > 550
    stage.dblclick()
    expect(dialog.locator(".full img")).to_have_js_property("naturalHeight", 2400)
    before = stage.bounding_box()
    assert before["height"] == pytest.approx(2400, abs=2)
    page.mouse.down()
    page.mouse.move(500, 200)
    page.mouse.up()
    assert stage.bounding_box()["y"] < before["y"] - 100

    with page.expect_download() as download:
        page.get_by_role("button", name="Download the original").click()
    assert download.value.suggested_filename == "large.jpg"
    assert download.value.path().read_bytes() == path.read_bytes()
    page.get_by_role("button", name="Copy the path").click()
    expect(page.locator(".toast")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == str(path)

    dialog.locator("small.path").hover(position={"x": 2, "y": 8})
    page.mouse.down()
    page.mouse.move(1000, dialog.locator("small.path").bounding_box()["y"] + 8, steps=4)
    page.mouse.up()
    assert str(photos) in page.evaluate("getSelection().toString()")
    expect(dialog).to_be_visible()


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_cards_show_their_page_and_what_differs_in_their_names(page, manager, index, photos):
    red = Image.blend(painting(0), Image.new("RGB", (320, 240), "red"), 0.7)
    for seed in (1, 2):
        name = f"IMG_20240714_holiday_by_the_sea_10304{seed}.tiff"
        painting(seed).save(photos / name, save_all=True, append_images=[red])
    index.add(photos)
    visit(page, manager)
    page.set_input_files("#file", save(red, photos.with_name("red.png")))
    cards = page.locator(".card")
    expect(cards).to_contain_text(["page 2", "page 2"])
    cards.first.scroll_into_view_if_needed()
    assert colour_of(cards.first.locator("img"))[0] > 200
    endings = cards.locator("> .name span:last-child")
    expect(endings).to_have_text([re.compile(f"0304{seed}") for seed in (1, 2)])
    assert endings.evaluate_all("all => all.every(end => end.scrollWidth <= end.clientWidth)")


def test_duplicates_are_reviewed_by_keyboard(page, manager, index, photos):
    def expect_group(place, total):
        expect(dialog.get_by_role("heading")).to_have_text(f"Group {place} of {total}")
        expect(dialog.locator("> footer")).to_have_attribute("aria-busy", "false")

    def files():
        return len([*photos.glob("*.png"), *photos.glob("twins/*")])

    add_twins(photos, 4)
    index.add(photos)
    visit(page, manager, "duplicates")
    page.get_by_role("button", name="Review", exact=True).click()
    dialog, names = page.get_by_role("dialog"), page.locator("dialog strong")
    expect_group(1, 4)
    first = names.all_text_contents()
    press(page, "s")
    expect_group(1, 3)
    assert files() == 7
    press(page, "n")
    expect_group(1, 2)
    keeper, other = names.all_text_contents()
    press(page, "k")
    expect(names).to_have_text([other, keeper])
    expect(dialog).to_contain_text("Your choice")
    for total in (2, 3, 4):
        expect(dialog.locator("> footer")).to_have_attribute("aria-busy", "false")
        with page.expect_response("**/undo"):
            press(page, "u")
        expect_group(1, total)
    expect(names).to_have_text(first)
    assert files() == 8

    press(page, "ArrowDown", "ArrowDown", "Escape")
    expect(page.get_by_role("region", name="Group 3")).to_be_focused()
    page.get_by_role("button", name="Set aside all").click()
    page.get_by_role("button", name="Set aside 4 files").click()
    expect(page.get_by_role("heading", name="No duplicates")).to_be_visible()
    expect(page.locator(".remark")).to_contain_text("To free the space")
    assert files() == 4
    page.locator(".actions").get_by_role("button", name="Undo").click()
    expect(page.locator(".group")).to_have_count(4)
    assert files() == 8


def test_a_crop_lies_on_its_keeper_when_flipped_and_zoomed(page, manager, index, photos):
    save(photo("coffee.png"), photos / "whole.png")
    save(
        Image.fromarray(photo("coffee.png")[60:320, 200:500]).rotate(90, expand=True),
        photos / "part.png",
    )
    index.add(photos)
    visit(page, manager, "duplicates")
    page.get_by_role("button", name="Review", exact=True).click()
    expect_shown(page.locator("dialog .marks img"), 2)
    press(page, "f", "+", "+")
    keeper, other = page.locator("dialog figure").all()
    expect(keeper).to_be_hidden()
    whole, part = (
        figure.locator("img").first.evaluate("image => image.getBoundingClientRect().toJSON()")
        for figure in (keeper, other)
    )
    assert whole["width"] > 1200
    sides = part["x"] - whole["x"], part["y"] - whole["y"], part["width"], part["height"]
    assert [600 * side / whole["width"] for side in sides] == pytest.approx(
        (200, 60, 300, 260), abs=2
    )
    press(page, "f")
    expect(keeper).to_be_visible()
    expect(other).to_be_hidden()
