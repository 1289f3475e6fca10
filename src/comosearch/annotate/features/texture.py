"""Texture features of a region, each at several scales."""

import cv2
import numpy as np

from comosearch.annotate.regions import Regions
from comosearch.common.jit import kernel

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_NOISE = 2
_DIRECTIONS = 8
_STRENGTHS = (8, 24, 64, 160)


def patterns(regions: Regions) -> np.ndarray:
    """Histograms of local ternary patterns (Tan and Triggs, 2010) at three scales.

    A pattern says which of a pixel's eight neighbours are clearly brighter, or clearly darker.
    Mirror images share a bin, and so do all patterns of more than one arc.
    """
    found = []
    for shift, grey in enumerate(regions.greys[:3]):
        codes = np.zeros((2, *grey.shape), np.uint8)
        _compare_ring(cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE), codes)
        found += [regions.histograms(code, 256, shift) @ _PATTERN_BINS for code in codes]
    return np.hstack(found)


def gradients(regions: Regions) -> np.ndarray:
    """Joint histograms of edge direction and strength at four scales. Mirroring changes little."""
    found = []
    for shift, grey in enumerate(regions.greys):
        across, down = cv2.spatialGradient(grey)
        codes = np.empty(grey.shape, np.uint8)
        _code_gradients(across.reshape(-1), down.reshape(-1), codes.reshape(-1))
        found.append(regions.histograms(codes, 1 + len(_STRENGTHS) * _DIRECTIONS, shift))
    return np.hstack(found)


def _pattern_bins() -> np.ndarray:
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    mirrored = bits[:, [_RING.index((y, 2 - x)) for y, x in _RING]] @ (1 << np.arange(8))
    one_arc = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    bins = np.unique(
        np.where(one_arc, np.minimum(np.arange(256), mirrored), -1), return_inverse=True
    )[1]
    return np.eye(bins.max() + 1)[bins]


_PATTERN_BINS = _pattern_bins()


@kernel
def _compare_ring(padded: np.ndarray, codes: np.ndarray) -> None:
    for y in range(codes.shape[1]):
        centres, brighter, darker = padded[y + 1, 1:], codes[0, y], codes[1, y]
        for bit, (down, across) in enumerate(_RING):
            others = padded[y + down, across:]
            for x in range(len(brighter)):
                step = np.int16(others[x]) - np.int16(centres[x])
                brighter[x] |= (step > _NOISE) << bit
                darker[x] |= (step < -_NOISE) << bit


@kernel
def _code_gradients(across: np.ndarray, down: np.ndarray, codes: np.ndarray) -> None:
    for i in range(len(codes)):
        x, y = np.float32(abs(across[i])), np.float32(abs(down[i]))
        square = x * x + y * y
        strength = 0
        for limit in _STRENGTHS:
            strength += int(square >= np.float32(limit * limit))
        # Narrow bins about the axes, where walls, horizons and ripples lie.
        direction = 0
        for slope in (0.12, 0.5, 2.0, 8.0):
            direction += int(y > np.float32(slope) * x)
        direction += 3 * ((direction > 1) & (down[i] > 0))
        codes[i] = (strength - 1) * _DIRECTIONS + direction + 1 if strength else 0
