"""A table of tentative matches between two pictures' keypoints, and the map most agree on.

Every match proposes a turn, zoom and shift of its own, from its keypoints' scales and angles.
"""

import numpy as np
from numpy import float32

from comosearch.common.jit import fast_step
from comosearch.matching.codes import POSITION_BITS

ALIKE = 0.55**2
"""How far two matches' turns and zooms may differ, relative to the zoom."""

# Rows of the table: where in each picture, the turn and zoom, two weights, and scratch.
X, Y, U, V, COS, SIN, WEIGHT, AGREES, SPARE = range(9)
ROWS = 9

_COSINES = np.cos(np.arange(128) * np.pi / 64).astype(float32)
_ZOOMS = np.exp2(np.arange(-31, 32) / 4).astype(float32)
_POSITION = (1 << POSITION_BITS) - 1


@fast_step
def put_match(
    matches: np.ndarray,
    column: int,
    first: int,
    first_layout: int,
    second: int,
    second_layout: int,
    mirrored: int,
) -> None:
    """Enter a match between two packed frames, with the `position_layout` of each picture."""
    a, b = np.int64(first), np.int64(second)
    turn = (b >> 25) - (64 - (a >> 25) if mirrored else a >> 25)
    zoom = _ZOOMS[31 + (b >> POSITION_BITS & 31) - (a >> POSITION_BITS & 31)]
    bits, step = first_layout >> 1, 0.5 if first_layout & 1 else 1.0
    matches[X, column] = (a & (1 << bits) - 1) * (-step if mirrored else step)
    matches[Y, column] = ((a & _POSITION) >> bits) * step
    bits, step = second_layout >> 1, 0.5 if second_layout & 1 else 1.0
    matches[U, column] = (b & (1 << bits) - 1) * step
    matches[V, column] = ((b & _POSITION) >> bits) * step
    matches[COS, column] = zoom * _COSINES[turn & 127]
    matches[SIN, column] = zoom * _COSINES[turn - 32 & 127]


@fast_step
def best_proposal(
    matches: np.ndarray, count: int, slack: float, slack_with_distance: float
) -> tuple[int, float]:
    """The match that the most weight agrees with, to within squared pixels, and that weight."""
    x, y, u, v = matches[X], matches[Y], matches[U], matches[V]
    cos, sin, weight = matches[COS], matches[SIN], matches[WEIGHT]
    best, most = 0, float32(0)
    for seed in range(count):
        c, s, x0, y0, u0, v0 = cos[seed], sin[seed], x[seed], y[seed], u[seed], v[seed]
        area, support = c * c + s * s, float32(0)
        for i in range(count):
            dx, dy, dc, ds = x[i] - x0, y[i] - y0, cos[i] - c, sin[i] - s
            miss_u, miss_v = c * dx - s * dy + u0 - u[i], s * dx + c * dy + v0 - v[i]
            allowed = float32(slack) + float32(slack_with_distance) * (dx * dx + dy * dy) * area
            near = miss_u * miss_u + miss_v * miss_v < allowed
            alike = dc * dc + ds * ds < float32(ALIKE) * area
            support += weight[i] if near & alike else float32(0)
        if support > most:
            best, most = seed, support
    return best, float(most)
