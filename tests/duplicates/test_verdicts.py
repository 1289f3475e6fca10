from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks import duplicates_library as made
from benchmarks.duplicates_library import decoded, encoded, jpeg, png, resize, webp
from benchmarks.faint_edits import in_a_spot, strength
from comosearch.images import load_image
from tests.duplicates.pictures import photograph, removable, taken, verdict
from tests.support import painting

PHOTO = jpeg(photograph(), quality=93)
WHOLE_FRAMES = made.EDITS.keys() - {"trimmed", "cropped", "straightened", "squashed"}
WHOLE_FRAMES -= {"bordered", "screenshot"}


@pytest.mark.parametrize("kind", made.COPIES)
def test_a_copy_is_removable_and_its_source_is_not(kind):
    copy = made.COPIES[kind](decoded(PHOTO))
    assert removable(PHOTO, copy) == (False, True)
    assert removable(copy, PHOTO) == (True, False)


@pytest.mark.parametrize("kind", sorted(WHOLE_FRAMES))
def test_an_edit_is_kin_and_neither_is_removable(kind):
    edit = made.EDITS[kind](decoded(PHOTO))
    assert verdict(PHOTO, edit).is_one_exposure
    assert removable(PHOTO, edit) == (False, False)


@given(
    x=st.integers(0, 445),
    y=st.integers(0, 294),
    quality=st.integers(70, 98),
    factor=st.sampled_from([1, 1, 0.75]),
)
def test_a_speck_anywhere_is_never_lost(x, y, quality, factor):
    pixels = np.array(decoded(PHOTO))
    spot = pixels[y : y + 6, x : x + 6]
    spot[:] = spot.astype(int).__add__(40 if spot.mean() < 128 else -40).clip(0, 255)
    changed = jpeg(resize(Image.fromarray(pixels), factor), quality=quality)
    assert removable(PHOTO, changed) == (False, False)


@pytest.mark.parametrize(
    "save", [png, jpeg, webp, lambda page: jpeg(resize(page, 0.6), quality=60)]
)
def test_one_digit_makes_another_page(save):
    page = png(made.form(["118.20", "403.18"], 0.7))
    assert not verdict(page, save(made.form(["118.20", "403.13"], 0.7))).is_one_exposure


def test_a_speck_shows_among_twelve_megapixels():
    large = jpeg(photograph().resize((4032, 3024)), quality=92)
    ImageDraw.Draw(marked := decoded(large)).text((3900, 2990), "7", "white", font_size=12)
    assert removable(large, jpeg(marked, quality=85)) == (False, False)


@pytest.mark.parametrize("save", [jpeg, png, lambda frame: webp(frame, quality=92)])
def test_shots_from_a_tripod_differ_by_their_noise(save):
    rng = np.random.default_rng(0)
    first, second = (save(made.grainy(photograph("coffee.png"), rng, 3)) for _ in range(2))
    assert not verdict(first, second).is_one_exposure


def test_two_capture_times_are_two_exposures():
    def at(*time):
        return taken(photograph(), *time)

    noon = "2020:01:01 12:00:00"
    assert not verdict(at(noon), at("2020:01:01 12:00:01")).is_one_exposure
    assert not verdict(at(noon, "10"), at(noon, "35")).is_one_exposure
    exact = at(noon, "10")
    assert removable(exact, taken(decoded(exact), noon, quality=60)) == (False, True)


def test_metadata_that_the_keeper_has_too_is_no_obstacle():
    notes = {"exif": made.tags(photograph(), Artist="A. N. Other"), "comment": "Our cat"}
    noted = jpeg(photograph(), quality=93, **notes)
    assert removable(noted, jpeg(decoded(noted), quality=60, **notes)) == (False, True)
    other = jpeg(decoded(noted), quality=60, **notes | {"comment": "Their cat"})
    assert removable(noted, other) == (False, False)
    assert verdict(noted, other).reasons[1] == "has a caption that the keeper lacks"


