"""CoMo of a whole picture, and of random patches of it."""

import numpy as np

from comosearch.common.arrays import as_rgb
from comosearch.como.blocks import block_grid, with_grey
from comosearch.como.codes import quantise
from comosearch.como.parameters import BINS, Parameters
from comosearch.como.sweep import CELL, box_histograms
from comosearch.images import Source, pixels_of

PATCHES = 600
PATCH_SIDES = (80, 160, 240)

_EVEN_STEP = 1.324717957244746 ** np.array([-1.0, -2.0])  # Powers of the plastic number.
_TOP_LEFT = np.zeros((1, 2), np.int64)


def describe(rgb: Source, parameters: Parameters | None = None) -> np.ndarray:
    """The global CoMo descriptor of a picture, of any kind that `load_image` takes.

    Returns uint8 (144,): codes from 0 to 7, at 24 × texture class + colour. A picture with no
    block that passes the entropy filter, such as a flat one, gives zeros.
    """
    return quantise(histogram(rgb, parameters), parameters)


def histogram(rgb: Source, parameters: Parameters | None = None) -> np.ndarray:
    """CoMo's 144 bins before quantisation. They sum to 1, or are all zero."""
    sums = _sums(pixels_of(rgb), parameters or Parameters.published())
    return sums / max(sums.sum(), 1)


def describe_patches(
    rgb: Source, parameters: Parameters | None = None, *, count: int = PATCHES, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """CoMo of random square patches of a picture, of any kind that `load_image` takes.

    Returns the boxes, (count, 4) as x, y, width, height, and their codes, uint8 (count, 144),
    which equal `describe` of each box. Sides are those of 80, 160 and 240 pixels that fit, or
    the picture's shorter side if none does. The boxes depend only on the size and the seed.
    """
    rgb, parameters = pixels_of(rgb), parameters or Parameters.published()
    if count < 1:
        raise ValueError(f"Expected a count of at least 1; got {count}.")
    height, width = rgb.shape[:2]
    sides = [side for side in PATCH_SIDES if side <= min(height, width)] or [min(height, width)]
    # Smaller patches are more numerous, so that each size covers the picture equally often.
    shares = np.cumsum([0, *(side**-2 for side in sides)])
    ends = np.rint(shares / shares[-1] * count).astype(int)
    rng = np.random.default_rng(seed)
    boxes = np.empty((count, 4), np.int64)
    codes = np.empty((count, BINS), np.uint8)
    pixels = None
    for side, first, end in zip(sides, ends[:-1], ends[1:], strict=True):
        if first == end:
            continue
        chosen = slice(first, end)
        # A random start, then irrational steps: every place is as likely as with independent
        # draws, but there are no clumps, so histograms are less noisy.
        places = (rng.random(2) + np.arange(end - first)[:, None] * _EVEN_STEP) % 1
        grid = block_grid(side, side)
        step = CELL * grid[0]
        positions = ((width - side) // step + 1, (height - side) // step + 1)
        corners = (places * positions).astype(np.int64)
        boxes[chosen, :2], boxes[chosen, 2:] = corners * step, side
        # Sharing blocks pays only where the patches overlap.
        if side in PATCH_SIDES and len(corners) * side * side > width * height:
            pixels = with_grey(rgb) if pixels is None else pixels
            sums = box_histograms(pixels, grid, corners, parameters)
        else:
            distinct, which = np.unique(corners * step, axis=0, return_inverse=True)
            crops = (as_rgb(rgb[y : y + side, x : x + side]) for x, y in distinct)
            sums = np.array([_sums(crop, parameters) for crop in crops])[which.reshape(-1)]
        codes[chosen] = quantise(sums, parameters)
    return boxes, codes


def _sums(rgb: np.ndarray, parameters: Parameters) -> np.ndarray:
    grid = block_grid(rgb.shape[1], rgb.shape[0])
    return box_histograms(with_grey(rgb), grid, _TOP_LEFT, parameters)[0]
