from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comosearch import Parameters, describe, describe_patches, pack, tanimoto, unpack
from comosearch.como import histogram, quantise
from tests.como import plain
from tests.como.strategies import PUBLISHED, parameter_sets, pictures, weighted_parameter_sets
from tests.support import ROOT, SAMPLES, como_json, photo

LINES = (ROOT / "tests/data/descriptors.tsv").read_text().splitlines()[2:]


def test_codes_equal_the_authors_on_all_reference_boxes():
    assert len(LINES) == 118
    for line in LINES:
        name, *box, expected = line.split("\t")
        x, y, width, height = map(int, box)
        assert "".join(map(str, describe(photo(name)[y : y + height, x : x + width]))) == expected


@given(pictures(), st.just(PUBLISHED) | parameter_sets())
def test_kernels_agree_with_the_plain_version(rgb, parameters):
    expected = plain.histogram(rgb, parameters)
    np.testing.assert_allclose(histogram(rgb, parameters), expected, atol=1e-12)
    np.testing.assert_array_equal(describe(rgb, parameters), plain.quantise(expected, parameters))


@given(pictures(), weighted_parameter_sets())
def test_weighted_moments_agree_with_the_plain_version(rgb, parameters):
    # The eighth root magnifies the rounding of an invariant that is zero, which may move a block.
    gaps = np.abs(histogram(rgb, parameters) - plain.histogram(rgb, parameters))
    assert gaps.sum() < 0.02


def test_weights_are_in_a_file_only_if_there_are_any(tmp_path):
    weighted = replace(PUBLISHED, moment_weights=np.arange(7))
    weighted.save(tmp_path / "p.json")
    assert Parameters.load(tmp_path / "p.json") == weighted != PUBLISHED
    assert len(PUBLISHED.to_dict()) == 4


def test_colour_unit_agrees_with_the_plain_version_across_the_cube():
    every_block = replace(PUBLISHED, min_entropy_bits=0, texture_thresholds=[2, 0, 0, 0, 0, 0])
    for colour in np.random.default_rng(0).integers(0, 256, (3000, 3)).tolist():
        expected = plain.colour_bins(*colour)
        found = histogram(np.full((2, 2, 3), colour, np.uint8), every_block)[:24]
        np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-12)


@given(
    pictures(420),
    st.just(PUBLISHED) | parameter_sets() | weighted_parameter_sets(),
    st.sampled_from([1, 7, 90]),
)
def test_each_patch_equals_describe_of_its_box(rgb, parameters, count):
    boxes, codes = describe_patches(rgb, parameters, count=count)
    for (x, y, width, height), found in zip(boxes, codes, strict=True):
        patch = rgb[y : y + height, x : x + width]
        assert patch.shape == (height, width, 3)
        np.testing.assert_array_equal(found, describe(patch, parameters))


def test_patches_of_a_photo_are_seeded_and_of_three_sizes():
    rgb = photo("coffee.png")
    boxes, codes = describe_patches(rgb)
    assert (boxes.shape, codes.shape, codes.dtype) == ((600, 4), (600, 144), np.uint8)
    assert set(boxes[:, 2]) == {80, 160, 240}
    np.testing.assert_array_equal(describe_patches(rgb)[0], boxes)
    assert (describe_patches(rgb, seed=1)[0] != boxes).any()
    expected = [describe(rgb[y : y + h, x : x + w]) for x, y, w, h in boxes]
    np.testing.assert_array_equal(codes, expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 1), (3, 3000), (300, 300)])
@pytest.mark.parametrize("value", [0, 130, 255])
def test_flat_pictures_of_any_size_give_zeros(shape, value):
    rgb = np.full((*shape, 3), value, np.uint8)
    assert not describe(rgb).any()
    assert not describe_patches(rgb)[1].any()


def test_memory_layout_does_not_matter():
    view = photo("astronaut.png")[::-2, ::2, ::-1]
    for same in (view.copy(), np.asfortranarray(view)):
        np.testing.assert_array_equal(describe(view), describe(same))
        np.testing.assert_array_equal(describe_patches(view)[1], describe_patches(same)[1])


@pytest.mark.parametrize("function", [describe, describe_patches])
@pytest.mark.parametrize(
    "wrong", [np.zeros(shape, np.uint8) for shape in [(9,), (9, 9, 2), (0, 9, 3)]]
)
def test_wrong_input_says_what_is_expected(function, wrong):
    with pytest.raises(ValueError, match=r"Expected .*\(height, width, 3\)"):
        function(wrong)


def test_a_tie_takes_the_lower_level():
    levels = replace(PUBLISHED, quantisation_levels=np.tile(np.arange(8) / 2, (6, 1)))
    assert quantise(np.r_[1, 3, np.zeros(142)], levels)[:2].tolist() == [0, 1]


def test_codes_pack_into_54_bytes_and_back():
    codes = np.random.default_rng(0).integers(0, 8, (5, 144))
    assert pack(codes).shape == (5, 54)
    np.testing.assert_array_equal(unpack(pack(codes)), codes)
    np.testing.assert_array_equal(unpack(pack(codes[0]).tobytes()), codes[0])
    assert pack(np.r_[7, 0, 5, np.zeros(141, int)])[:2].tolist() == [0b11100010, 0b10000000]
    with pytest.raises(ValueError, match="0 to 7"):
        pack(codes + 1)


def test_tanimoto_has_the_values_worked_out_by_hand():
    one, two, none = np.zeros((3, 144), np.uint8)
    one[0], two[:2] = 3, 5
    np.testing.assert_allclose(tanimoto(one, np.array([one, two, none])), [0, 0.5, 1])
    assert tanimoto(none, none) == 0


def test_parameters_survive_a_file_and_reach_the_command(tmp_path):
    changed = replace(PUBLISHED, texture_thresholds=np.full(6, 0.5))
    changed.save(tmp_path / "p.json", note="a], [b")
    assert Parameters.load(tmp_path / "p.json") == changed != PUBLISHED
    [line] = como_json("describe", SAMPLES / "coffee.png", "--parameters", tmp_path / "p.json")
    assert line["codes"] == describe(photo("coffee.png"), changed).tolist()
    assert line["codes"] != describe(photo("coffee.png")).tolist()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_parameters_saved_on_windows_are_read(tmp_path, encoding):
    PUBLISHED.save(path := tmp_path / "p.json")
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert Parameters.load(path) == PUBLISHED


def test_a_file_that_is_not_json_is_called_so(tmp_path):
    (path := tmp_path / "p.json").write_text("// mine\n{}")
    with pytest.raises(ValueError, match=r"p\.json is not valid JSON.*line 1"):
        Parameters.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"texture_thresholds": [1, 2]}, "texture_thresholds must be 6 finite"),
        ({"min_entropy_bits": float("nan")}, "min_entropy_bits must be a number"),
        ({"quantisation_levels": [[8, 7, 6, 5, 4, 3, 2, 1]] * 6}, "ascending"),
        ({"moment_weights": [1, 2]}, "moment_weights must be 7 finite"),
        ({"texture_centers": []}, "unknown key 'texture_centers'"),
    ],
)
def test_bad_parameters_name_the_fault(change, message):
    with pytest.raises(ValueError, match=message):
        Parameters.from_dict(PUBLISHED.to_dict() | change)


def test_a_long_strips_sums_do_not_overflow():
    tile = np.random.default_rng(0).integers(0, 20, (2, 2, 3), np.uint8) + np.uint8([200, 0, 0])
    short, long = (histogram(np.tile(tile, (rows, 19, 1))) for rows in (1, 20_000))
    assert short.any()
    np.testing.assert_allclose(long, short)
