"""Each of a query's codes' two nearest among a candidate's, straight and mirrored.

Most processors cannot count bits in vectors. So a table holds the distances from 64 of the query's
codes to every value of every hexadecimal digit, and a code's 64 distances are a sum of 32 of its
rows. That takes only byte additions, which all processors do many at a time.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from comosearch.common.jit import aligned_zeros, bit_count, intrinsic, kernel

NUMBER_BITS = 16
"""A result is a distance, above the number of the candidate's code in so many bits."""

_LANES = 64
_DIGITS = 32
_VALUES = 16
_RUN = 256  # A code's number within a run fits a byte.
_FAR = 127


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
        aligned_zeros((2, 3, _LANES), np.uint8),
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
    found: np.ndarray,
    nearest: np.ndarray,
) -> None:
    for first in range(0, query_digits.shape[1], _LANES):
        for digit in range(_DIGITS):
            own = query_digits[digit, first:]
            for value in range(_VALUES):
                row = table[digit, value]
                for lane in range(_LANES):
                    row[lane] = bit_count(np.uint64(own[lane] >> 3 ^ value))
        for candidate in range(len(nearest)):
            past = starts[candidate + 1]
            for start in range(starts[candidate], past, _RUN):
                _scan(table, digits[start : min(start + _RUN, past)], found)
                before = start - starts[candidate]
                for way in range(2):
                    best, second = (
                        nearest[candidate, way, 0, first:],
                        nearest[candidate, way, 1, first:],
                    )
                    for lane in range(_LANES):
                        one = np.int32(
                            found[way, 0, lane] << NUMBER_BITS | before + found[way, 2, lane]
                        )
                        two = np.int32(found[way, 1, lane] << NUMBER_BITS)
                        second[lane] = min(second[lane], two, max(best[lane], one))
                        best[lane] = min(best[lane], one)


@intrinsic
def _scan(_: Any, table: Any, digits: Any, found: Any) -> Any:
    """For each way and lane: the least distance, the next, and which of `digits` had the least.

    It is written in LLVM's portable vectors, since Numba would widen every byte.
    """
    byte, size = ir.IntType(8), ir.IntType(64)
    vector = ir.VectorType(byte, _LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, digits, found = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )

        def every_lane(value: int) -> Any:
            return ir.Constant(vector, [value] * _LANES)

        def vector_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        def lesser(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_unsigned("<", a, b), a, b)

        starts = (_FAR, _FAR, 0, _FAR, _FAR, 0, 0)
        *state, number = (cgutils.alloca_once_value(builder, every_lane(v)) for v in starts)
        with cgutils.for_range(builder, builder.extract_value(digits.shape, 0)) as loop:
            code = builder.gep(digits.data, [builder.mul(loop.index, size(_DIGITS))])
            halves = [every_lane(0), every_lane(0)]
            for digit in range(_DIGITS):
                value = builder.zext(builder.load(builder.gep(code, [size(digit)])), size)
                row = builder.add(
                    builder.mul(value, size(_LANES // 8)), size(digit * _VALUES * _LANES)
                )
                half = 2 * digit // _DIGITS
                halves[half] = builder.add(
                    halves[half], builder.load(vector_at(table, row), align=64)
                )
            kept, inverted = halves[0], lesser(halves[1], every_lane(63))
            mirrored = builder.sub(every_lane(63), inverted)
            for way, other_half in enumerate((inverted, mirrored)):
                distance, slots = builder.add(kept, other_half), state[3 * way : 3 * way + 3]
                best, second, which = map(builder.load, slots)
                is_better = builder.icmp_signed("<", distance, best)
                worse = builder.select(builder.icmp_unsigned("<", distance, best), best, distance)
                builder.store(lesser(distance, best), slots[0])
                builder.store(lesser(second, worse), slots[1])
                builder.store(builder.select(is_better, builder.load(number), which), slots[2])
            builder.store(builder.add(builder.load(number), every_lane(1)), number)
        for row, slot in enumerate(state):
            builder.store(builder.load(slot), vector_at(found, size(row * _LANES)), align=64)
        return context.get_dummy_value()

    return numba.void(table, digits, found), generate
