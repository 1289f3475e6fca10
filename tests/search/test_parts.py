"""Finding a picture by a part of it, and a part by its picture, through the inverted file."""

import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from comosearch import Index, Model
from comosearch.bovw.vocabulary import Vocabulary, flipped
from comosearch.index import limits
from comosearch.matching.inverted_file import InvertedFile, Lookups, Postings
from comosearch.matching.local_features import LocalFeatures
from comosearch.matching.nearest_codes import NUMBER_BITS, two_nearest
from comosearch.matching.verification import verify
from tests.support import painting, photo, save

ASTRONAUT, COFFEE, CAT = (
    Image.fromarray(photo(n)) for n in ("astronaut.png", "coffee.png", "chelsea.png")
)


def lettered(seed, size=(640, 480), lines=14):
    page, rng = Image.new("RGB", size, "white"), np.random.default_rng(seed)
    for y in np.linspace(10, size[1] - 30, lines):
        words = "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz    "), 70))
        ImageDraw.Draw(page).text((10, y), words, "black", font_size=20)
    return page


def pasted(picture, seed, at=(330, 240)):
    (page := lettered(seed)).paste(ImageOps.contain(picture, (240, 240)), at)
    return page


def strip(seed, panels):
    return Image.fromarray(np.hstack([painting(seed + n, (400, 300)) for n in range(panels)]))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    pictures = {"astronaut": ASTRONAUT, "coffee": COFFEE, "page with a cat": pasted(CAT, 99)}
    pictures |= {"panorama": strip(100, 6), "screenshot": strip(200, 16).rotate(90, expand=True)}
    pictures |= {f"painting{n}": painting(n) for n in range(30)}
    pictures |= {f"page{n}": lettered(n) for n in range(30)}
    for name, picture in pictures.items():
        save(picture, folder / f"photos/{name}.jpg", quality=90)
    with Index(folder / "index") as index:
        index.add(folder / "photos")
    return folder


@pytest.fixture(params=[10, 1000], ids=["compressed", "exact"])
def found(library, request, monkeypatch):
    """The confirmed hits' names, where looks alone bring next to no candidate."""
    for name, value in {
        "EXACT_FRAMES": request.param,
        "POOL": 1,
        "PATIENCE": 2,
        "SHORTLIST": 1,
    }.items():
        monkeypatch.setattr(limits, name, value)
    with Index(library / "index") as index:
        yield lambda query, **options: [
            hit.path.removeprefix(str(library / "photos"))[1:-4]
            for hit in index.search(query, min_score=0.5, **options)
            if hit.confirmed
        ]


def test_a_photo_on_a_busy_page_finds_its_source(found):
    assert found(pasted(COFFEE, 50)) == ["coffee"]
    assert found(pasted(ImageOps.mirror(ASTRONAUT), 51)) == ["astronaut"]


def test_a_photo_finds_the_page_that_holds_it(found):
    assert found(CAT) == ["page with a cat"]


def test_a_twenty_fifth_finds_its_source(found):
    assert found(ASTRONAUT.crop((170, 60, 272, 162))) == ["astronaut"]
    assert found(painting(7).resize((640, 480)), region=(200, 200, 150, 120)) == ["painting7"]


def test_a_collage_finds_each_of_its_photos(found):
    collage = pasted(COFFEE, 52)
    collage.paste(ASTRONAUT.resize((220, 220)), (20, 20))
    assert sorted(found(collage)) == ["astronaut", "coffee"]


def test_every_part_of_a_strip_finds_it(found):
    for panel in range(6):
        assert found(painting(100 + panel, (400, 300))) == ["panorama"]
    assert found(painting(211, (400, 300))) == ["screenshot"]
    assert found(strip(200, 16).reduce(3)) == ["screenshot"]


def test_other_lettering_and_repeated_texture_confirm_nothing(found):
    checks = np.indices((360, 480)) // 12
    for absent in (lettered(77), painting(77), (checks.sum(axis=0) % 2 * 255).astype(np.uint8)):
        assert found(absent) == []


def test_a_strip_says_where_its_part_lies(library):
    with Index(library / "index") as index:
        [hit] = index.search(painting(104, (400, 300)), 1)
    np.testing.assert_allclose(hit.box, (1600, 0, 400, 300), atol=6)


