"""Made-up pictures that no keyword should fit, from which a model learns what "other" is like.

They stand in for the rest of a library: things on floors and tables, walls and cloth.
"""

from itertools import permutations

import cv2
import numpy as np

from comosearch.common.arrays import resized


def decoy(seed: int, shape: tuple[int, ...]) -> np.ndarray:
    """A uint8 RGB picture of this height and width: a surface, with a few things lying on it."""
    rng, side = np.random.default_rng(seed), max(shape[:2])
    canvas = _surface(rng, shape)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3, 8])):
        size = side * rng.uniform(0.1, 0.4)
        centre = rng.normal(0.5, 0.15, 2) * shape[1::-1]
        mask = _blot(rng, shape, centre, size)
        shadow = cv2.GaussianBlur(np.roll(mask, side // 60, (0, 1)), (0, 0), side / 50)
        canvas *= 1 - rng.uniform(0, 0.7) * shadow[..., None]
        thing = _surface(rng, shape)
        for _ in range(rng.choice([0, 3, 10, 30])):
            place = centre + rng.normal(0, size / 2, 2)
            mark = _blot(rng, shape, place, size * rng.uniform(0.03, 0.5))
            thing[mark > 0] = _colour(rng)
        np.copyto(canvas, thing, where=mask[..., None] > 0)
    light = np.exp(rng.uniform(0.03, 0.3) * _noise(rng, shape, 3, 3))
    canvas = cv2.GaussianBlur(canvas * light[..., None], (0, 0), rng.uniform(0.3, 1))
    return canvas.clip(0, 255).astype(np.uint8)


def garbled(rgb: np.ndarray, seed: int) -> np.ndarray:
    """An example on its side or upside down, mostly with its colours swapped.

    It has a real camera's grain and blur, which would otherwise give the decoys away.
    """
    channels = list(permutations(range(3)))[seed // 3 % 6]
    return np.ascontiguousarray(np.rot90(rgb, 1 + seed % 3)[..., channels])


def _colour(rng: np.random.Generator) -> np.ndarray:
    """Mostly dull and a little warm, as under a lamp."""
    tint = rng.normal(0, rng.choice([0.05, 0.15, 0.6]), 3) + rng.normal(0.1, 0.15) * np.r_[1, 0, -1]
    return (rng.uniform(20, 230) * np.exp(tint)).clip(0, 255).astype(np.float32)


def _noise(rng: np.random.Generator, shape: tuple[int, ...], rows: int, columns: int) -> np.ndarray:
    return resized(rng.standard_normal((rows, columns), np.float32), (shape[1], shape[0]))


def _surface(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Noise at several scales: smooth as paint, rough as carpet, or streaked as wood."""
    stretch = np.array([1, rng.choice([1, 1, 12])])[rng.permutation(2)]
    slope, grain = rng.uniform(-0.7, 0.5), np.zeros(shape[:2], np.float32)
    for scale in (1, 2, 4, 8, 16, 32):
        rows, columns = np.maximum(np.array(shape[:2]) // (scale * stretch), 2)
        grain += np.float32(scale**slope) * _noise(rng, shape, rows, columns)
    contrast = np.exp(rng.uniform(np.log(0.005), np.log(0.35))) / (grain.std() + 1e-6)
    return _colour(rng) * (1 + np.float32(contrast) * grain[..., None])


def _blot(
    rng: np.random.Generator, shape: tuple[int, ...], centre: np.ndarray, size: float
) -> np.ndarray:
    """The mask of a box, an ellipse or a ragged shape, at any angle."""
    corners, raggedness = [(4, 0.05), (24, 0), (10, 0.3)][rng.integers(3)]
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    points = np.column_stack([np.cos(angles), np.sin(angles) * rng.uniform(0.3, 1)])
    points *= size * np.exp(rng.normal(0, raggedness, (corners, 1)))
    turn = cv2.getRotationMatrix2D((0, 0), rng.choice([0, 90, rng.uniform(0, 180)]), 1)[:, :2]
    mask = np.zeros(shape[:2], np.float32)
    cv2.fillPoly(mask, [(points @ turn + centre).astype(np.int32)], (1,))
    return mask
