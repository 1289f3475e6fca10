"""Which of two files came first, where a wrong answer would cost the original."""

from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageFilter

from benchmarks import duplicates_library as made
from benchmarks.duplicates_library import decoded, encoded, jpeg, png, resize, webp
from tests.duplicates.pictures import photograph, removable, verdict

SHARP = resize(photograph("coffee.png"), 0.6)
SOFT = SHARP.filter(ImageFilter.GaussianBlur(2.5))
heic = partial(encoded, format="HEIF", quality=60)


def grainy(image, deviation):
    return made.grainy(image.convert("RGB"), np.random.default_rng(0), deviation)


@pytest.mark.parametrize("photo", [SHARP, SOFT], ids=["sharp", "soft"])
@pytest.mark.parametrize("save", [partial(jpeg, quality=75), jpeg, png, webp, heic])
@pytest.mark.parametrize("factor", [1, 1.7])
def test_added_grain_makes_neither_file_removable(photo, save, factor):
    original = save(photo)
    version = jpeg(grainy(resize(decoded(original), factor), 4), quality=93)
    assert removable(original, version) == (False, False)


@given(
    quality=st.integers(40, 95),
    factor=st.sampled_from([1.1, 1.5, 2.5]),
    grain=st.floats(0, 6),
    save=st.sampled_from([png, jpeg, partial(jpeg, quality=97)]),
)
def test_a_soft_jpeg_outlives_any_enlargement_of_it(quality, factor, grain, save):
    original = jpeg(SOFT, quality=quality)
    assert not removable(original, save(grainy(resize(decoded(original), factor), grain)))[0]


@pytest.mark.parametrize("factor", [1, 0.6])
@pytest.mark.parametrize("save", [partial(jpeg, quality=80), webp])
def test_the_copies_of_a_grainy_photo_can_still_go(factor, save):
    original = jpeg(grainy(resize(SHARP, 3, "BICUBIC"), 2.5), quality=93)
    assert removable(original, save(resize(decoded(original), factor))) == (False, True)


@pytest.mark.parametrize("save", [partial(jpeg, quality=75), partial(jpeg, quality=93), png])
@pytest.mark.parametrize(
    "edit",
    [
        lambda image: image.filter(ImageFilter.UnsharpMask(2, 80, 0)),
        lambda image: image.filter(ImageFilter.GaussianBlur(1.5)),
        lambda image: ImageEnhance.Brightness(image).enhance(0.95),
        lambda image: ImageEnhance.Contrast(image).enhance(0.8),
    ],
    ids=["sharpened", "blurred", "darker", "flatter"],
)
def test_a_filtered_version_is_not_the_keeper(save, edit):
    original = save(resize(photograph(), 0.9))
    assert verdict(original, jpeg(edit(decoded(original)), quality=85)).lead > 0


@pytest.mark.parametrize("factor", [1, 1.5])
@pytest.mark.parametrize("save", [jpeg, png])
def test_a_webp_leads_its_grainy_version(save, factor):
    original = webp(photograph("coffee.png"))
    assert verdict(original, save(grainy(resize(decoded(original), factor), 2))).lead > 0


def test_a_webp_of_a_soft_and_grainy_photo_can_go_since_the_photo_lacks_its_seams():
    photo = resize(photograph("coffee.png").convert("L").convert("RGB"), 2.5)
    original = jpeg(grainy(photo, 3), quality=93)
    assert removable(original, webp(decoded(original))) == (False, True)


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png"])
@pytest.mark.parametrize("grain", [0, 0.7, 1])
def test_a_jpeg_is_no_copy_of_one_that_was_saved_from_it_a_little_more_finely(name, grain):
    original = jpeg(resize(photograph(name), 0.9), quality=75)
    assert not removable(original, jpeg(grainy(decoded(original), grain), quality=80))[0]


@pytest.mark.parametrize("save", [partial(jpeg, quality=80), png, webp])
@pytest.mark.parametrize("method", [cv2.INTER_NEAREST, cv2.INTER_NEAREST_EXACT])
@pytest.mark.parametrize("factor", [1.1, 1.5, 4])
def test_repeating_pixels_adds_no_detail(save, method, factor):
    original = save(SHARP)
    size = round(factor * SHARP.width), round(factor * SHARP.height)
    blocky = cv2.resize(np.asarray(decoded(original)), size, interpolation=method)
    assert not removable(original, jpeg(grainy(Image.fromarray(blocky), 1)))[0]


def shifted(image):
    moved = np.array([[1, 0, 0.3], [0, 1, -0.2]])
    options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REPLICATE}
    return Image.fromarray(cv2.warpAffine(np.asarray(image), moved, image.size, **options))


@pytest.mark.parametrize("save", [webp, heic, png])
@pytest.mark.parametrize(
    "change",
    [
        lambda image: jpeg(shifted(image)),
        lambda image: png(shifted(resize(image, 1.5))),
        lambda image: jpeg(resize(image, 2, "NEAREST").filter(ImageFilter.MedianFilter(3))),
        lambda image: jpeg(resize(image, 1.5).filter(ImageFilter.UnsharpMask(1, 80, 8))),
        lambda image: encoded(image, "GIF"),
    ],
    ids=["shifted", "enlarged and shifted", "median", "edges sharpened", "GIF"],
)
def test_what_no_linear_filter_explains_is_still_no_detail(save, change):
    original = save(SHARP)
    assert not removable(original, change(decoded(original).convert("RGB")))[0]


