import numba
import numpy as np
import pytest

from comosearch.common import lanes
from comosearch.common.lanes import cast, load, store


@numba.njit
def operations(a, b, results, numbers):
    x, y = load(a, 1, 16), load(b, 1, 16)
    choice = lanes.where(x > y, x, 7)
    for row, found in enumerate(
        (x + y, 3 - x, x * y, lanes.lesser(x, y), lanes.greater(x, 9), choice)
    ):
        store(results, 16 * row, found)
    store(results, 96, lanes.gather(a, 1, 15 - lanes.lane_numbers(np.int32, 16), a.dtype))
    store(numbers, 0, cast(lanes.every(x, 2, 1), np.int64))
    numbers[8], numbers[9], numbers[10] = lanes.total(x), lanes.greatest(x), lanes.as_bits(x <= y)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float32])
def test_lanes_compute_what_numpy_does(dtype):
    rng = np.random.default_rng(0)
    results, numbers = np.empty((7, 16), dtype), np.empty(11, np.int64)
    for a, b in rng.integers(-250, 250, (20, 2, 17)).astype(dtype):
        operations(a, b, results, numbers)
        x, y = a[1:], b[1:]
        choices = np.minimum(x, y), np.maximum(x, 9), np.where(x > y, x, 7)
        np.testing.assert_array_equal(results, [x + y, 3 - x, x * y, *choices, x[::-1]])
        bits = (x <= y) @ (1 << np.arange(16))
        assert numbers.tolist() == [*x[1::2], x.sum(dtype=dtype), x.max(), bits]


def test_an_array_with_gaps_is_refused():
    a = np.zeros(40, np.float32)
    with pytest.raises(TypeError, match="contiguous"):
        operations(a[::2], a, np.empty((7, 16), np.float32), np.empty(11, np.int64))
