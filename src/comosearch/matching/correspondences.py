"""A table of tentative matches between two pictures' keypoints, and the map most agree on.

Every match proposes a turn, zoom and shift of its own, from its keypoints' scales and angles.
"""

import numpy as np
from numpy import float32

from comosearch.common.jit import fast_step
from comosearch.common.lanes import Lanes, lane_numbers, load, repeat, total, where
from comosearch.matching.codes import POSITION_BITS

_ALIKE = 0.55**2  # How far two matches' turns and zooms may differ, relative to the zoom.
TURNS = 128
ALIKE_TURNS = int(np.arcsin(_ALIKE**0.5) / (2 * np.pi) * TURNS)
AT_ONCE = 8

# Rows of the table: where in each picture, the turn and zoom, two weights, and scratch.
X, Y, U, V, COS, SIN, WEIGHT, AGREES, SPARE = range(9)
ROWS = 9

_COSINES = np.cos(np.arange(TURNS) * 2 * np.pi / TURNS).astype(float32)
_ZOOMS = np.exp2(np.arange(-31, 32) / 4).astype(float32)
_POSITION = (1 << POSITION_BITS) - 1


@fast_step
def put_match(
    matches: np.ndarray,
    column: int,
    a: int,
    first_layout: int,
    b: int,
    second_layout: int,
    mirrored: int,
) -> None:
    """Enter a match between two packed frames, with the `position_layout` of each picture."""
    turn = turn_between(a, b, mirrored)
    zoom = _ZOOMS[31 + (b >> POSITION_BITS & 31) - (a >> POSITION_BITS & 31)]
    bits, step = first_layout >> 1, 0.5 if first_layout & 1 else 1.0
    matches[X, column] = (a & (1 << bits) - 1) * (-step if mirrored else step)
    matches[Y, column] = ((a & _POSITION) >> bits) * step
    bits, step = second_layout >> 1, 0.5 if second_layout & 1 else 1.0
    matches[U, column] = (b & (1 << bits) - 1) * step
    matches[V, column] = ((b & _POSITION) >> bits) * step
    matches[COS, column] = zoom * _COSINES[turn]
    matches[SIN, column] = zoom * _COSINES[turn - TURNS // 4 & TURNS - 1]


@fast_step
def turn_between(first: int, second: int, mirrored: int) -> int:
    """From one packed frame to another, in 128ths."""
    own = first >> 25
    return (second >> 25) - (64 - own if mirrored else own) & TURNS - 1


@fast_step
def agreement(
    matches: np.ndarray, seed: int, first: int, past: int, slack: float, slack_with_distance: float
) -> float:
    """The weight of some matches that agrees with one's proposal, to within squared pixels."""
    c, s = np.float64(matches[COS, seed]), np.float64(matches[SIN, seed])
    area, support = c * c + s * s, repeat(0, float32, AT_ONCE)
    for i in range(first, past, AT_ONCE):
        dx, dy = some(matches, X, i) - matches[X, seed], some(matches, Y, i) - matches[Y, seed]
        miss_u = c * dx - s * dy + matches[U, seed] - some(matches, U, i)
        miss_v = s * dx + c * dy + matches[V, seed] - some(matches, V, i)
        allowed = (dx * dx + dy * dy) * (slack_with_distance * area) + slack
        agrees = (miss_u * miss_u + miss_v * miss_v < allowed) & are_alike(
            matches, i, past, c, s, area
        )
        support += where(agrees, some(matches, WEIGHT, i), 0)
    return total(support)


@fast_step
def are_alike(
    matches: np.ndarray, first: int, past: int, cos: float, sin: float, area: float
) -> Lanes:
    """Which of `some` matches have about this turn and zoom, and come before `past`."""
    dc, ds = some(matches, COS, first) - cos, some(matches, SIN, first) - sin
    return (dc * dc + ds * ds < _ALIKE * area) & (lane_numbers(np.int32, AT_ONCE) < past - first)


@fast_step
def some(matches: np.ndarray, row: int, first: int) -> Lanes:
    return load(matches, row * matches.shape[1] + first, AT_ONCE)
