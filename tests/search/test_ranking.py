"""A score belongs to two pictures, whatever the crowd, the page, the filter or the index."""

import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from comosearch import ComoError, Index, Indexes
from comosearch.index import Label
from tests.support import como, como_json, painting, save

DATES = ["2018:12:31 23:59:59", "2019:01:01 00:00:00", "2019:07:14 23:59:59", "2020:01:01 00:00:00"]


def facts(hits):
    return [(hit.path, hit.score, hit.outline) for hit in hits]


def time_lapse(number):
    frame = painting(0, (200, 150))
    ImageDraw.Draw(frame).ellipse((number % 170, 20, number % 170 + 25, 45 + number // 9), "white")
    return frame


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowd")
    for number in range(260):
        save(time_lapse(number), folder / f"photos/{number % 2}/frame{number}.jpg")
        save(painting(number + 1, (96, 72)), folder / f"photos/{number % 2}/other{number}.jpg")
    shutil.copy(folder / "photos/0/frame0.jpg", folder / "photos/1/twin.jpg")
    with Index(folder / "index") as index:
        index.add(folder / "photos")
        yield index


def test_a_crowd_changes_no_pairs_score(crowd, tmp_path):
    query = time_lapse(7).crop((10, 10, 190, 140))
    hits = crowd.search(query, 999)
    assert sum(hit.confirmed for hit in hits) == 261
    for hit in hits[::40]:
        with Index(tmp_path / str(hit.id)) as alone:
            alone.add(hit.path)
            [own] = alone.search(query)
        # Deep among look-alikes, geometry that is too weak to confirm goes unmeasured.
        assert own.score == pytest.approx(hit.score, abs=0 if own.confirmed else 0.02)
        assert own.outline == hit.outline


def test_a_crop_finds_its_slide_among_many_on_one_template(tmp_path):
    def slide(number):
        page, rng = painting(0, (480, 270)), np.random.default_rng(number)
        ImageDraw.Draw(page).rectangle((0, 50, 480, 230), "ivory")
        for y in range(60, 220, 32):
            words = "".join(rng.choice(list("etaoinshrdlu  "), 40))
            ImageDraw.Draw(page).text((20, y), words, "black", font_size=20)
        return page

    paths = [save(slide(n), tmp_path / f"slides/{n}.png") for n in range(200)]
    with Index(tmp_path / "all") as index, Index(tmp_path / "one") as alone:
        index.add(paths)
        alone.add(paths[150])
        query = slide(150).crop((30, 60, 300, 200))
        assert facts(index.search(query, 1)) == facts(alone.search(query))


def test_pages_neither_overlap_nor_skip(crowd):
    pages = [hit for at in range(0, 550, 50) for hit in crowd.search(painting(3), 50, offset=at)]
    assert pages == crowd.search(painting(3), 999)
    assert len({hit.path for hit in pages}) == len(crowd)
    assert (np.diff([hit.score for hit in pages]) <= 0).all()


def test_several_indexes_give_the_hits_of_one(crowd, tmp_path):
    photos, halves = crowd.folder.parent / "photos", [tmp_path / "0", tmp_path / "1"]
    for half in halves:
        with Index(half) as index:
            index.add(photos / half.name, photos / "0/other0.jpg")
    with Indexes(halves) as both:
        for query in (time_lapse(0), painting(1)):
            assert facts(both.search(query, 999)) == facts(crowd.search(query, 999))
    query = photos / "0/frame0.jpg"
    [result] = como_json("search", query, "--index", halves[0], "--index", halves[1])
    assert [hit["path"] for hit in result["hits"]] == [hit.path for hit in crowd.search(query)]


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    """Copies of one picture in a/ and in ab/: 0.jpg to 3.jpg have `DATES`, and 4.jpg has none."""
    folder = tmp_path_factory.mktemp("dated")
    for number, when in enumerate([*DATES, None]):
        exif = Image.Exif()
        if when:
            exif[271], exif[272], exif.get_ifd(0x8769)[36867] = "Maker", "Model", when
        save(painting(number), folder / f"a/{number}.jpg", exif=exif)
    shutil.copytree(folder / "a", folder / "ab")
    with Index(folder / "index") as index:
        index.add(folder / "a", folder / "ab")
        index.tag("test", lambda rgb: [Label("art", 1)], max_side=64)
        yield index


@pytest.mark.parametrize(
    ("since", "until", "numbers"),
    [
        (None, None, "01234"),
        (2019, 2019, "12"),
        ("2019-07", None, "23"),
        (None, "2019-7-14", "012"),
        (date(2019, 7, 14), "2019/07", "2"),
        ("2019-07-15", "2019", ""),
    ],
)
def test_filters_narrow_every_question_alike(dated, since, until, numbers):
    folder, dates = dated.folder.parent / "a", {"since": since, "until": until}
    expected = [str(folder / f"{number}.jpg") for number in numbers]
    for found in (
        dated.entries(within=folder, **dates),
        dated.search(painting(0), within=folder, **dates),
        dated.search(keyword="art", within=[folder], **dates),
    ):
        assert sorted(entry.path for entry in found) == expected
    assert dated.count(**dates) == 2 * len(numbers) == sum(map(len, dated.duplicates(**dates)))
    assert dated.duplicates(within=folder, **dates) == []
    assert dated.undated(within=folder, **dates) == bool(since or until)


def test_the_command_takes_filters_and_counts_what_has_no_date(dated):
    home, asking = dated.folder.parent, ("search", "a/2.jpg", "--index", dated.folder)
    [result] = como_json(*asking, "--in", "ab", "--since", "2019-07", "--until", "2019", cwd=home)
    [hit] = result["hits"]
    assert (Path(hit["path"]), hit["frame"], result["undated"]) == (home / "ab/2.jpg", 0, 1)
    assert (hit["taken"], hit["camera"]) == ("2019-07-14T23:59:59", "Maker Model")
    assert "2 pictures with no date" in como(*asking, "--since", "2019", cwd=home).stderr
    assert "nothing under" in como(*asking, "--in", "typo", cwd=home, status=1).stderr
    como(*asking, "--since", "14/07/2019", cwd=home, status=2)


@pytest.mark.parametrize(
    "dates",
    [{"since": "2019-13"}, {"until": "19"}, {"until": ""}, {"since": 2020, "until": "2019-12"}],
)
def test_a_date_that_cannot_be_meant_is_refused(dated, dates):
    with pytest.raises(ComoError, match="date"):
        dated.entries(**dates)
