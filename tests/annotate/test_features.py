import cv2
import mahotas
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import eval_legendre

from comosearch import como
from comosearch.annotate import Regions, features
from comosearch.annotate.features.haralick import cooccurrences
from comosearch.common.errors import InputError
from tests.support import photo

HAND_CRAFTED = [name for name in features.FEATURES if name != features.SEMANTIC]
RGB = photo("coffee.png")[100:190, 150:270]
Y, X = np.mgrid[:90, :120]
MASK = (np.hypot(X - 55, 1.4 * (Y - 42)) < 45) & (X + Y > 60) & (np.hypot(X - 70, Y - 40) > 8)
PAIRS = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]

CHANGES = {
    "shift": lambda a: np.pad(a, [(9, 2), (30, 1), (0, 0)][: a.ndim]),
    "scale": lambda a: a.repeat(3, axis=0).repeat(3, axis=1),
    "turn": np.rot90,
    "mirror": np.fliplr,
}
CLAIMS = {
    "hu": "shift scale turn",
    "zernike": "shift scale turn mirror",
    "legendre": "shift scale",
    "histogram": "shift scale turn mirror",
    "haralick": "shift turn mirror",
    "hog": "shift scale",
    "outline": "shift scale",
    "fragments": "shift scale",
    "como": "shift",
}


def of(name, rgb=RGB, mask=MASK, *options):
    return getattr(features, name)(Regions(rgb, mask), *options)[0]


def test_the_default_sizes_are_the_papers():
    sizes = {"hu": 21, "zernike": 27, "legendre": 30, "histogram": 48, "haralick": 84, "como": 144}
    assert {name: len(of(name)) for name in sizes} == sizes


def test_hu_matches_opencv():
    expected = [cv2.HuMoments(cv2.moments(RGB[..., c] * MASK)).ravel() for c in range(3)]
    assert_allclose(of("hu"), np.ravel(expected), rtol=1e-6)


@pytest.mark.parametrize("order", [0, 4, 9, 20])
def test_zernike_matches_mahotas(order):
    points = np.argwhere(MASK)
    centre = points.mean(axis=0)
    radius = np.linalg.norm(points - centre, axis=1).max() + 0.5
    expected = [  # mahotas divides by the sum of the values, and so loses the colour.
        mahotas.features.zernike_moments(plane * MASK, radius, order, centre) * plane[MASK].mean()
        for plane in RGB.transpose(2, 0, 1)
    ]
    assert_allclose(of("zernike", RGB, MASK, order), np.ravel(expected) / 255, atol=1e-7)


@pytest.mark.parametrize("order", [3, 8])
def test_legendre_matches_its_definition(order):
    rgb, mask = next(Regions(RGB, MASK).crops())
    ys, xs = (np.linspace(-1, 1, n) for n in mask.shape)
    expected = [
        (2 * p + 1) * (2 * q + 1) * eval_legendre(q, ys) @ (plane * mask) @ eval_legendre(p, xs)
        for plane in rgb.transpose(2, 0, 1) / 255 / mask.size
        for p in range(order + 1)
        for q in range(order + 1 - p)
    ]
    assert_allclose(of("legendre", RGB, MASK, order), expected, atol=1e-9)


@pytest.mark.parametrize("bins", [1, 16, 256])
def test_histogram_matches_opencv(bins):
    expected = [
        cv2.calcHist([RGB.copy()], [c], MASK.view("u1"), [bins], [0, 256]) for c in range(3)
    ]
    assert_allclose(of("histogram", RGB, MASK, bins), np.ravel(expected) / MASK.sum(), rtol=1e-6)


@pytest.mark.parametrize(("levels", "distance"), [(2, 1), (16, 1), (17, 2), (64, 5)])
def test_cooccurrences_match_plain_counting(levels, distance):
    codes = RGB.astype(int) * levels // 256
    expected = np.zeros((6, levels, levels), int)
    for step in set(np.ndindex(3, 3)) - {(1, 1)}:
        shift = (np.array(step) - 1) * distance  # The mask stays clear of the edges.
        both, others = MASK & np.roll(MASK, shift, (0, 1)), np.roll(codes, shift, (0, 1))
        for pair, (a, b) in enumerate(PAIRS):
            np.add.at(expected[pair], (codes[both, a], others[both, b]), 1)
    assert_array_equal(cooccurrences(Regions(RGB, MASK), levels, distance)[0], expected)


