from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comosearch.como import histogram
from comosearch.como.measured import MeasuredBlocks, hu_of_boxes
from tests.como import plain
from tests.como.strategies import PUBLISHED, parameter_sets, pictures, weighted_parameter_sets
from tests.support import photo


@given(
    st.lists(pictures(), min_size=1, max_size=3),
    st.just(PUBLISHED) | parameter_sets() | weighted_parameter_sets(),
)
def test_kept_blocks_give_exactly_the_descriptors_histograms(images, parameters):
    floor = parameters.min_entropy_bits
    blocks = MeasuredBlocks.joined([MeasuredBlocks.of(rgb, floor) for rgb in images])
    blocks = blocks if parameters.moment_weights is None else blocks.balanced()
    expected = [histogram(rgb, parameters) for rgb in images]
    np.testing.assert_array_equal(blocks.histograms(parameters), expected)


def test_raw_blocks_refuse_weighted_parameters():
    blocks = MeasuredBlocks.of(photo("coffee.png"), 1)
    with pytest.raises(ValueError, match="balanced"):
        blocks.histograms(replace(PUBLISHED, moment_weights=np.ones(7)))


def test_a_sample_holds_real_blocks_and_no_padding():
    images = [photo("coffee.png")[100:110, 100:130], np.zeros((9, 9, 3), np.uint8)]
    images.append(photo("coffee.png")[200:222, 200:214])
    blocks = MeasuredBlocks.joined([MeasuredBlocks.of(rgb, 1) for rgb in images])
    real = [
        plain.hu_invariants(plain.grey_values(b), False) for i in images for b in plain.blocks(i)
    ]
    sample = blocks.sample(300, np.random.default_rng(0))
    assert sample[:, 0].all()
    assert np.abs(sample[:, None] - real).sum(axis=2).min(axis=1).max() < 1e-12


@pytest.mark.parametrize("balanced", [False, True])
def test_hu_of_boxes_equals_opencv(balanced):
    rgb, boxes = photo("coffee.png"), [(10, 20, 80, 80), (301, 7, 6, 30), (0, 0, 600, 400)]
    greys = [plain.grey_values(rgb[y : y + h, x : x + w]) for x, y, w, h in boxes]
    expected = [plain.hu_invariants(grey, balanced) for grey in greys]
    np.testing.assert_allclose(hu_of_boxes(rgb, boxes, balanced=balanced), expected, rtol=1e-5)
    with pytest.raises(ValueError, match="within"):
        hu_of_boxes(rgb, [(590, 0, 20, 20)])


def test_balanced_invariants_ignore_exposure():
    dim, box = photo("camera.png") // 2, [(200, 100, 16, 16)]
    before, after = (hu_of_boxes(rgb, box, balanced=True)[0] for rgb in (dim, dim * 2))
    np.testing.assert_allclose(after[1:], before[1:], rtol=1e-5)
    assert after[0] == pytest.approx(before[0] / 2 ** (1 / 8))