def test_differences_below_eight_bits_or_behind_transparency_are_kept():
    ramp = np.arange(40_000, dtype=np.uint16).reshape(200, 200)
    assert removable(png(Image.fromarray(ramp)), png(Image.fromarray(ramp ^ 1))) == (False, False)
    masked = np.dstack([painting(0), np.full((240, 320), 255, np.uint8)])
    masked[:50, :50, 3] = 0
    wiped = masked * (masked[..., 3:] > 0)
    assert removable(*(png(Image.fromarray(each)) for each in (masked, wiped))) == (False, False)


@pytest.mark.parametrize("format", ["GIF", "TIFF", "PNG"])
def test_every_frame_counts(format):
    def film(*seeds, duration=100, **options):
        first, *rest = (painting(seed, (96, 64)).quantize(64).convert("RGB") for seed in seeds)
        return encoded(
            first, format, save_all=True, append_images=rest, duration=duration, **options
        )

    assert not verdict(film(0, 1, 2), film(0, 1, 3)).is_one_exposure
    assert removable(film(0, 1, 2), film(0, 1)) == (False, False)
    assert verdict(film(0, 1, 2), film(0, 1)).lead > 0
    again = film(0, 1, 2, compression="tiff_lzw", compress_level=1, interlace=True)
    assert any(removable(film(0, 1, 2), again))
    if format != "TIFF":
        assert removable(film(0, 1, 2), film(0, 1, 2, duration=500)) == (False, False)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_copy_is_one_however_it_is_stored(orientation):
    stored = jpeg(photograph(), quality=93, exif=made.tags(photograph(), Orientation=orientation))
    upright = ImageOps.exif_transpose(decoded(stored))
    assert removable(stored, png(upright)) == (False, True)
    assert removable(stored, jpeg(upright, quality=50)) == (False, True)


@given(
    sizes=st.lists(st.sampled_from([1, 2, 7, 17, 70, 400]), min_size=4, max_size=4),
    saves=st.lists(st.sampled_from([jpeg, png, webp]), min_size=2, max_size=2),
    seed=st.integers(0, 1),
)
def test_any_two_sizes_get_a_verdict_that_keeps_one(sizes, saves, seed):
    first, second = (
        saves[0](painting(0).resize(sizes[:2])),
        saves[1](painting(seed).resize(sizes[2:])),
    )
    found = verdict(first, second)
    assert not (all(removable(first, second)) and found.lead)
    assert not (seed and min(sizes) > 2 and any(found.spare))


def webp_at(quality):
    return lambda image: encoded(image, "WEBP", quality=quality)


