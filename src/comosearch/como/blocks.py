"""Cutting a picture into blocks, and measuring each: moments, mean colour and entropy."""

import numpy as np
from numpy import float64, int32, uint32, uint64

from comosearch.common.jit import fast_step, kernel, lowest_bit, step
from comosearch.common.lanes import (
    Lanes,
    as_bits,
    cast,
    every,
    gather,
    greater,
    item,
    lane_numbers,
    lesser,
    repeat,
    store,
    view,
)
from comosearch.como.texture import BLOCKS, RUN

_ROUNDING = 1e-12  # A block with exactly the least entropy is kept.
# The entropy of four values, by how many of their six pairs are equal.
_ENTROPY_OF_FOUR = np.array([2, 1.5, 1, 2 - 0.75 * np.log2(3), 0, 0, 0])


def block_grid(width: int, height: int) -> tuple[int, int, int, int]:
    """A picture's block width and height, and how many columns and rows of blocks it has."""
    if min(width, height) < 40:
        return 2, 2, width // 2, height // 2
    count = 40 if min(width, height) >= 80 else 20
    return width // count // 2 * 2, height // count // 2 * 2, count, count


def with_grey(rgb: np.ndarray) -> np.ndarray:
    """uint32 (height, width). From the lowest byte: red, green, blue and CoMo's grey."""
    pixels = np.empty(rgb.shape[:2], uint32)
    _with_grey(rgb.reshape(-1), pixels.reshape(-1))
    return pixels


@kernel
def _with_grey(rgb: np.ndarray, pixels: np.ndarray) -> None:
    for i in range(len(pixels)):
        red, green, blue = rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]
        grey = int32(0.114 * blue + 0.587 * green + 0.299 * red + 0.5)
        pixels[i] = red | green << 8 | blue << 16 | grey << 24


Filter = tuple[np.ndarray, float, int]


def entropy_filter(area: int, min_bits: float) -> Filter:
    """For blocks of this area: n log n of every count, the most that those of a block's values
    may sum to, and how many of the six pairs in a block of four pixels may be equal.
    """
    floor, counts = min_bits - _ROUNDING, np.arange(area + 1)
    times_logs = counts * np.log2(counts.clip(1))
    return times_logs, times_logs[-1] - area * floor, int((floor <= _ENTROPY_OF_FOUR).sum()) - 1


@fast_step
def measure_blocks(
    pixels: np.ndarray,
    corner: int,
    width: int,
    height: int,
    count: int,
    filter_: Filter,
    tally: np.ndarray,
    moments: np.ndarray,
    means: np.ndarray,
) -> int:
    """Fill `moments`, flat (10, RUN), and `means`, flat (3, RUN), for `count` blocks in a row.

    `corner` is the first one's place in the flat `pixels`, and `tally` holds 256 zeros. Returns a
    bit for each block that fails the filter, unless that is for smaller blocks. The sums are
    whole numbers, and so exact in any order.
    """
    times_logs, most_order, most_pairs = filter_
    pitch, area, flat = pixels.shape[1], width * height, 0
    for first in range(0, count, BLOCKS):
        blocks = lane_numbers(int32, BLOCKS) + first
        lefts = lesser(blocks, count - 1) * width
        red = green = blue = odd = twos = threes = highest = repeat(0, int32, BLOCKS)
        zero, lowest = repeat(0, float64, BLOCKS), highest + 255
        m00 = m10 = m01 = m20 = m11 = m02 = m30 = m21 = m12 = m03 = zero
        for y in range(height):
            s0 = s1 = s2 = s3 = zero
            for x in range(0, width, 2):
                a, b = _two_pixels(pixels, corner + y * pitch + x, lefts)
                sides, middle = (a & 0xFF00FF) + (b & 0xFF00FF), (a & 0xFF00) + (b & 0xFF00)
                red, green, blue = red + (sides & 511), green + (middle >> 8), blue + (sides >> 16)
                a, b = a >> 24 & 255, b >> 24 & 255
                odd, twos = odd + (a & 1) + (b & 1), twos + ((a & 2) + (b & 2) >> 1)
                threes += (a & a >> 1 & 1) + (b & b >> 1 & 1)
                lowest, highest = lesser(lowest, lesser(a, b)), greater(highest, greater(a, b))
                both, right = cast(a + b, float64), cast(b, float64)
                s0, s1 = s0 + both, s1 + both * x + right
                s2 += both * (x * x) + right * (2 * x + 1)
                s3 += both * (x * x * x) + right * (3 * x * (x + 1) + 1)
            m00, m10, m20, m30 = m00 + s0, m10 + s1, m20 + s2, m30 + s3
            m01, m11, m21 = m01 + s0 * y, m11 + s1 * y, m21 + s2 * y
            m02, m12, m03 = m02 + s0 * (y * y), m12 + s1 * (y * y), m03 + s0 * (y * y * y)
        for row, moment in enumerate((m00, m10, m01, m20, m11, m02, m30, m21, m12, m03)):
            store(moments, row * RUN + first, moment)
        for row, channel in enumerate((red, green, blue)):
            # Half a unit keeps an exact quotient from falling just short of itself.
            store(
                means, row * RUN + first, cast((cast(channel, float64) + 0.5) * (1 / area), int32)
            )

        if area == 4:
            flat |= as_bits(_equal_pairs(pixels, corner, lefts) > most_pairs) << first
            continue
        if area >= len(times_logs):
            continue
        # The last two bits of the values have no more entropy than the values, and as much if
        # those lie close together. That settles nearly every block.
        order = gather(times_logs, 0, area - odd - twos + threes, float64)
        for tallied in (odd - threes, twos - threes, threes):
            order += gather(times_logs, 0, tallied, float64)
        suspects = as_bits((order > most_order) & (blocks < count))
        flat |= suspects << first
        suspects &= as_bits(highest - lowest > 3)
        while suspects:
            block = first + lowest_bit(suspects)
            exact = _order(pixels, corner + block * width, width, height, times_logs, tally)
            flat ^= (exact <= most_order) << block
            suspects &= suspects - 1
    return flat


@step
def _two_pixels(pixels: np.ndarray, start: int, lefts: Lanes) -> tuple[Lanes, Lanes]:
    both = view(gather(pixels, start, lefts, uint64), int32)
    return every(both, 2, 0), every(both, 2, 1)


@step
def _equal_pairs(pixels: np.ndarray, corner: int, lefts: Lanes) -> Lanes:
    a, b = _two_pixels(pixels, corner, lefts)
    c, d = _two_pixels(pixels, corner + pixels.shape[1], lefts)
    a, b, c, d = a >> 24, b >> 24, c >> 24, d >> 24
    pairs = cast(a == b, int32) + cast(a == c, int32) + cast(a == d, int32)
    return pairs + cast(b == c, int32) + cast(b == d, int32) + cast(c == d, int32)


@step
def _order(
    pixels: np.ndarray,
    corner: int,
    width: int,
    height: int,
    times_logs: np.ndarray,
    tally: np.ndarray,
) -> float:
    """The sum of n log n over how often each grey occurs."""
    for y in range(height):
        for x in range(width):
            tally[item(pixels, corner + y * pixels.shape[1] + x) >> 24] += 1
    order = 0.0
    for grey in range(256):
        order, tally[grey] = order + item(times_logs, tally[grey]), 0
    return order
