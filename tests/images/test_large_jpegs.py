"""A large JPEG is thinned before it is decoded at an eighth, which must change no pixel."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from comosearch import ImageError
from comosearch.images import load_picture
from comosearch.images.decoders.jpeg_thinning import thinned
from tests.images.making import PHOTO, encoded


def an_eighth(data):
    image = Image.open(BytesIO(data))
    image.draft(None, (image.width // 8, image.height // 8))
    return np.asarray(image)


@st.composite
def jpegs(draw):
    width, height = draw(st.integers(8, 200)), draw(st.integers(8, 200))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    grain = rng.normal(0, draw(st.sampled_from([0, 3, 90])), (height, width, 3))
    image = Image.fromarray((PHOTO[:height, :width] + grain).clip(0, 255).astype(np.uint8))
    image.convert(draw(st.sampled_from(["RGB", "RGB", "L", "CMYK"]))).save(
        file := BytesIO(),
        "JPEG",
        quality=draw(st.sampled_from([5, 75, 100])),
        subsampling=draw(st.integers(0, 2)),
        optimize=draw(st.booleans()) and width * height < 5000,
        restart_marker_blocks=draw(st.sampled_from([0, 0, 1, 7])),
    )
    return file.getvalue()


@given(jpegs())
def test_thinning_keeps_every_pixel(data):
    np.testing.assert_array_equal(an_eighth(thinned(data + b"a trailer")), an_eighth(data))


@settings(max_examples=300)
@given(jpegs(), st.data())
def test_a_damaged_file_is_left_alone_or_shows_the_same(data, choices):
    damaged = bytearray(data[: choices.draw(st.sampled_from([None, None, -1, -3, len(data) // 2]))])
    for place in choices.draw(st.lists(st.integers(2, len(damaged) - 1), max_size=3)):
        damaged[place] = choices.draw(st.sampled_from([0, 1, 17, 128, 255]))
    if shorter := thinned(bytes(damaged)):
        try:
            expected = an_eighth(damaged)
        except (OSError, ZeroDivisionError):
            with pytest.raises((OSError, ZeroDivisionError)):
                an_eighth(shorter)
        else:
            np.testing.assert_array_equal(an_eighth(shorter), expected)


def test_a_large_photo_is_read_as_libjpeg_reads_it_and_a_cut_one_is_refused():
    photo = np.random.default_rng(0).integers(256, size=(1200, 1600, 3), dtype=np.uint8)
    data = encoded(photo, "JPEG", quality=90)
    assert len(thinned(data)) < len(data) / 2 > 500_000
    for each in (data, encoded(photo, "JPEG", quality=90, progressive=True)):
        np.testing.assert_array_equal(load_picture(each, 200).rgb, an_eighth(each))
    with pytest.raises(ImageError, match="cut off"):
        load_picture(data[:-100_000], 200)
