import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from comosearch.bovw.fisher import FisherEncoder, learn_mixture
from comosearch.matching.codes import MIRRORED
from comosearch.matching.gradients import cell_histograms
from comosearch.matching.keypoints import find_keypoints
from tests.support import photo


@given(st.integers(1, 30), st.integers(1, 600), st.sampled_from([3, 4]))
def test_cell_histograms_agree_with_plain_filtering(height, width, cell):
    grey = np.random.default_rng(width).random((height, width), np.float32) * 255
    cells = cell_histograms(grey, cell)
    dx, dy = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    # A gradient is the sum of its parts along the two nearest of the eight directions.
    turn = np.abs(
        (np.arctan2(dy, dx)[..., None] - np.arange(8) * np.pi / 4 + np.pi) % (2 * np.pi) - np.pi
    )
    parts = np.hypot(dx, dy)[..., None] * np.sin((np.pi / 4 - turn).clip(0)) * 2**0.5
    tent = 1 - np.abs(np.arange(2 * cell) + 0.5 - cell) / cell
    assert cells.shape == (max(len(dx) // cell - 1, 0), max(dx.shape[1] // cell - 1, 0), 8)
    for row, column in np.ndindex(cells.shape[:2]):
        window = parts[row * cell : (row + 2) * cell, column * cell : (column + 2) * cell]
        expected = np.einsum("y,x,yxd->d", tent, tent, window)
        np.testing.assert_allclose(cells[row, column], expected, atol=0.02)


def test_a_blob_is_found_at_its_place_and_size():
    y, x = np.mgrid[:200, :300]
    blob = 200 * np.exp(-((x - 171.3) ** 2 + (y - 80.6) ** 2) / (2 * 6.0**2))
    np.testing.assert_allclose(
        find_keypoints(blob.astype("f4"), 1).frames[0, :3], (171.3, 80.6, 6), atol=0.4
    )


def test_descriptors_follow_a_turn_and_a_mirror():
    grey = cv2.cvtColor(photo("astronaut.png")[:257, 100:357], cv2.COLOR_RGB2GRAY).astype("f4")
    plain, turned, mirrored = (
        find_keypoints(np.ascontiguousarray(view), 50).descriptors
        for view in (grey, np.rot90(grey), grey[:, ::-1])
    )
    assert np.median(np.vecdot(plain, turned)) > 0.999
    assert np.median(np.vecdot(plain, mirrored[:, MIRRORED])) > 0.999
    assert np.median(np.vecdot(plain, mirrored)) < 0.95


def test_fisher_bits_agree_with_the_plain_formula():
    rng = np.random.default_rng(0)
    mixture = learn_mixture(rng.normal(size=(4000, 12)).astype("f4"), 8, 16, seed=0)
    descriptors = rng.normal(0.2, 1.1, (700, 12)).astype("f4")
    points = descriptors @ mixture["axes"][:-1] + mixture["axes"][-1]
    offsets, variances = points[:, None] - mixture["means"], mixture["variances"]
    shares = np.exp(-0.5 * (offsets**2 / (variances + 0.01) + np.log(variances + 0.01)).sum(axis=2))
    shares = (shares / shares.sum(axis=1, keepdims=True))[..., None]
    gradients = [(shares * term).sum(axis=0).T for term in (offsets, offsets**2 - variances)]
    bits = np.unpackbits(FisherEncoder(**mixture).bits(descriptors))
    assert (bits == (np.stack(gradients, axis=1) > 0).ravel()).mean() > 0.98
