import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from comosearch import ComoError, Index, load_image
from comosearch.images.samples import sample_photos
from tests.support import SAMPLES, painting, photo, save


def recompressed(image):
    image.save(file := BytesIO(), "JPEG", quality=15)
    return Image.open(file)


def captioned(image):
    framed = ImageOps.expand(image, 50, "navy")
    ImageDraw.Draw(framed).text((70, 90), "Wish you were here", "yellow", font_size=40)
    return framed


EDITS = {
    "smaller": lambda image: image.reduce(2),
    "stretched": lambda image: image.resize((image.width, image.height * 9 // 10)),
    "recompressed": recompressed,
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "grey": lambda image: image.convert("L"),
    "turned": lambda image: image.rotate(90, expand=True),
    "tilted": lambda image: image.rotate(12, Image.Resampling.BICUBIC),
    "mirrored": ImageOps.mirror,
    "captioned": captioned,
    "cropped": lambda image: image.crop((100, 40, 340, 250)),
}
SOURCES = ("astronaut.png", "coffee.png", "chelsea.png")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index")) as opened:
        opened.add(sample_photos())
        yield opened


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", SOURCES)
def test_an_edited_copy_finds_its_source_and_nothing_else(index, name, edit):
    [hit] = index.search(EDITS[edit](Image.fromarray(photo(name))), min_score=0.5)
    assert (Path(hit.path).name, hit.confirmed, hit.score < 1) == (name, True, True)


def test_every_kind_of_query_gives_an_identical_picture_one(index):
    path = SAMPLES / "coffee.png"
    expected = index.search(path, 99)
    assert (expected[0].score, len(expected)) == (1, len(index))
    assert all(0 <= hit.score < 0.5 for hit in expected[1:])
    for same in (str(path), path.read_bytes(), Image.open(path), load_image(path), expected[0]):
        assert index.search(same, 99) == expected
    assert index.search(path, 3, offset=2) == expected[2:5]


def test_a_picture_that_is_not_there_has_no_convincing_hit(index):
    assert index.search(painting(0), min_score=0.5) == []


def test_another_view_of_a_scene_is_confirmed(index):
    _, other = index.search(SAMPLES / "motorcycle_left.png", min_score=0.5)
    assert (Path(other.path).name, other.confirmed) == ("motorcycle_right.png", True)


def test_a_hit_says_where_the_query_lies(index):
    crop = photo("coffee.png")[60:300, 150:450]
    np.testing.assert_allclose(index.search(crop)[0].box, (150, 60, 300, 240), atol=3)
    flipped = index.search(crop[:, ::-1])[0].outline
    np.testing.assert_allclose(flipped, [(450, 60), (150, 60), (150, 300), (450, 300)], atol=4)


def test_a_region_is_in_upright_pixels(index, tmp_path):
    pair = np.hstack([photo("astronaut.png")[:400], photo("coffee.png")])
    exif = Image.Exif()
    exif[274] = 6
    query = save(np.rot90(pair), tmp_path / "pair.jpg", exif=exif)
    [hit] = index.search(query, region=(612, 50, 400, 300), min_score=0.5)
    assert Path(hit.path).name == "coffee.png"
    np.testing.assert_allclose(hit.box, (100, 50, 400, 300), atol=4)
    with pytest.raises(ComoError, match="covers no part of the 1112 × 400 picture"):
        index.search(query, region=(1200, 0, 9, 9))


def test_scores_depend_on_neither_the_collection_nor_its_files(index, tmp_path):
    query = photo("coffee.png")[50:, 90:]
    for name in SOURCES:
        shutil.copy(SAMPLES / name, tmp_path)
    with Index(tmp_path / "index") as small:
        small.add(tmp_path, threads=1)
        for name in SOURCES:
            (tmp_path / name).unlink()
        few = {Path(hit.path).name: hit.score for hit in small.search(query)}
    many = {Path(hit.path).name: hit.score for hit in index.search(query, 99)}
    assert few == {name: many[name] for name in SOURCES}


def drawing(seed):
    image = Image.new("RGB", (600, 400), "white")
    for ends in np.random.default_rng(seed).random((2 + seed, 2, 2)) * image.size:
        ImageDraw.Draw(image).line([tuple(end) for end in ends], "black", 2)
    return image


def page(seed):
    image, rng = Image.new("RGB", (600, 800), "white"), np.random.default_rng(seed)
    for y in range(60, 740, 26):
        line = "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz     "), 54))
        ImageDraw.Draw(image).text((50, y), line, "black", font_size=18)
    return image


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_plain_pictures_are_found_by_their_copies_and_do_not_match_each_other(tmp_path, preset):
    pictures = [Image.new("RGB", (200, 150), c) for c in ("red", "darkred", "white", "black")]
    for seed in range(3):
        pictures += [drawing(seed), page(seed), painting(seed).convert("L")]
        pictures += [painting(seed + 3).resize((40, 32)), painting(seed, (900, 8))]
    paths = [save(picture, tmp_path / f"photos/{n}.png") for n, picture in enumerate(pictures)]
    with Index(tmp_path / "index", preset=preset) as index:
        index.add([*paths, save(Image.new("RGB", (1, 1), "teal"), tmp_path / "dot.png")])
        for path, picture in zip(paths, pictures, strict=True):
            assert [hit.path for hit in index.search(path, min_score=0.5)] == [str(path)]
            copy = picture.resize([side * 3 // 4 for side in picture.size])
            assert index.search(save(copy, tmp_path / "copy.jpg", quality=90))[0].path == str(path)
        assert index.search(tmp_path / "dot.png")[0].score == 1
        assert index.duplicates() == []


def test_duplicates_are_copies_and_similar_adds_other_shots(tmp_path):
    def groups(**options):
        return [[Path(entry.path).name for entry in group] for group in index.duplicates(**options)]

    source = Image.fromarray(photo("coffee.png"))
    for name, edit in EDITS.items():
        if name not in ("captioned", "tilted", "turned", "brighter", "mirrored"):
            save(edit(source), tmp_path / f"photos/{name}.jpg")
        save(edit(Image.fromarray(photo("astronaut.png"))), tmp_path / f"photos/a-{name}.jpg")
    shutil.copy(SAMPLES / "moon.png", tmp_path / "photos")
    # One frame and caption do not make copies of two pictures, nor does a camera that pans.
    save(captioned(painting(1, (512, 512))), tmp_path / "photos/other.jpg")
    for shift in (0, 25):
        save(
            painting(2, (500, 400)).crop((shift, 0, shift + 450, 400)),
            tmp_path / f"photos/pan{shift}.png",
        )
    with Index(tmp_path / "index") as index:
        index.add([tmp_path / "photos", *sample_photos()])
        astronaut, moon, coffee = sorted(groups(), key=lambda group: (len(group) < 9, len(group)))
        assert set(astronaut) == {"astronaut.png", *(f"a-{name}.jpg" for name in EDITS)}
        assert (moon, len(coffee), coffee[0]) == (["moon.png"] * 2, 6, "coffee.png")
        shots = [sorted(group) for group in groups(similar=True)]
        assert ["motorcycle_left.png", "motorcycle_right.png"] in shots
        assert ["pan0.png", "pan25.png"] in shots


def test_two_crowds_of_copies_become_one_group(tmp_path):
    for number in range(70):
        for name, image in {
            "whole": painting(0),
            "part": painting(0).crop((0, 0, 240, 160)),
        }.items():
            save(image, tmp_path / f"photos/{name}{number}.jpg", quality=30 + number)
    with Index(tmp_path / "index") as index:
        index.add(tmp_path / "photos")
        assert list(map(len, index.duplicates())) == [140]
