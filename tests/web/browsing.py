"""Helpers for the tests that drive Chromium. Importing it skips them without Playwright."""

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}


def expect_shown(pictures, count):
    expect(pictures).to_have_count(count)
    for picture in pictures.all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def visit(page, server, view=""):
    page.goto(server.link)
    page.wait_for_url(f"{server.url}#/")
    page.goto(f"{server.url}#/{view}")


def colour_of(picture):
    """The mean red, green and blue of an image element."""
    return picture.evaluate(
        """async (image) => {
            await image.decode();
            const canvas = new OffscreenCanvas(16, 16).getContext("2d");
            canvas.drawImage(image, 0, 0, 16, 16);
            const { data } = canvas.getImageData(0, 0, 16, 16);
            const sum = (band) => data.filter((_, at) => at % 4 === band).reduce((a, b) => a + b);
            return [0, 1, 2].map((band) => sum(band) / 256);
        }"""
    )