def test_haralick_matches_mahotas_and_the_definition_of_the_last_index():
    matrices, found = cooccurrences(Regions(RGB, MASK))[0], of("haralick").reshape(6, 14)
    expected = mahotas.features.texture.haralick_features(matrices, use_x_minus_y_variance=True)
    assert_allclose(found[:, :11], expected[:, :11], rtol=1e-8)
    for indices, counts in zip(found, matrices, strict=True):
        p = counts[counts.any(axis=1)][:, counts.any(axis=0)] / counts.sum()
        rows, columns = p.sum(axis=1), p.sum(axis=0)
        information = (p * np.log2(p / np.outer(rows, columns) + (p == 0))).sum()
        entropy = max(-rows @ np.log2(rows), -columns @ np.log2(columns))
        second = np.sort(np.linalg.eigvals((p / rows[:, None]) @ (p / columns).T).real)[-2]
        last = [-information / entropy, np.sqrt(1 - np.exp(-2 * information)), np.sqrt(second)]
        assert_allclose(indices[11:], last, rtol=1e-7)
    assert_allclose(found[:3, 11:13], expected[:3, 11:], rtol=1e-8)  # It assumes symmetry.


def test_como_of_a_whole_picture_is_the_descriptor():
    assert_array_equal(of("como", RGB, None), como.histogram(RGB))


@pytest.mark.parametrize(
    ("name", "change"), [(name, c) for name, changes in CLAIMS.items() for c in changes.split()]
)
def test_claimed_invariances(name, change):
    before, after = of(name), of(name, CHANGES[change](RGB), CHANGES[change](MASK))
    if name == "hu":
        assert_allclose(after, before, rtol=0.02 if change == "scale" else 1e-6)
    else:
        resampled = 0.2 if name in ("hog", "outline", "fragments") else 0.05
        allowed = resampled if change == "scale" else 1e-9
        assert np.linalg.norm(after - before) <= allowed * np.linalg.norm(before)


def test_mirroring_changes_only_the_sign_of_hus_seventh():
    mirrored = of("hu", np.fliplr(RGB), np.fliplr(MASK))
    assert_allclose(mirrored, of("hu") * np.tile([1] * 6 + [-1], 3), rtol=1e-6)


@pytest.mark.parametrize("name", ["hu", "zernike"])
def test_moments_survive_a_turn_by_any_angle(name):
    rgb, mask = CHANGES["scale"](RGB), CHANGES["scale"](MASK).view("u1")
    matrix = cv2.getRotationMatrix2D((170, 130), 37, 1) + np.array([[0, 0, 50], [0, 0, 50]])
    turned = [cv2.warpAffine(a, matrix, (450, 400), flags=cv2.INTER_NEAREST) for a in (rgb, mask)]
    assert_allclose(of(name, *turned), of(name, rgb, mask), rtol=0.06, atol=2e-3 * (name != "hu"))


@given(st.integers(1, 12), st.integers(1, 12), st.sampled_from([0, 255, None]), st.integers(0, 99))
def test_tiny_and_flat_regions_give_finite_values(height, width, flat, seed):
    rng = np.random.default_rng(seed)
    rgb = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    if flat is not None:
        rgb[:] = flat
    labels = np.ones((height, width), int)
    labels.flat[rng.integers(labels.size)] = min(2, labels.size)
    for name, values in features.measure(Regions(rgb, labels), HAND_CRAFTED).items():
        assert len(values) == labels.max(), name
        assert np.isfinite(values).all(), name


@pytest.mark.parametrize("name", HAND_CRAFTED)
def test_regions_measured_together_equal_those_measured_alone(name):
    labels = np.where(MASK, 1, 2 * (X > 90))
    alone = [features.measure(Regions(RGB, labels == n), [name])[name][0] for n in (1, 2)]
    assert_allclose(features.measure(Regions(RGB, labels), [name])[name], alone, atol=1e-4)


def test_orders_and_sizes_follow_the_name():
    found = features.measure(Regions(RGB), ["zernike:6", "legendre:1", "histogram:4", "hog:2:4"])
    assert [values.shape[1] for values in found.values()] == [48, 9, 12, 16]


@pytest.mark.parametrize("name", ["sift", "hu:3", "zernike:21", "haralick:1", "histogram:x"])
def test_a_wrong_name_is_explained(name):
    with pytest.raises(InputError, match=name):
        features.measure(Regions(RGB), [name])


@pytest.mark.parametrize("labels", [MASK[:5], MASK * 0, MASK * 2, MASK * 1.0, MASK - 1])
def test_unusable_labels_are_refused(labels):
    with pytest.raises(ValueError, match="Expected"):
        Regions(RGB, labels)
