import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from comosearch.matching import convolution
from comosearch.matching.convolution import convolved

SIZES = st.tuples(st.integers(1, 90), st.integers(1, 90))
LIKE_PILLOW = {
    Image.Resampling.LANCZOS: convolution.LANCZOS,
    Image.Resampling.BICUBIC: convolution.CATMULL_ROM,
    Image.Resampling.BILINEAR: convolution.TRIANGLE,
}


def noise(size, channels=(3,)):
    return np.random.default_rng(size).integers(0, 256, (*size[::-1], *channels), np.uint8)


@pytest.mark.parametrize("method", LIKE_PILLOW)
@given(old=SIZES, new=SIZES, channels=st.sampled_from([(), (3,)]), rim=st.sampled_from([0, 0.3]))
def test_resizing_gives_pillows_pixels(method, old, new, channels, rim):
    pixels, box = noise(old, channels), (rim, rim / 2, old[0] - rim, old[1])
    expected = Image.fromarray(pixels).resize(new, method, box)
    assert np.array_equal(convolved(pixels, new, LIKE_PILLOW[method], box), expected)


@given(new=SIZES, more=SIZES)
def test_averaging_areas_is_within_rounding_of_opencv(new, more):
    pixels = noise((new[0] + more[0], new[1] + more[1]))
    expected = cv2.resize(pixels, new, interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(convolved(pixels, new, convolution.AREA), expected).max() <= 1


@given(old=SIZES, side=st.integers(3, 90), step=st.integers(1, 9))
def test_some_lines_are_those_of_the_whole(old, side, step):
    pixels, size = noise((max(old), min(old))), (side, side)
    columns, rows = np.arange(0, side, step), np.arange(2, side, 2 * step)
    whole = convolved(pixels, size, convolution.LANCZOS)
    some = convolved(pixels, size, convolution.LANCZOS, only=(columns, rows))
    assert np.array_equal(some, whole[rows][:, columns])
