"""Cutting a picture into blocks, and measuring each: moments, mean colour and entropy."""

import numpy as np

from comosearch.common.jit import kernel
from comosearch.como.texture import RUN


def block_grid(width: int, height: int) -> tuple[int, int, int, int]:
    """A picture's block width and height, and how many columns and rows of blocks it has."""
    if min(width, height) < 40:
        return 2, 2, width // 2, height // 2
    count = 40 if min(width, height) >= 80 else 20
    return width // count // 2 * 2, height // count // 2 * 2, count, count


def grey_values(rgb: np.ndarray) -> np.ndarray:
    """CoMo's grey, as uint8 (height, width)."""
    grey = np.empty(rgb.shape[:2], np.uint8)
    _grey_values(rgb.reshape(-1), grey.reshape(-1))
    return grey


@kernel
def _grey_values(rgb: np.ndarray, grey: np.ndarray) -> None:
    for i in range(len(grey)):
        grey[i] = np.int32(
            0.114 * rgb[3 * i + 2] + 0.587 * rgb[3 * i + 1] + 0.299 * rgb[3 * i] + 0.5
        )


@kernel
def raw_moments(
    grey: np.ndarray,
    left: int,
    top: int,
    width: int,
    height: int,
    count: int,
    columns: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Fill `moments`, flat (10, RUN), for `count` blocks in a row. `columns` is scratch."""
    span = count * width
    c0, c1, c2, c3 = columns[0], columns[1], columns[2], columns[3]
    for y in range(0, height, 2):
        upper, lower = grey[top + y, left:], grey[top + y + 1, left:]
        a, b = float(y), float(y + 1)
        if y == 0:
            for x in range(span):
                c1[x] = c2[x] = c3[x] = lower[x]
                c0[x] = float(upper[x]) + lower[x]
        else:
            for x in range(span):
                c0[x] += float(upper[x]) + lower[x]
                c1[x] += a * upper[x] + b * lower[x]
                c2[x] += a * a * upper[x] + b * b * lower[x]
                c3[x] += a * a * a * upper[x] + b * b * b * lower[x]
    for block in range(count):
        start = np.uint64(block * width)
        m00, m01, m02, m03 = c0[start], c1[start], c2[start], c3[start]
        m10 = m20 = m11 = m30 = m21 = m12 = 0.0
        for step in range(1, width):
            at, dx = start + np.uint64(step), float(step)
            m00 += c0[at]
            m01 += c1[at]
            m02 += c2[at]
            m03 += c3[at]
            m10 += dx * c0[at]
            m11 += dx * c1[at]
            m12 += dx * c2[at]
            m20 += dx * c0[at] * dx
            m21 += dx * c1[at] * dx
            m30 += dx * c0[at] * dx * dx
        for index, moment in enumerate((m00, m10, m01, m20, m11, m02, m30, m21, m12, m03)):
            moments[index * RUN + block] = moment


@kernel
def mean_colours(
    rows: np.ndarray,
    left: int,
    top: int,
    width: int,
    height: int,
    count: int,
    columns: np.ndarray,
    means: np.ndarray,
) -> None:
    """Fill `means`, flat (3, RUN), from RGB `rows` of shape (height, 3 × width)."""
    span = 3 * count * width
    for x in range(span):
        columns[x] = 0
    for y in range(top, top + height, 2):
        upper, lower = rows[y, 3 * left :], rows[y + 1, 3 * left :]
        for x in range(span):
            columns[x] += upper[x] + lower[x]
    per_pixel = 1 / (width * height)
    for block in range(count):
        red = green = blue = 0
        for x in range(block * width, (block + 1) * width):
            red += columns[np.uint64(3 * x)]
            green += columns[np.uint64(3 * x + 1)]
            blue += columns[np.uint64(3 * x + 2)]
        # Half a unit keeps an exact quotient from falling just short of itself.
        means[block] = (red + 0.5) * per_pixel
        means[RUN + block] = (green + 0.5) * per_pixel
        means[2 * RUN + block] = (blue + 0.5) * per_pixel


_ROUNDING = 1e-12  # A block with exactly the least entropy is kept.
# The entropy of four values, by how many of their six pairs are equal.
_ENTROPY_OF_FOUR = np.array([2, 1.5, 1, 2 - 0.75 * np.log2(3), 0, 0, 0])


@kernel
def drop_flat_blocks(
    grey: np.ndarray,
    left: int,
    top: int,
    width: int,
    height: int,
    count: int,
    min_bits: float,
    scratch: np.ndarray,
    classes: np.ndarray,
) -> None:
    """Clear the `classes` of blocks with too little entropy. `scratch` starts with 256 zeros."""
    if width == 2 and height == 2:
        upper, lower = grey[top, left:], grey[top + 1, left:]
        most_pairs = -1
        for pairs in range(7):
            most_pairs += _ENTROPY_OF_FOUR[pairs] >= min_bits - _ROUNDING
        for i in range(count):
            a, b, c, d = upper[2 * i], upper[2 * i + 1], lower[2 * i], lower[2 * i + 1]
            pairs = (a == b) + (a == c) + (a == d) + (b == c) + (b == d) + (c == d)
            classes[i] *= pairs <= most_pairs
        return
    # Entropy is at least -log2 of the commonest value's share, so counting the last two bits of
    # each value, in four 16-bit fields of one number, clears most blocks at little cost.
    pixels = width * height
    harmless = int(pixels * 2.0**-min_bits) if pixels < 1 << 16 else -1
    tally, columns = scratch[:256], scratch[256:]
    for x in range(count * width):
        columns[x] = 0
    for y in range(top, top + height, 2):
        upper, lower = grey[y, left:], grey[y + 1, left:]
        for x in range(count * width):
            columns[x] += (1 << 16 * (upper[x] & 3)) + (1 << 16 * (lower[x] & 3))
    for block in range(count):
        fields = 0
        for x in range(block * width, (block + 1) * width):
            fields += columns[np.uint64(x)]
        commonest = max(fields & 0xFFFF, fields >> 16 & 0xFFFF, fields >> 32 & 0xFFFF)
        if max(commonest, fields >> 48 & 0xFFFF) > harmless:
            entropy = _entropy(grey, left + block * width, top, width, height, tally)
            classes[block] *= entropy >= min_bits - _ROUNDING


@kernel
def _entropy(
    grey: np.ndarray, left: int, top: int, width: int, height: int, tally: np.ndarray
) -> float:
    low, high = 255, 0
    for y in range(top, top + height):
        for x in range(left, left + width):
            value = grey[np.uint64(y), np.uint64(x)]
            tally[value] += 1
            low, high = min(low, value), max(high, value)
    total = 0.0
    for value in range(low, high + 1):
        total += _times_its_log(tally[np.uint64(value)])
        tally[np.uint64(value)] = 0
    return (_times_its_log(width * height) - total) / (width * height)


_TIMES_ITS_LOG = np.arange(256) * np.log2(np.arange(256).clip(1))


@kernel
def _times_its_log(count: int) -> float:
    return _TIMES_ITS_LOG[np.uint8(count)] if count < 256 else count * np.log2(count)
