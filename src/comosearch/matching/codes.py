"""Keypoints in 20 bytes each: a 128-bit code, and a packed position, scale and angle.

Mirroring a picture leaves the first 64 bits of each code alone and inverts the others, so one
comparison of two codes answers for the mirror image too.
"""

import numpy as np

from comosearch.common.arrays import product
from comosearch.matching.gradients import CELLS, DIRECTIONS

# Where each value of a descriptor goes when its patch is flipped about its main direction.
_VALUES = np.arange(CELLS * CELLS * DIRECTIONS).reshape(CELLS, CELLS, DIRECTIONS)
MIRRORED = _VALUES[::-1][..., -np.arange(DIRECTIONS)].reshape(-1)

FRAME_SIDE = 480
"""The longer side of the picture that keypoints are usually found in."""
POSITION_BITS = 20
_HALF_PIXELS_UP_TO = 512

_AXES = 40


def learn_projection(descriptors: np.ndarray, seed: int) -> np.ndarray:
    """A (129, 128) matrix, the last row an offset, whose signs make a descriptor's code."""
    rng, halves = np.random.default_rng(seed), []
    mean = (descriptors + descriptors[:, MIRRORED]).mean(axis=0) / 2
    for sign in (1, -1):
        part = (descriptors - mean) + sign * (descriptors - mean)[:, MIRRORED]
        variances, axes = np.linalg.eigh(np.cov(part.T))
        half_whitened = axes[:, -_AXES:] / variances[-_AXES:].clip(1e-12) ** 0.25
        halves.append(half_whitened @ np.linalg.qr(rng.normal(size=(64, 64)))[0][:_AXES])
    projection = np.hstack(halves)
    return np.vstack([projection, -mean @ projection]).astype(np.float32)


def encode_descriptors(descriptors: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Codes as uint64 (2, n): the halves that mirroring keeps, then those that it inverts."""
    signs = product(descriptors, projection[:-1]) > -projection[-1]
    return np.packbits(signs, axis=1).view("<u8").T


def position_layout(width: int, height: int) -> int:
    """Twice the number of a frame's bits that hold x, and 1 more if they count half pixels."""
    if max(width, height) <= _HALF_PIXELS_UP_TO:
        return POSITION_BITS + 1
    return 2 * min((int(width) - 1).bit_length(), POSITION_BITS)


def encode_frames(frames: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """From the lowest bit: x and y (20 bits, by `position_layout`), scale in quarter octaves (5),
    and angle in 128ths of a turn (7).
    """
    x, y, scale, angle = frames.T
    x_bits, in_halves = divmod(position_layout(*size), 2)
    step = 0.5 if in_halves else 1
    fields = [x / step, y / step, (4 * np.log2(scale)).clip(0, 31), angle * (64 / np.pi) % 128]
    x, y, scale, angle = np.rint(fields).astype(np.uint32)
    return x | y << x_bits | scale << POSITION_BITS | (angle & 127) << 25
