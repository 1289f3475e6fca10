"""Whether a frame has compression errors of its own, as one that was encoded from another must.

Encoders leave broad, faint blotches, in colour above all. Resampling, sharpening and grain leave
hardly any, so whatever was made from a frame differs from it by no more than its own encoder's.
"""

from typing import NamedTuple

import cv2
import numpy as np

from comosearch.images.encoding import Encoding
from comosearch.matching.filters import blurred
from comosearch.matching.registration import registered
from comosearch.matching.resamplers import USUAL
from comosearch.matching.windows import Window

_WINDOW = 320
_BREADTH = 2.5  # Pixels.
_ROUNDING = 0.2  # Grey levels.


class Blotches(NamedTuple):
    strength: float
    """How far two frames differ, over what the other one's encoder explains of it."""
    are_grey: bool = False

    @property
    def are_its_own(self) -> bool:
        return self.strength > 0.88

    @property
    def are_clearly_its_own(self) -> bool:
        return self.strength > 1.9

    @property
    def are_too_faint(self) -> bool:
        """Even for a fine encoding, which is truer to luma than to colour."""
        return self.strength < (0.45 if self.are_grey else 0.66)


def blotches_in(other: np.ndarray, own: np.ndarray, others: Encoding) -> Blotches:
    """Of RGB frames that stand alike, with the encoding of the `other`."""
    window = registered(Window.busiest(other, own, _WINDOW))
    ours, theirs, forged = (
        blurred(cv2.cvtColor(rgb.astype(np.float32), cv2.COLOR_RGB2YCrCb), _BREADTH)[::3, ::3]
        for rgb in (window.target, USUAL(window), others.imitated(window.target))
    )
    # A plain ground has no errors, and a grey picture none in its colour.
    is_textured = cv2.morphologyEx(ours[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.3
    if not is_textured.any():
        return Blotches(0)
    is_grey = np.median(np.abs(ours[is_textured][:, 1:] - 0.5).max(axis=1)) < 1
    channels = np.s_[:1] if is_grey else np.s_[1:]

    def typical(errors: np.ndarray) -> float:
        some = errors[is_textured][:, channels]
        return float(np.median(np.linalg.norm(some - np.median(some, axis=0), axis=1)))

    explained = typical(forged - ours) * len(own) / len(other) + _ROUNDING
    return Blotches(typical(theirs - ours) / explained, bool(is_grey))