@pytest.mark.parametrize("save", [webp_at(80), lambda image: jpeg(resize(image, 0.5), quality=80)])
@pytest.mark.parametrize(("side", "colour"), [(6, (50, -22, -18)), (40, (12, -6, 0)), (4, 50)])
def test_a_mended_eye_a_tinted_patch_and_a_speck_show_through_any_encoder(save, side, colour):
    pixels = np.array(decoded(PHOTO), int)
    pixels[200 : 200 + side, 100 : 100 + side] += colour
    edit = save(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
    assert removable(PHOTO, save(decoded(PHOTO))) == (False, True)
    assert removable(PHOTO, edit) == (False, False)


@pytest.mark.parametrize("quality", [50, 75, 93])
@pytest.mark.parametrize(
    "derive",
    [
        lambda image: jpeg(resize(image, 1.1, "BICUBIC"), quality=95),
        lambda image: jpeg(made.grainy(resize(image, 2), np.random.default_rng(0), 2)),
        lambda image: jpeg(resize(image, 2).filter(ImageFilter.UnsharpMask(2, 100, 0))),
        lambda image: webp_at(90)(resize(image, 1.5)),
        webp_at(95),
        lambda image: encoded(image, "HEIF", quality=80),
    ],
)
def test_a_jpeg_is_no_copy_of_what_was_enlarged_or_converted_from_it(quality, derive):
    original = jpeg(resize(photograph("coffee.png"), 0.7), quality=quality)
    assert not removable(original, derive(decoded(original).copy()))[0]


@pytest.mark.parametrize("save", [jpeg, png, webp_at(80)])
@pytest.mark.parametrize("saturation", [0, 1.6])
def test_the_colour_of_a_small_thing_on_a_plain_ground_counts(save, saturation):
    ground = Image.new("RGB", (640, 480), "white")
    ground.paste(photograph("astronaut.png").resize((60, 60)), (203, 157))
    original = jpeg(ground, quality=75)
    edit = save(ImageEnhance.Color(decoded(original)).enhance(saturation))
    assert removable(original, edit) == (False, False)


def shrunk_twice(image, size):
    """By no one resampler, as other programs' copies are."""
    return resize(image, 0.8, "BICUBIC").resize(size, Image.Resampling.LANCZOS)


@pytest.mark.parametrize("height", range(144, 160))
def test_a_copy_is_one_wherever_its_last_row_falls_in_a_block(height):
    copy = shrunk_twice(decoded(PHOTO), (round(height * 451 / 300), height))
    assert removable(PHOTO, jpeg(copy, quality=80)) == (False, True)


@pytest.mark.parametrize(
    ("shrink", "side"),
    [(partial(resize, factor=0.5), 11), (partial(shrunk_twice, size=(226, 150)), 16)],
)
@pytest.mark.parametrize(("y", "x"), [(110, 170), (190, 310), (240, 260)])
def test_a_faint_tint_on_a_small_subject_shows_in_a_reduced_file(shrink, side, y, x):
    pixels = np.array(decoded(PHOTO), int)
    pixels[y : y + side, x : x + side] += (10, -3, -9)
    edit = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    assert removable(PHOTO, jpeg(shrink(edit), quality=75)) == (False, False)


@pytest.mark.parametrize("save", [webp_at(80), partial(encoded, format="HEIF", quality=50)])
@pytest.mark.parametrize(
    ("change", "radius"),
    [
        (lambda image: image.filter(ImageFilter.GaussianBlur(5)), 5),
        (lambda image: ImageEnhance.Color(image).enhance(0.7), 10),
    ],
    ids=["smoothed", "paler"],
)
def test_a_faint_spot_shows_where_the_encoders_steps_are_unknown(save, change, radius):
    photo, edit = decoded(PHOTO), in_a_spot(change, radius)
    assert removable(PHOTO, save(photo)) == (False, True)
    edits = [edit(photo, np.random.default_rng(seed)) for seed in range(12)]
    plain = decoded(save(photo))
    files = [(each, save(each)) for each in edits]
    showing = [file for each, file in files if strength((photo, plain), (each, decoded(file))) > 6]
    assert len(showing) >= 3
    assert not any(removable(PHOTO, file)[1] for file in showing)


def wide_profile(name):
    """sRGB's, with another name and a purer red."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    place = int.from_bytes(profile[profile.index(b"rXYZ") + 4 :][:4]) + 8
    profile[place : place + 4] = round(0.6 * 65536).to_bytes(4)
    return bytes(profile).replace("sRGB".encode("utf-16-be"), name.encode("utf-16-be"))


@pytest.mark.parametrize("name", ["Wide", "sRGB"])
def test_a_wide_colour_space_is_no_obstacle_unless_the_keeper_lacks_it(name):
    options = {"icc_profile": wide_profile(name)}
    wide = jpeg(photograph("coffee.png"), quality=93, **options)
    assert removable(wide, jpeg(decoded(wide), quality=70, **options)) == (False, True)
    assert removable(wide, jpeg(resize(decoded(wide), 0.5), **options)) == (False, True)
    assert not removable(wide, png(Image.fromarray(load_image(wide))))[0]


def test_shots_of_a_scene_that_is_all_texture_differ_by_their_noise():
    rng, scene = np.random.default_rng(0), photograph("gravel.png").convert("RGB")
    first, second = (jpeg(made.grainy(scene, rng)) for _ in range(2))
    assert not verdict(first, second).is_one_exposure
