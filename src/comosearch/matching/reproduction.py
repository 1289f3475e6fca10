"""Working out how one picture was made from another, and doing it again.

The recipe is searched for on a small window, and only then tried on the whole.
"""

from typing import NamedTuple

import cv2
import numpy as np

from comosearch.images.encoding import Encoding, through_jpeg
from comosearch.matching.blemishes import SMALLEST, worst_blemish
from comosearch.matching.resamplers import OPENCV, USUAL, Resampler, likeliest
from comosearch.matching.residuals import Residual, residual
from comosearch.matching.windows import Window, trimmed

_WINDOW = 256
_FEW = 0.25
_CHANGED = 1.5  # As a `worst`: no copy, yet no other picture.
_QUALITIES = (*range(10, 95, 5), 72, 78, 82, 87, 88, 92)  # What programs offer or default to.


class Recipe(NamedTuple):
    """What came before the last encoding."""

    resample: Resampler | None
    earlier_quality: int | None = None
    leeway: np.ndarray | float = 0
    """For two JPEGs of a source that is gone: the finer one's errors count too."""

    def applied_to(self, window: Window) -> np.ndarray:
        rgb = self.resample(window) if self.resample else window.source
        return through_jpeg(rgb, quality=self.earlier_quality) if self.earlier_quality else rgb


class Reproduction:
    """Of the RGB `target`, whose blocks start at its top left, from the whole of `source`."""

    def __init__(
        self, source: np.ndarray, target: np.ndarray, encodings: tuple[Encoding, Encoding]
    ) -> None:
        self._whole = Window.whole(source, target)
        self._window = Window.busiest(source, target, _WINDOW)
        self._is_small = self._window.target.shape == target.shape
        self._source_encoding, self._encoding = encodings
        self._recipe = Recipe(None if source.shape == target.shape else USUAL)
        self.sample = self._tried(self._recipe, self._window)
        """The residual of a window."""
        if self._recipe.resample and self._unlike_in_window():
            self._consider(Recipe(likeliest(self._window, self._encoding)), gain=1)
        if self._encoding.is_known and self.sample.tone < 4:
            self._consider_history()

    def of_the_whole(self) -> Residual:
        recipe, target, encoding = self._recipe, self._whole.target, self._encoding
        predicted, unlike = recipe.applied_to(self._whole), 1.0
        is_opencvs = recipe.resample in OPENCV and encoding.is_known and not self.sample.is_noisy
        if is_opencvs or self._unlike_in_window() < 0.5:
            unlike = _share_unlike(encoding.applied_to(predicted), target)
        if not unlike:
            return self.sample._replace(worst=0, tone=0, is_exact=True)
        found = self.sample
        if not self._is_small:
            found = self._as_if_direct(self._compared(predicted, target, recipe), recipe)
        # Made again to the last bit but in a few places, it was changed there, however little.
        # But a JPEG that is encoded again as it was, or turned, changes wherever it is clipped.
        is_coarser = encoding.coarseness > 1.3 * self._source_encoding.coarseness
        if unlike < _FEW and (recipe.resample or is_coarser):
            return found._replace(worst=max(found.worst, _CHANGED))
        if (
            self.is_worth_a_closer_look(found)
            and not encoding.is_known
            and min(target.shape[:2]) >= SMALLEST
        ):
            return found._replace(worst=min(worst_blemish(predicted, target), _CHANGED))
        return found

    def is_worth_a_closer_look(self, found: Residual) -> bool:
        """An encoder whose steps are unknown may well err in a few blocks as an edit would."""
        return found.tone <= 1.3 and found.worst <= (1.3 if self._encoding.is_known else 2.5)

    def _unlike_in_window(self) -> float:
        if not self._encoding.is_known:
            return 1.0
        made = self._encoding.applied_to(self._recipe.applied_to(self._window))
        return _share_unlike(trimmed(made), trimmed(self._window.target))

    def _consider_history(self) -> None:
        if self.sample.is_noisy:
            resized = trimmed(self._recipe.applied_to(self._window))
            if quality := _earlier_quality(resized, trimmed(self._window.target), self._encoding):
                self._consider(self._recipe._replace(earlier_quality=quality))
        own, finer = self._encoding, self._source_encoding
        is_in_doubt = self.sample.noisy > 0.005 and not self._recipe.resample
        if is_in_doubt and finer.steps is not None and finer.coarseness < 0.7 * own.coarseness:
            self._consider(self._recipe._replace(leeway=finer.steps))

    def _consider(self, recipe: Recipe, gain: float = 2) -> None:
        found = self._tried(recipe, self._window)
        is_quiet = gain == 1 and not (found.is_noisy or self.sample.is_noisy)
        if (
            found.fit < self.sample.fit
            if is_quiet
            else ((gain * found.noisy, found.fit) < (self.sample.noisy, self.sample.fit))
        ):
            self._recipe, self.sample = recipe, self._as_if_direct(found, recipe)

    def _as_if_direct(self, found: Residual, recipe: Recipe) -> Residual:
        """What tells which file came first must not be explained away."""
        if recipe.earlier_quality or np.any(recipe.leeway):
            return found._replace(fit=self.sample.fit, overshoot=self.sample.overshoot)
        return found

    def _tried(self, recipe: Recipe, window: Window) -> Residual:
        predicted, target = recipe.applied_to(window), window.target
        if recipe.resample and window is self._window and not self._is_small:
            predicted, target = trimmed(predicted), trimmed(target)
        return self._compared(predicted, target, recipe)

    def _compared(self, predicted: np.ndarray, target: np.ndarray, recipe: Recipe) -> Residual:
        resampled = recipe.resample is not None
        return residual(
            predicted, target, self._encoding, resampled=resampled, leeway=recipe.leeway
        )


def _share_unlike(made: np.ndarray, target: np.ndarray) -> float:
    """Of JPEG's 16 × 16 units: those that differ at all, to those with any detail to differ in."""
    if not cv2.norm(made, target, cv2.NORM_INF):
        return 0.0

    def greatest(rgb: np.ndarray) -> np.ndarray:
        rows = np.array([rgb[top : top + 16].max(axis=0) for top in range(0, len(rgb), 16)])
        return np.maximum.reduceat(rows.reshape(len(rows), -1), range(0, rows[0].size, 48), axis=1)

    detailed = greatest(cv2.absdiff(target[:-4], target[4:])) > 8 if len(target) > 4 else 0
    return np.count_nonzero(greatest(cv2.absdiff(made, target))) / max(np.sum(detailed), 1)


def _earlier_quality(source: np.ndarray, target: np.ndarray, encoding: Encoding) -> int | None:
    """That of a JPEG that `source` was on its way to `target`."""
    source, target, _ = Window.busiest(source, target, 48)
    misses = {q: miss_of(through_jpeg(source, quality=q), target, encoding) for q in _QUALITIES}
    quality = min(misses, key=misses.__getitem__)
    return quality if misses[quality] < 0.5 * miss_of(source, target, encoding) else None


def miss_of(source: np.ndarray, target: np.ndarray, encoding: Encoding) -> float:
    """How far encoding `source` falls from `target`: not at all, if that is how it was made."""
    inner = np.s_[2:-2, 2:-2] if min(target.shape[:2]) > 8 else np.s_[:]  # Chroma spreads.
    return float(cv2.absdiff(encoding.applied_to(source), target)[inner].clip(max=8).mean())
