"""What a picture still shows of another's encoding, after it was enlarged, filtered or converted.

A JPEG's coefficients lie on multiples of its steps, and those of whatever is made from it stay near
them. Those of its own source lie anywhere in between.
"""

import cv2
import numpy as np
from PIL import Image

from comosearch.images.encoding import Encoding
from comosearch.matching.blocks import BASIS
from comosearch.matching.changes import is_graphic
from comosearch.matching.windows import Window

_WINDOW = 320
_LETTERING = 0.35  # Its few shapes recur so often that they can seem to keep to any steps.
_ALIGNED = 0.2  # A finer JPEG on the same grid keeps to any multiple of its own steps a little.
_FEWEST = 24  # Coefficients of one frequency that are worth a look.


def lattice_in(other: np.ndarray, own: np.ndarray, encoding: Encoding, others: Encoding) -> float:
    """How surely `other` keeps to the steps of the JPEG `own`: up to 1, and by chance about 0.

    They are RGB frames that stand as the blocks of `own` lie, with its encoding and the other's.
    """
    assert encoding.steps is not None
    window = Window.busiest(other, own, _WINDOW)
    source, target = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in window[:2])
    source = np.asarray(
        Image.fromarray(source).resize(target.shape[::-1], Image.Resampling.LANCZOS, window.box)
    )
    ours, theirs = map(_coefficients, (target, source))
    if len(ours) < _FEWEST:
        return 0.0
    steps = encoding.steps[0].ravel()
    if other.shape == own.shape and others.steps is not None:  # Like steps show in any case.
        stretch = np.maximum(1.5, 1.25 / _gains(ours, theirs).clip(0.2))  # Sharpening widens them.
        is_coarser = steps > stretch * others.steps[0].ravel()
        lattice = _lattice(ours * is_coarser, theirs, steps) - _ALIGNED
    else:
        lattice = _lattice(ours, theirs, steps)
    return lattice - _LETTERING * (lattice > 0 and is_graphic(own))


def _coefficients(grey: np.ndarray) -> np.ndarray:
    """(blocks, 64), without those at the rim, where resampling differs."""
    rows, columns = len(grey) // 8, grey.shape[1] // 8
    blocks = grey[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8).swapaxes(1, 2)[1:-1, 1:-1]
    return (BASIS @ (blocks.astype(np.float32) - 128) @ BASIS.T).reshape(-1, 64)


def _gains(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return (ours * theirs).sum(axis=0) / ((ours * ours).sum(axis=0) + 1)


def _lattice(ours: np.ndarray, theirs: np.ndarray, steps: np.ndarray) -> float:
    # Small coefficients are lopsided within their step, and equal ones are a repeated shape.
    order = np.argsort(theirs, axis=0)
    is_new = np.empty(ours.shape, bool)
    gaps = np.diff(np.take_along_axis(theirs, order, 0), axis=0, prepend=-np.inf)
    np.put_along_axis(is_new, order, gaps > 1e-3, 0)
    used = is_new & (np.abs(ours) > 1.5 * steps)
    used &= used.sum(axis=0) >= _FEWEST
    misses = (theirs / _gains(ours * used, theirs).clip(0.2) - ours) / steps
    # The coarsest steps survive the most noise, so ever more frequencies are tried in that order.
    coarsest = np.argsort(-steps, kind="stable")
    counts = used.sum(axis=0)[coarsest].cumsum()
    sums = (np.cos(2 * np.pi * misses) * used).sum(axis=0)[coarsest].cumsum()
    return float(((sums - 4 * np.sqrt(counts / 2)) / counts.clip(1)).max())
