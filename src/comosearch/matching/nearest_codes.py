"""Each of a query's codes' two nearest among a candidate's, straight and mirrored.

Most processors cannot count bits in vectors. So a table holds the distances from 64 of the query's
codes to every value of every hexadecimal digit, and a code's 64 distances are a sum of 32 of its
rows. That takes only byte additions, which all processors do many at a time.
"""

import numpy as np
from numpy import int32, uint8

from comosearch.common.jit import aligned_zeros, kernel, step
from comosearch.common.lanes import (
    Lanes,
    cast,
    greater,
    item,
    lesser,
    load,
    repeat,
    store,
    view,
    where,
)

NUMBER_BITS = 16
"""A result is a distance, above the number of the candidate's code in so many bits."""

_LANES = 64
_DIGITS = 32
_VALUES = 16
_RUN = 256  # A code's number within a run fits a byte.
_FAR = 127

Leaders = tuple[Lanes, Lanes, Lanes]
"""In each lane: the least distance, the next, and which code had the least."""


def two_nearest(query: np.ndarray, codes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """int32 (candidates, straight or mirrored, best or second, the query's codes and some more).

    `query` and `codes` are uint64 (2, n), and a candidate has those from its start to the next.
    """
    padded = np.zeros((2, -(-query.shape[1] // _LANES) * _LANES), np.uint64)
    padded[:, : query.shape[1]] = query
    nearest = np.full((len(starts) - 1, 2, 2, padded.shape[1]), _FAR << NUMBER_BITS, np.int32)
    _two_nearest(
        _digits(padded).T.copy(),
        _digits(codes),
        starts,
        aligned_zeros((_DIGITS, _VALUES, _LANES), np.uint8),
        nearest,
    )
    return nearest


def _digits(codes: np.ndarray) -> np.ndarray:
    """uint8 (n, 32), times 8, which an address can scale to a row of the table for nothing."""
    digits, mask = np.empty((codes.shape[1], 4), np.uint64), np.uint64(0x7878787878787878)
    for half in range(2):
        np.bitwise_and(codes[half] << np.uint64(3), mask, out=digits[:, 2 * half])
        np.bitwise_and(codes[half] >> np.uint64(1), mask, out=digits[:, 2 * half + 1])
    return digits.view(np.uint8)


@kernel
def _two_nearest(
    query_digits: np.ndarray,
    digits: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    nearest: np.ndarray,
) -> None:
    asking = query_digits.shape[1]
    for first in range(0, asking, _LANES):
        for row in range(_DIGITS * _VALUES):
            bits = load(query_digits, row // _VALUES * asking + first, _LANES) >> 3 ^ row % _VALUES
            pairs = bits - (bits >> 1 & 5)
            store(table, row * _LANES, (pairs & 3) + (pairs >> 2))
        for candidate in range(len(nearest)):
            past = starts[candidate + 1]
            for start in range(starts[candidate], past, _RUN):
                far, number = repeat(_FAR, uint8, _LANES), repeat(0, uint8, _LANES)
                straight = mirrored = far, far, number
                for code in range(start, lesser(start + _RUN, past)):
                    kept = _half_distance(table, digits, code, 0)
                    inverted = lesser(_half_distance(table, digits, code, _DIGITS // 2), 63)
                    straight = _ranked(straight, kept + inverted, number)
                    mirrored = _ranked(mirrored, kept + 63 - inverted, number)
                    number += 1
                at, before = 4 * candidate * asking + first, start - starts[candidate]
                _merge(straight, before, nearest, at)
                _merge(mirrored, before, nearest, at + 2 * asking)


@step
def _half_distance(table: np.ndarray, digits: np.ndarray, code: int, first: int) -> Lanes:
    distance = repeat(0, uint8, _LANES)
    for digit in range(_DIGITS // 2):
        row = np.int64(item(digits, code * _DIGITS + first + digit)) * (_LANES // 8)
        distance += load(table, (first + digit) * _VALUES * _LANES + row, _LANES)
    return distance


@step
def _ranked(so_far: Leaders, distance: Lanes, number: Lanes) -> Leaders:
    best, second, which = so_far
    is_better = view(distance, np.int8) < view(best, np.int8)  # Only signed bytes compare quickly.
    return (
        lesser(distance, best),
        lesser(second, greater(distance, best)),
        where(is_better, number, which),
    )


@step
def _merge(run: Leaders, before: int, nearest: np.ndarray, at: int) -> None:
    """With the best and second of the candidate's `before` earlier codes."""
    one = cast(run[0], int32) << NUMBER_BITS | cast(run[2], int32) + before
    best, second = load(nearest, at, _LANES), load(nearest, at + nearest.shape[3], _LANES)
    second = lesser(lesser(second, cast(run[1], int32) << NUMBER_BITS), greater(best, one))
    store(nearest, at, lesser(best, one))
    store(nearest, at + nearest.shape[3], second)
