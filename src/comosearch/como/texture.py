"""The texture unit: Hu's invariants of a block, and the classes that they put it in."""

import numpy as np

from comosearch.common.jit import fused_step, kernel, step
from comosearch.common.lanes import Lanes, cast, greater, lesser, load, repeat, sqrt, store, where
from comosearch.como.parameters import CLASSES, HU_MOMENTS, Parameters

RUN = 64
"""Blocks are handled in runs. With arrays of a fixed pitch, the loops become vector code."""
BLOCKS = 8
"""So many of a run fill the lanes of a vector."""

_NO_SPREAD = 1e-9  # A φ1 this small is the rounding error of a block with one lit pixel.


@kernel
def hu_invariants(moments: np.ndarray, count: int, hu: np.ndarray) -> None:
    """Fill `hu`, flat (7, RUN), from the raw moments of `count` blocks, flat (10, RUN)."""
    for i in range(lesser(count, RUN)):
        m00, m10, m01 = moments[i], moments[RUN + i], moments[2 * RUN + i]
        m20, m11, m02 = moments[3 * RUN + i], moments[4 * RUN + i], moments[5 * RUN + i]
        m30, m21 = moments[6 * RUN + i], moments[7 * RUN + i]
        m12, m03 = moments[8 * RUN + i], moments[9 * RUN + i]
        inverse = 1 / greater(m00, 1.0)  # A black block has no moments at all, and gets zeros.
        x, y = m10 * inverse, m01 * inverse
        mu20, mu11, mu02 = m20 - m10 * x, m11 - m10 * y, m02 - m01 * y
        second = inverse * inverse
        third = second * np.sqrt(inverse)
        n20, n11, n02 = mu20 * second, mu11 * second, mu02 * second
        n30 = (m30 - x * (3 * mu20 + x * m10)) * third
        n21 = (m21 - x * (2 * mu11 + x * m01) - y * mu20) * third
        n12 = (m12 - y * (2 * mu11 + y * m10) - x * mu02) * third
        n03 = (m03 - y * (3 * mu02 + y * m01)) * third

        p, q, r, s = n30 + n12, n21 + n03, n30 - 3 * n12, 3 * n21 - n03
        u, v = p * (p * p - 3 * q * q), q * (3 * p * p - q * q)
        hu[i] = n20 + n02
        hu[RUN + i] = (n20 - n02) * (n20 - n02) + 4 * n11 * n11
        hu[2 * RUN + i] = r * r + s * s
        hu[3 * RUN + i] = p * p + q * q
        hu[4 * RUN + i] = r * u + s * v
        hu[5 * RUN + i] = (n20 - n02) * (p * p - q * q) + 4 * n11 * p * q
        hu[6 * RUN + i] = s * u - r * v


@step
def balance(hu: np.ndarray, count: int) -> None:
    """Bring `hu`, flat (7, RUN), to where all seven invariants count.

    Raw, φ1 is about 1 / (6 × mean grey) and the rest are far too small to move a distance. Each
    of those is divided by the power of φ1 that cancels a change of exposure. Then a signed eighth
    root evens out all seven as a logarithm would, but in vector instructions, and keeping zero.
    """
    for first in range(0, count, BLOCKS):
        spread = load(hu, first, BLOCKS)
        inverse = where(spread > _NO_SPREAD, 1 / spread, 0)
        square = inverse * inverse
        cube = square * inverse
        one = repeat(1, np.float64, BLOCKS)
        powers = one, square, cube, cube, cube * cube, square * square, cube * cube
        for moment in range(HU_MOMENTS):
            values = load(hu, moment * RUN + first, BLOCKS) * powers[moment]
            root = cast(sqrt(sqrt(sqrt(cast(abs(values), np.float32)))), np.float64)
            store(hu, moment * RUN + first, where(values >= 0, root, 0 - root))


@step
def weigh(hu: np.ndarray, count: int, weights: np.ndarray, weighted: np.ndarray) -> None:
    """Fill `weighted`, which may be `hu` itself, with each invariant times its weight."""
    for moment in range(HU_MOMENTS):
        for at in range(moment * RUN, moment * RUN + count, BLOCKS):
            store(weighted, at, load(hu, at, BLOCKS) * weights[moment])


def texture_constants(parameters: Parameters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the kernels: the weights, or none; the centres, weighted likewise; the thresholds."""
    weights, centres = parameters.moment_weights, parameters.texture_centres
    if weights is None:
        return np.empty(0), centres.copy(), parameters.texture_thresholds
    return weights.copy(), centres * weights, parameters.texture_thresholds


@fused_step
def texture_classes(
    hu: np.ndarray, count: int, centres: np.ndarray, thresholds: np.ndarray, classes: np.ndarray
) -> None:
    """Fill `classes`, int32 (RUN,), with a bit for each class that a block belongs to."""
    for first in range(0, count, BLOCKS):
        distances = (
            _squared_distance(hu, first, centres, 0),
            _squared_distance(hu, first, centres, 1),
            _squared_distance(hu, first, centres, 2),
            _squared_distance(hu, first, centres, 3),
            _squared_distance(hu, first, centres, 4),
            _squared_distance(hu, first, centres, 5),
        )
        largest, bits = distances[0], repeat(0, np.int64, BLOCKS)
        for distance in distances:
            largest = greater(distance, largest)
        for index in range(CLASSES):
            is_member = distances[index] < thresholds[index] * thresholds[index] * largest
            bits |= cast(is_member, np.int64) << index
        store(classes, first, cast(bits, np.int32))


@fused_step
def _squared_distance(hu: np.ndarray, first: int, centres: np.ndarray, centre: int) -> Lanes:
    total = repeat(0, np.float64, BLOCKS)
    for moment in range(HU_MOMENTS):
        difference = load(hu, moment * RUN + first, BLOCKS) - centres[centre, moment]
        total += difference * difference
    return total