@given(st.integers(0, 2**32), st.integers(1, 3000))
def test_a_code_and_its_mirror_image_share_their_words(seed, count):
    codes = np.random.default_rng(seed).integers(0, 2**64, (2, 50), np.uint64)
    centres = Model.shipped().local_features.vocabulary.centres
    vocabulary = Vocabulary(centres[: 1 + (branches := 1 + count % 40), :, :branches])
    words, flips = vocabulary.assign(codes, 1)
    mirrored, mirror_flips = vocabulary.assign(flipped(codes, np.ones(50, np.uint64)), 1)
    # Only a code that lies exactly between a word and that word's mirror image can differ.
    assert (words < len(vocabulary)).all()
    assert (flips != mirror_flips).mean() > 0.6
    assert (words == mirrored)[flips != mirror_flips].all()


@given(st.integers(0, 2**32), st.sampled_from([3, 511, 512, 513, 1300]))
def test_any_number_of_keypoints_matches_itself_in_any_order(seed, count):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 2**64, (2, count), np.uint64)
    frames = (rng.integers(0, 900, count) | rng.integers(0, 700, count) << 10 | 4 << 20).astype(
        "u4"
    )
    order, size = rng.permutation(count), np.array([480, 360])
    fits = verify(
        LocalFeatures(codes, frames, size), [LocalFeatures(codes[:, order], frames[order], size)]
    )
    assert fits.exact[0] == count
    np.testing.assert_allclose(fits.affine[0], np.eye(2, 3), atol=1e-3)


@given(st.integers(0, 2**32), st.sampled_from([1, 63, 64, 65]), st.sampled_from([2, 255, 256, 600]))
def test_the_two_nearest_codes_are_those_that_plain_counting_gives(seed, asking, count):
    rng = np.random.default_rng(seed)
    query, codes = (rng.integers(0, 2**64, (2, n), np.uint64) for n in (asking, 5 + count))
    found = two_nearest(query, codes, np.array([0, 5, 5 + count]))[1, :, :, :asking]
    kept, inverted = np.bitwise_count(query[:, :, None] ^ codes[:, None, 5:]).astype(int)
    for way, distances in enumerate((kept + inverted, kept + 63 - inverted)):
        np.testing.assert_array_equal(found[way] >> NUMBER_BITS, np.sort(distances)[:, :2].T)
        np.testing.assert_array_equal(found[way, 0] % 2**NUMBER_BITS, distances.argmin(axis=1))


@pytest.mark.parametrize("pictures", [1, 40])  # FAISS lists only the words in use if they are few.
def test_scanning_the_lists_finds_what_faiss_does(pictures):
    model = Model.shipped()
    vocabulary = Vocabulary(model.local_features.vocabulary.centres[:41, :, :40])
    few = [LocalFeatures.read(model.describe(painting(n))["local_features"]) for n in range(2)]
    held = few[:1] + few * (pictures // 2)
    postings = Postings.of(held, np.arange(len(held)), vocabulary)
    content, starts = InvertedFile.serialise(len(vocabulary), [postings])
    lookups = Lookups.of(few[0], vocabulary, 2000)
    found = InvertedFile(content, starts).matches(lookups)
    index = faiss.deserialize_index_binary(content[content.tobytes().index(b"IBwF") :])
    ends, distances, ids = index.range_search_preassigned(
        lookups.signatures,
        lookups.radius,
        lookups.words[:, None],
        np.zeros((len(lookups.words), 1), np.int32),
    )
    assert len(ids) >= 500 * (1 + pictures // 2)
    np.testing.assert_array_equal(
        found.lookups, np.arange(len(ends) - 1).repeat(np.diff(ends).astype(int))
    )
    np.testing.assert_array_equal((found.distances, found.ids), (distances, ids))


def test_a_cache_that_followed_changes_is_the_one_that_would_be_built_anew(tmp_path, monkeypatch):
    monkeypatch.setattr("comosearch.index.store.segments._MOST_UNSAVED", 0)
    photos = [save(painting(number), tmp_path / f"photos/{number}.png") for number in range(6)]
    with Index(folder := tmp_path / "index") as index:
        index.add(photos[:4])
        index.remove(photos[0], photos[2])
        index.add(photos[4:])
    [followed] = folder.glob("*.faiss")  # Its name ends in a checksum of all that it holds.
    followed.unlink()
    with Index(folder) as index:
        index.search(photos[1])
    assert list(folder.glob("*.faiss")) == [followed]
