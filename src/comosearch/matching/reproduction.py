"""Working out how one picture was made from another, and doing it again.

The recipe is searched for on a small window, and only then tried on the whole.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from comosearch.images.encoding import Encoding, at_quality
from comosearch.matching.blemishes import SMALLEST, worst_blemish
from comosearch.matching.blocks import padded
from comosearch.matching.registration import with_rounded_size
from comosearch.matching.resamplers import USUAL, Resampler, likeliest
from comosearch.matching.residuals import Residual, residual
from comosearch.matching.windows import Window, trimmed

_WINDOW = 256
_STRIP_PIXELS = 1 << 19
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
        return at_quality(rgb, self.earlier_quality) if self.earlier_quality else rgb


class _Attempt(NamedTuple):
    """On a window."""

    recipe: Recipe
    predicted: np.ndarray
    found: Residual


def reproduction_of(
    source: np.ndarray, target: np.ndarray, encodings: tuple[Encoding, Encoding]
) -> "Reproduction":
    """Of the RGB `target`, whose blocks start at its top left, from the whole of `source`."""
    plain = Reproduction(whole := Window.whole(source, target), encodings)
    if source.shape == target.shape or plain.is_exact_so_far or plain.sample.tone >= 4:
        return plain
    if (lined_up := with_rounded_size(whole)) is whole:
        return plain
    other = Reproduction(lined_up, encodings)
    return other if other.sample.error < 1.05 * plain.sample.error else plain


class Reproduction:
    def __init__(self, whole: Window, encodings: tuple[Encoding, Encoding]) -> None:
        source, target, _ = self._whole = whole
        self._window = whole.busiest_part(_WINDOW)
        self._is_small = self._window.target.shape == target.shape
        self._source_encoding, self._encoding = encodings
        self._best = self._tried(Recipe(None if source.shape == target.shape else USUAL))
        if self._best.recipe.resample and not self.is_exact_so_far:
            self._consider_resamplers()
        if self._encoding.is_known and self.sample.tone < 4:
            self._consider_history()

    @property
    def sample(self) -> Residual:
        """That of a window."""
        return self._best.found

    @property
    def is_exact_so_far(self) -> bool:
        return not self._unlike_in_window()

    def of_the_whole(self) -> Residual:
        recipe, target, encoding = self._best.recipe, self._whole.target, self._encoding
        predicted = self._best.predicted if self._is_small else recipe.applied_to(self._whole)
        unlike = 1.0
        # A window is not always resampled to the last bit, so a near miss counts.
        is_near = recipe.resample and encoding.is_known and self.sample.noisy < 0.1
        if is_near or self._unlike_in_window() < 0.5:
            unlike = _share_unlike(predicted, target, encoding)
        if not unlike:
            return self.sample._replace(worst=0, tone=0, is_exact=True)
        found = self.sample
        if not self._is_small:
            found = self._as_if_direct(self._compared(predicted, target, recipe), recipe)
        # Made again to the last bit but in a few places, it was changed there, however little.
        # Only a JPEG that is turned, or encoded again as it was, changes wherever it is clipped.
        is_coarser = encoding.coarseness > 1.3 * self._source_encoding.coarseness
        is_changed = unlike < _FEW and (recipe.resample or is_coarser)
        if is_changed and not (encoding.lossless and _is_rounding(predicted, target)):
            return found._replace(worst=max(found.worst, _CHANGED))
        is_blind = not encoding.is_known and min(target.shape[:2]) >= SMALLEST
        if is_blind and self.is_worth_a_closer_look(found):
            return found._replace(worst=min(worst_blemish(predicted, target), _CHANGED))
        return found

    def is_worth_a_closer_look(self, found: Residual) -> bool:
        """An encoder whose steps are unknown may well err in a few blocks as an edit would."""
        return found.tone <= 1.3 and found.worst <= (1.3 if self._encoding.is_known else 2.5)

    def _unlike_in_window(self) -> float:
        if not self._encoding.is_known:
            return 1.0
        pair = trimmed(self._best.predicted), trimmed(self._window.target)
        return _share_unlike(*pair, self._encoding)

    def _consider_resamplers(self) -> None:
        resample = likeliest(self._window, self._encoding)
        if resample is not USUAL:
            other = self._tried(Recipe(resample))
            if not other.found.is_noisy or other.found.noisy < self.sample.noisy:
                self._best = other

    def _consider_history(self) -> None:
        recipe, own, finer = self._best.recipe, self._encoding, self._source_encoding
        if self.sample.is_noisy:
            pair = trimmed(self._best.predicted), trimmed(self._window.target)
            if quality := _earlier_quality(*pair, own):
                self._consider(recipe._replace(earlier_quality=quality))
        is_in_doubt = self.sample.noisy > 0.005 and not recipe.resample
        if is_in_doubt and finer.steps is not None and finer.coarseness < 0.7 * own.coarseness:
            self._consider(self._best.recipe._replace(leeway=finer.steps))

    def _consider(self, recipe: Recipe) -> None:
        other = self._tried(recipe)
        if (2 * other.found.noisy, other.found.fit) < (self.sample.noisy, self.sample.fit):
            self._best = other._replace(found=self._as_if_direct(other.found, recipe))

    def _as_if_direct(self, found: Residual, recipe: Recipe) -> Residual:
        """What tells which file came first must not be explained away."""
        if recipe.earlier_quality or np.any(recipe.leeway):
            found = found._replace(fit=self.sample.fit, overshoot=self.sample.overshoot)
        return found._replace(is_indirect=bool(recipe.earlier_quality))

    def _tried(self, recipe: Recipe) -> _Attempt:
        pair = (predicted := recipe.applied_to(self._window)), self._window.target
        if (recipe.resample or recipe.earlier_quality) and not self._is_small:
            pair = trimmed(predicted), trimmed(self._window.target)
        found = self._compared(*pair, recipe)
        return _Attempt(recipe, predicted, found)

    def _compared(self, predicted: np.ndarray, target: np.ndarray, recipe: Recipe) -> Residual:
        own, resampled = self._encoding, recipe.resample is not None
        recoded = resampled or own.coarseness != self._source_encoding.coarseness
        found = residual(
            predicted, target, own, resampled=resampled, leeway=recipe.leeway, recoded=recoded
        )
        return found._replace(is_moved=any(self._whole.box[:2]))


def _is_rounding(predicted: np.ndarray, target: np.ndarray) -> bool:
    return cv2.norm(predicted, target, cv2.NORM_INF) <= 3


def _share_unlike(predicted: np.ndarray, target: np.ndarray, encoding: Encoding) -> float:
    """Of JPEG's 16 × 16 units: those that differ once encoded, to those with detail to differ in.

    It is not exact above a half.
    """
    rows, unlike = max(1, _STRIP_PIXELS // target.shape[1] // 16) * 16, 0
    tops = range(0, max(len(target) - 15, 1), rows)
    for top, bottom in pairwise((*tops, len(target))):
        errors = cv2.absdiff(encoding.applied_to(predicted[top:bottom]), target[top:bottom])
        if encoding.steps is not None and min(errors.shape[:2]) > 4:
            errors[[0, -1]] = errors[:, [0, -1]] = 0  # Chroma spreads in from beyond.
        unlike += int(np.count_nonzero(_of_units(errors))) if errors.max() else 0
        if unlike > 0.5 * target.size / (16 * 16 * 3) + 1:
            return 1.0
    if not unlike:
        return 0.0
    detailed = _of_units(cv2.absdiff(target[:-4], target[4:])) > 8 if len(target) > 4 else 0
    return float(unlike / max(np.sum(detailed), 1))


def _of_units(rgb: np.ndarray) -> np.ndarray:
    """The greatest value in each."""
    rows = np.array([rgb[top : top + 16].max(axis=0) for top in range(0, len(rgb), 16)])
    return np.maximum.reduceat(rows.reshape(len(rows), -1), range(0, rows[0].size, 48), axis=1)


def _earlier_quality(source: np.ndarray, target: np.ndarray, encoding: Encoding) -> int | None:
    """That of a JPEG that `source` was on its way to `target`."""
    source, target, _ = Window.busiest(source, target, 48)
    versions = [source, *(at_quality(source, quality) for quality in _QUALITIES)]
    plain, *misses = misses_of(versions, target, encoding)
    return _QUALITIES[np.argmin(misses)] if min(misses) < 0.5 * plain else None


def misses_of(sources: list[np.ndarray], target: np.ndarray, encoding: Encoding) -> list[float]:
    """How far encoding each falls from `target`: not at all, if that is how it was made."""
    height, width = target.shape[:2]
    made = encoding.applied_to(np.vstack([padded(source) for source in sources]))
    rim = 2 if min(height, width) > 8 else 0  # Chroma spreads.
    inner = np.s_[rim : height - rim, rim : width - rim]
    return [
        float(cv2.absdiff(each[inner], target[inner]).clip(max=8).mean())
        for each in np.split(made, len(sources))
    ]
