"""Whether one frame has real detail that another lacks, or only more pixels, sharpness and grain.

Grain is the same everywhere. Detail, and what an encoder took away, lie where a picture is busy.
"""

from typing import NamedTuple

import cv2
import numpy as np

from comosearch.images.encoding import Encoding
from comosearch.matching.blocks import padded, planes_of
from comosearch.matching.filters import MOST_ENLARGED, blurred, filtered, in_grey
from comosearch.matching.registration import registered
from comosearch.matching.windows import Window

_WINDOW = 320  # In the lesser frame's pixels.
_FEWEST = 36  # Blocks.
_UNSHARPENED, _SHARPENED = 1.06, 1.25


class Novelty(NamedTuple):
    detail: float
    """What is new in the busy blocks, over what grain and encoding add: about 1 if they are all."""
    grain: float
    """What is new in the plain blocks, in grey levels."""
    gain: float
    """How much stronger the richer frame's middle frequencies are."""

    @property
    def is_detail(self) -> bool:
        """Sharpening rounds and clips, which looks like a little."""
        return self.detail > 1.15 + 3 * max(self.gain - _UNSHARPENED, 0)

    @property
    def is_clearly_detail(self) -> bool:
        return self.is_detail and self.detail > 1.4 and self.gain < _SHARPENED

    @property
    def has_harder_edges(self) -> bool:
        return self.gain > 1.15

    @property
    def is_nothing(self) -> bool:
        return self.detail < 1.1

    @property
    def is_sharpening(self) -> bool:
        return _SHARPENED < self.gain < 2.5 and not self.is_detail

    @property
    def is_as_sharp(self) -> bool:
        return self.gain <= _UNSHARPENED

    @property
    def lacks_shapes(self) -> bool:
        """The lesser frame has some of its own, which its encoder made."""
        return self.gain < 0.87

    @property
    def has_grain(self) -> bool:
        return self.grain > 0.8


def novelty_of(richer: np.ndarray, lesser: np.ndarray, encoding: Encoding) -> Novelty:
    """Of RGB frames that stand alike, with the encoding of the `richer`."""
    scale = len(richer) / len(lesser)
    window = Window.busiest(lesser, richer, round(_WINDOW * scale / 16) * 16)
    made = filtered(registered(window))
    side = round(8 * made.scale)
    energies = _of_blocks(made.shapes**2, side)
    if len(energies) < _FEWEST:
        return Novelty(np.inf, 0, 1)
    blocks = np.flatnonzero(_of_blocks(made.usable.astype(np.float32), side) > 0.98)
    if len(blocks) < _FEWEST or energies[blocks].sum() < 0.1 * energies.sum():
        blocks = np.arange(len(energies))
    blocks = blocks[np.argsort(energies[blocks], kind="stable")]
    plain, busy = blocks[: len(blocks) // 6], blocks[-(len(blocks) // 6) :]
    # A sparse picture has fewer busy blocks than that.
    busy = busy[energies[busy] >= energies[busy[-min(len(busy), _FEWEST // 3)]] / 30]
    strength = np.sqrt(np.median(energies[busy]))

    def levels(plane: np.ndarray) -> list[float]:
        squares = _of_blocks(plane * plane, side)
        return [float(np.median(squares[some])) for some in (plain, busy)]

    predicted = made.predicted.clip(0, 255)
    new = made.target - predicted
    grain = levels(new)[0] ** 0.5
    forged = made.predicted + grain * np.random.default_rng(0).standard_normal(new.shape, "f4")
    if scale <= MOST_ENLARGED:
        forged = _encoded(forged, encoding)

    def excess(found: np.ndarray, usual: np.ndarray, leeway: float) -> float:
        (even, uneven), (least, most) = levels(found), levels(usual)
        return float(np.sqrt(uneven / (even + max(most - least, 0) + leeway**2)))

    added = forged.clip(0, 255) - predicted
    detail = max(
        excess(new, added, 0.4 + 0.03 * strength),
        # Strong grain drowns all but the low frequencies.
        excess(blurred(new, made.scale), blurred(added, made.scale), 0.2 + 0.004 * strength),
    )
    # Where an encoder has left no shapes to sharpen, any remnant seems much stronger.
    return Novelty(detail, grain, made.gain if strength > 1 else min(made.gain, 1))


def has_more_colour(richer: np.ndarray, lesser: np.ndarray, encoding: Encoding) -> bool:
    """Of frames of one size: whether there is detail in the chroma, where texture is rare."""
    if encoding.steps is not None:
        encoding = encoding._replace(steps=encoding.steps[[1, 1]])
    window = Window.busiest(lesser, richer, 2 * _WINDOW)
    theirs, ours = (planes_of(padded(rgb))[1:] for rgb in window[:2])
    found = (
        novelty_of(in_grey(a), in_grey(b), encoding) for a, b in zip(ours, theirs, strict=True)
    )
    return all(1.1 < new.detail < np.inf for new in found)


def _of_blocks(plane: np.ndarray, side: int) -> np.ndarray:
    rows, columns = len(plane) // side, plane.shape[1] // side
    if not (rows and columns):
        return np.zeros(0)
    whole = plane[: rows * side, : columns * side]
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA).ravel()


def _encoded(luma: np.ndarray, encoding: Encoding) -> np.ndarray:
    return encoding.imitated(in_grey(luma))[..., 1]
