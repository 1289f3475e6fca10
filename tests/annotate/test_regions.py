import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comosearch.annotate import find_object, grow_regions
from tests.annotate.pictures import SHAPES, landscape, shape
from tests.support import painting, photo


@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 99))
def test_regions_are_connected_large_enough_and_cover_the_picture(width, height, seed):
    labels = grow_regions(np.asarray(painting(seed, (width, height))), smallest=0.02)
    assert labels.min() == 1
    for number in range(1, labels.max() + 1):
        region = (labels == number).view(np.uint8)
        assert cv2.connectedComponents(region, connectivity=4)[0] == 2
        assert region.mean() >= 0.02


def test_growing_finds_the_true_borders():
    rgb, truth = landscape(1)
    labels = grow_regions(rgb, seed=0.05, merge=0.1)
    assert labels.max() == 3
    for number in (1, 2, 3):
        assert np.bincount(labels[truth == number]).max() > 0.99 * (truth == number).sum()


def test_merging_joins_like_colours_and_specks():
    rgb = np.full((60, 60, 3), 100, np.uint8)
    rgb[:, 30:], rgb[10:14, 10:14] = 112, 255
    counts = [
        grow_regions(rgb, merge=merge, smallest=smallest).max()
        for merge, smallest in [(0.01, 0), (0.1, 0), (0.1, 0.01)]
    ]
    assert counts == [3, 2, 1]


@pytest.mark.parametrize("keyword", SHAPES)
def test_an_object_is_cut_from_its_backdrop(keyword):
    rgb, mask = shape(keyword, 5)
    assert (find_object(rgb) != mask).mean() < 0.005


def test_an_object_keeps_its_holes():
    rgb = np.full((90, 90, 3), 240, np.uint8)
    mask = find_object(cv2.circle(rgb, (45, 45), 25, (200, 30, 30), 12))
    assert mask[45, 20]
    assert not mask[45, 45]


def test_a_scene_or_a_flat_picture_has_no_object():
    assert find_object(photo("astronaut.png")[::2, ::2]) is None
    for side in (1, 2, 50):
        assert find_object(np.zeros((side, side, 3), np.uint8)) is None
