"""From histograms to 3-bit codes, their packed form, and the distance between them."""

import numpy as np

from comosearch.common.jit import kernel
from comosearch.common.lanes import cast, load, repeat, store
from comosearch.como.parameters import BINS, COLOURS, LEVELS, Parameters

PACKED_BYTES = BINS * 3 // 8
_AT_ONCE = 16


def quantise(histograms: np.ndarray, parameters: Parameters | None = None) -> np.ndarray:
    """Give each bin the index of its class's nearest level, the lower on a tie.

    `histograms` has shape (..., 144). Each is scaled to sum to 1 first; an empty one gives zeros.
    """
    histograms = np.ascontiguousarray(histograms, dtype=np.float64)
    _check_length(histograms, BINS, "bins")
    levels = (parameters or Parameters.published()).quantisation_levels
    # Of equal levels only the first can be chosen, so the others share the next boundary up.
    above = np.where(levels[:, None, :] > levels[:, :-1, None], levels[:, None, :], np.inf).min(2)
    boundaries = np.repeat(((levels[:, :-1] + above) / 2).T, COLOURS, axis=1).copy()
    codes = np.zeros(histograms.shape, np.uint8)
    flat = histograms.reshape(-1, BINS)
    _quantise(flat, flat.sum(axis=1), boundaries, codes.reshape(-1, BINS))
    return codes


@kernel
def _quantise(
    histograms: np.ndarray, totals: np.ndarray, boundaries: np.ndarray, codes: np.ndarray
) -> None:
    for row in range(len(histograms)):
        total = totals[row]
        if total > 0:
            for first in range(0, BINS, _AT_ONCE):
                share = load(histograms, row * BINS + first, _AT_ONCE) / total
                code = repeat(0, np.int64, _AT_ONCE)
                for level in range(LEVELS - 1):
                    code += cast(share > load(boundaries, level * BINS + first, _AT_ONCE), np.int64)
                store(codes, row * BINS + first, cast(code, np.uint8))


def pack(codes: np.ndarray) -> np.ndarray:
    """Pack codes of shape (..., 144) into uint8 (..., 54), most significant bit first."""
    codes = np.asarray(codes)
    _check_length(codes, BINS, "codes")
    if codes.dtype.kind not in "iu" or ((codes < 0) | (codes >= LEVELS)).any():
        raise ValueError("Expected codes that are integers from 0 to 7.")
    bits = np.unpackbits(codes.astype(np.uint8)[..., None], axis=-1)[..., -3:]
    return np.packbits(bits.reshape(*codes.shape[:-1], BINS * 3), axis=-1)


def unpack(packed: np.ndarray | bytes) -> np.ndarray:
    """The inverse of `pack`."""
    packed = np.frombuffer(packed, np.uint8) if isinstance(packed, bytes) else np.asarray(packed)
    _check_length(packed, PACKED_BYTES, "bytes")
    if packed.dtype != np.uint8:
        raise ValueError(f"Expected bytes or a uint8 array; got {packed.dtype}.")
    bits = np.unpackbits(packed, axis=-1).reshape(*packed.shape[:-1], BINS, 3)
    return bits[..., 0] << 2 | bits[..., 1] << 1 | bits[..., 2]


def shares(codes: np.ndarray) -> np.ndarray:
    """Scale each code vector to sum to 1. All-zero codes stay zero."""
    codes = np.asarray(codes, dtype=np.float64)
    _check_length(codes, BINS, "codes")
    return codes / np.maximum(codes.sum(axis=-1, keepdims=True), 1)


def tanimoto(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Tanimoto distance, from 0 to 1, between codes of shape (..., 144), with broadcasting.

    All-zero codes are at distance 0 from each other and 1 from everything else.
    """
    a, b = shares(first), shares(second)
    apart = np.vecdot(a - b, a - b)
    return apart / np.maximum(apart + np.vecdot(a, b), np.finfo(np.float64).tiny)


def _check_length(array: np.ndarray, length: int, unit: str) -> None:
    if array.shape[-1:] != (length,):
        raise ValueError(f"Expected {length} {unit} on the last axis; got shape {array.shape}.")
