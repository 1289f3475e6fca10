import re

import pytest

from tests.support import ROOT, painting, run_examples, save


@pytest.mark.parametrize(
    "page", ["../README.md", "indexing.md", "searching.md", "duplicates.md", "descriptor.md"]
)
def test_the_examples_run(tmp_path, page):
    for number in range(20):
        save(painting(number), tmp_path / f"Pictures/{2019 + number % 2}/{number}.jpg")
    save(painting(0).resize((640, 480)), tmp_path / "photo.jpg")
    save(painting(1).crop((50, 50, 250, 200)), tmp_path / "crop.jpg")
    assert run_examples(page, tmp_path) >= 4


def test_the_example_of_reading_pictures_runs(tmp_path):
    save(painting(0), tmp_path / "photo.jpg")
    assert run_examples("formats.md", tmp_path) == 1


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