def with_hard_edges(image):
    """A shock filter: each pixel moves towards the lighter or the darker side of its edge."""
    rgb = np.asarray(image)
    curvature = cv2.Laplacian(cv2.GaussianBlur(rgb[..., 1], (0, 0), 1), cv2.CV_32F)[..., None]
    sides = np.where(curvature < 0, cv2.dilate(rgb, None), cv2.erode(rgb, None))
    return Image.fromarray(cv2.addWeighted(rgb, 0.6, sides, 0.4, 0))


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png"])
def test_redrawn_edges_do_not_make_their_source_removable(name):
    soft = photograph(name).filter(ImageFilter.GaussianBlur(2))
    rounded = resize(soft, 2, "NEAREST").filter(ImageFilter.MedianFilter(3))
    assert not removable(png(soft), png(rounded))[0]
    grey = webp(photograph(name).convert("L").convert("RGB"))
    assert not removable(grey, png(with_hard_edges(resize(decoded(grey), 1.5))))[0]


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png"])
def test_a_zoom_of_more_than_a_rounded_size_is_no_copy(name):
    original = jpeg(photograph(name).crop((0, 0, 440, 300)))
    zoomed = decoded(original).resize((264, 180), Image.Resampling.LANCZOS, (2, 2, 438, 298))
    assert removable(original, jpeg(zoomed, quality=85)) == (False, False)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("factor", [1, 0.5])
def test_a_fine_webp_does_not_lead_its_source(mode, factor):
    original = jpeg(SHARP.convert(mode).convert("RGB"), quality=85)
    assert verdict(original, webp(resize(decoded(original), factor), quality=92)).lead > 0


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png"])
@pytest.mark.parametrize("quality", [75, 85, 93])
def test_a_soft_jpeg_is_no_enlargement_of_its_own_lossless_reduction(name, quality):
    original = jpeg(photograph(name).filter(ImageFilter.GaussianBlur(2.5)), quality=quality)
    source = decoded(original)
    reduced = resize(source, 0.9, "BICUBIC").resize(resize(source, 0.8).size)
    assert not removable(original, png(reduced))[0]


def by_exact_factor(image, factor, offset=0):
    """The size is rounded and the factor is not, as in libvips. Pillow stretches to fit."""
    size = np.ceil(np.array(image.size) * factor).astype(int)
    padded = Image.fromarray(np.pad(image, ((4, 4), (4, 4), (0, 0)), "edge"))
    box = np.array([0, 0, *size / factor]) + 4 + offset
    return padded.resize(size.tolist(), Image.Resampling.LANCZOS, box.tolist())


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png"])
@pytest.mark.parametrize("factor", [0.5, 0.71])
def test_a_reduction_whose_size_was_rounded_is_a_copy(name, factor):
    original = jpeg(photograph(name).crop((0, 0, 447, 299)), quality=93)
    reduced = jpeg(by_exact_factor(decoded(original), factor), quality=88)
    assert removable(original, reduced) == (False, True)


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png"])
def test_the_reduction_of_a_shot_from_a_tripod_that_shook_is_no_copy(name):
    scene = photograph(name).crop((0, 0, 440, 300))
    other_shot = jpeg(by_exact_factor(scene, 0.6, 0.9), quality=75)
    assert removable(jpeg(scene), other_shot) == (False, False)


@pytest.mark.parametrize("name", ["coffee.png", "chelsea.png", "astronaut.png"])
@pytest.mark.parametrize("shake", [0.4, 0.7])
def test_shots_from_a_tripod_that_shook_have_their_own_noise(name, shake):
    scene, rng = resize(photograph(name), 0.9), np.random.default_rng(0)
    shots = (jpeg(made.grainy(by_exact_factor(scene, 1, by), rng, 2)) for by in (0, shake))
    assert not verdict(*shots).is_one_exposure


@pytest.mark.parametrize("save", [jpeg, png, webp])
@pytest.mark.parametrize("factor", [1.7, 2])
def test_an_enlargement_that_is_half_a_pixel_out_does_not_lead(save, factor):
    original = save(SHARP)
    enlarged = jpeg(by_exact_factor(decoded(original), factor, 0.5 - 0.5 / factor))
    assert verdict(original, enlarged).lead > 0


@pytest.mark.parametrize("first", [jpeg, png, webp])
@pytest.mark.parametrize("second", [jpeg, png, webp])
def test_a_much_darker_version_is_an_edit_in_any_formats(first, second):
    original = first(SHARP)
    found = verdict(original, second(ImageEnhance.Brightness(decoded(original)).enhance(0.8)))
    assert (found.is_one_exposure, found.spare) == (True, (False, False))


def test_two_files_of_one_quality_are_not_interchangeable_if_one_has_grain():
    original = jpeg(SOFT)
    assert not removable(original, jpeg(grainy(decoded(original), 1)))[0]


def test_a_reduced_page_does_not_lead_for_want_of_detail():
    page = png(made.form(["118.20", "403.18"]))
    assert verdict(page, webp(resize(decoded(page), 0.6))).lead > 0
