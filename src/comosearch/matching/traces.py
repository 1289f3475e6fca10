"""What a picture still shows of another's encoding, after it was enlarged, filtered or converted.

A JPEG's coefficients lie on multiples of its steps, and those of whatever is made from it stay near
them. Those of its own source lie anywhere in between. Other encoders leave faint seams between
their blocks, which a source lacks.
"""

import cv2
import numpy as np

from comosearch.images.encoding import Encoding
from comosearch.matching.blocks import BASIS, blocks_of
from comosearch.matching.changes import is_graphic
from comosearch.matching.filters import resampled
from comosearch.matching.registration import registered
from comosearch.matching.windows import Window

_WINDOW = 320
_LETTERING = 0.35  # Its few shapes recur so often that they can seem to keep to any steps.
_ALIGNED = 0.2  # A finer JPEG on the same grid keeps to any multiple of its own steps a little.
_FEWEST = 24  # Coefficients of one frequency that are worth a look.
_LEVELS = 24
_SEAM_WINDOW, _TILE = 512, 32
_SEAM = np.array([-1, -1, -1, 0, -1, -1, -1, 6]) / 6  # Half way, only some blocks end.


def lattice_in(other: np.ndarray, own: np.ndarray, encoding: Encoding, others: Encoding) -> float:
    """How surely `other` keeps to the steps of the JPEG `own`: up to 1, and by chance about 0.

    They are RGB frames that stand as the blocks of `own` lie, with its encoding and the other's.
    """
    assert encoding.steps is not None
    theirs, ours = map(_coefficients, _on_one_grid(other, own, _WINDOW))
    if len(ours) < _FEWEST:
        return 0.0
    steps = encoding.steps[0].ravel()
    if other.shape == own.shape and others.steps is not None:  # Like steps show in any case.
        finer = others.steps[0].ravel()
        stretch = np.maximum(1.5, 1.25 / _gains(ours, theirs).clip(0.2))  # Sharpening widens them.
        lattice = _lattice(ours * (steps > stretch * finer), theirs, steps) - _ALIGNED
        lattice = max(lattice, _emptiness(theirs, finer, steps))
    else:
        lattice = _lattice(ours, theirs, steps)
    return lattice - _LETTERING * (lattice > 0 and is_graphic(own))


def seams_in(other: np.ndarray, own: np.ndarray) -> int:
    """Of RGB frames of one size: 1 if `other` has the seams of `own`, -1 if not, 0 in doubt."""
    theirs, ours = _on_one_grid(other, own, _SEAM_WINDOW)
    if min(ours.shape) < 3 * _TILE or is_graphic(own):
        return 0
    whole, shared = np.hstack([_jumps(theirs, ours), _jumps(theirs.T, ours.T)])
    # The other may be a little softer all over. If it is far softer, the jumps are not its own.
    share, seams = max(shared.sum() / (whole.sum() + 1e-6), 0.85), whole @ _SEAM
    beyond = shared @ _SEAM / share - 0.8 * seams
    is_telling = seams.sum() > 0 and abs(beyond.sum()) > 3 * beyond.std() * len(beyond) ** 0.5
    return int(np.sign(beyond.sum())) if is_telling else 0


def _jumps(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """(2, tiles, 8): the energy of our jumps after each column of a block, and their share in it.

    It is relative to that around, since seams show best where a picture is plain.
    """
    own, other = np.diff(ours), np.diff(theirs)
    weighted = own / (cv2.blur(own * own, (8, 8)) + 0.3)
    tiles = (blocks_of((weighted * each)[4:-4, 8:-4], _TILE) for each in (own, other))
    return np.array([each.reshape(len(each), -1, 8).mean(axis=1) for each in tiles])


def _on_one_grid(other: np.ndarray, own: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The luma of both in a window, at the size of `own`."""
    window = registered(Window.busiest(other, own, side))
    source, target = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype("f4") for rgb in window[:2])
    return resampled(source, target.shape[::-1], box=window.box), target


def _coefficients(luma: np.ndarray) -> np.ndarray:
    """(blocks, 64), without those at the rim, where resampling differs."""
    return (BASIS @ (blocks_of(luma[8:-8, 8:-8]) - 128) @ BASIS.T).reshape(-1, 64)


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


def _emptiness(coefficients: np.ndarray, steps: np.ndarray, earlier: np.ndarray) -> float:
    """How surely a JPEG avoids the values that no multiple of some `earlier` steps rounds to."""
    levels = np.abs(coefficients / steps).round().astype(np.intp).clip(max=_LEVELS)
    counts = np.bincount((levels * 64 + np.arange(64)).ravel(), minlength=64 * (_LEVELS + 1))
    counts = counts.reshape(-1, 64)[1:_LEVELS, 1:]  # Neither zeros nor means fall off evenly.
    values = np.arange(2, _LEVELS - 1)[:, None] * steps
    beyond = (np.abs(values - (values / earlier).round() * earlier) - steps / 2)[:, 1:]
    best = 0.0
    for least in (0.4, 0.9, 1.9):  # Grain fills the narrower gaps.
        found = counts[1:-1][beyond > least].sum()
        usual = np.sqrt(counts[:-2] * counts[2:])[beyond > least].sum()
        best = max(best, (usual - found - 3.5 * np.sqrt(usual)) / (usual + 1))
    return float(best)
