"""Working out how one picture was made from another, and doing it again.

The recipe is searched for on a small window, and only then tried on the whole.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from comosearch.images.encoding import Encoding, through_jpeg
from comosearch.matching.blemishes import worst_blemish
from comosearch.matching.residuals import Residual, residual
from comosearch.matching.windows import Window

Resampler = Callable[[Window], np.ndarray]

_WINDOW = 256
_MARGIN = 16  # Where a window's own edge changes what resampling gives.
_FEW = 0.08
_CHANGED = 1.5  # As a `worst`: no copy, yet no other picture.
_QUALITIES = (*range(10, 95, 5), 72, 78, 82, 87, 88, 92)  # What programs offer or default to.


def _by_pillow(method: Image.Resampling, window: Window) -> np.ndarray:
    size = window.target.shape[1::-1]
    return np.asarray(Image.fromarray(window.source).resize(size, method, window.box))


def _by_opencv(method: int, window: Window) -> np.ndarray:
    left, top, right, bottom = window.box
    height, width = window.target.shape[:2]
    if method == cv2.INTER_AREA or (left, top, bottom, right) == (0, 0, *window.source.shape[:2]):
        part = window.source[round(top) : round(bottom), round(left) : round(right)]
        return cv2.resize(
            part if part.size else window.source, (width, height), interpolation=method
        )
    across, down = (right - left) / width, (bottom - top) / height
    centre = -0.499 if method == cv2.INTER_NEAREST else np.array([across, down]) / 2 - 0.5
    mapping = np.column_stack([np.diag([across, down]), np.array([left, top]) + centre])
    return cv2.warpAffine(
        window.source, mapping, (width, height), flags=method | cv2.WARP_INVERSE_MAP
    )


_RESAMPLERS: list[Resampler] = [
    partial(_by_pillow, Image.Resampling[name])
    for name in ("LANCZOS", "BICUBIC", "BILINEAR", "HAMMING", "BOX", "NEAREST")
] + [
    partial(_by_opencv, getattr(cv2, f"INTER_{name}"))
    for name in ("AREA", "LINEAR", "CUBIC", "LANCZOS4", "NEAREST")
]


class Recipe(NamedTuple):
    """What came before the last encoding."""

    resample: Resampler | None
    sharpening: float = 0
    earlier_quality: int | None = None
    leeway: np.ndarray | float = 0
    """For two JPEGs of a source that is gone: the finer one's errors count too."""

    def applied_to(self, window: Window) -> np.ndarray:
        rgb = self.resample(window) if self.resample else window.source
        if amount := self.sharpening:
            rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (5, 5), 1), -amount, 0)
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
        self._recipe = Recipe(None if source.shape == target.shape else _RESAMPLERS[0])
        self.sample = self._tried(self._recipe, self._window)
        """The residual of a window."""
        # Only the very resampler shows an enlargement, from which its source follows as well.
        is_in_doubt = self.sample.is_noisy or not self.sample.explained or source.size < target.size
        if self._recipe.resample and is_in_doubt:
            self._consider(_best_resampling(self._window), gain=1)
        if self._encoding.is_known and self.sample.tone < 4:
            self._consider_history()

    def of_the_whole(self) -> Residual:
        recipe, target, encoding = self._recipe, self._whole.target, self._encoding
        predicted, unlike = recipe.applied_to(self._whole), 1.0
        if self._may_be_exact():
            unlike = _share_unlike(encoding.applied_to(predicted), target)
        if not unlike:
            return self.sample._replace(worst=0, tone=0, is_exact=True)
        found = self.sample
        if not self._is_small:
            found = self._as_if_direct(self._compared(predicted, target, recipe), recipe)
        # Made again to the last bit but in a few places, it was changed there, however little.
        worst = _CHANGED if unlike < _FEW and recipe.resample else 0
        if not encoding.is_known and found.explained:
            worst = min(worst_blemish(predicted, target), _CHANGED)
        return found._replace(worst=max(found.worst, worst))

    def _may_be_exact(self) -> bool:
        if self._encoding.steps is None:
            return False
        made = self._encoding.applied_to(self._recipe.applied_to(self._window))
        return _share_unlike(_trimmed(made), _trimmed(self._window.target)) < 0.5

    def _consider_history(self) -> None:
        if self.sample.is_noisy:
            resized = _trimmed(self._recipe.applied_to(self._window))
            if quality := _earlier_quality(resized, _trimmed(self._window.target), self._encoding):
                self._consider(self._recipe._replace(earlier_quality=quality))
        own, finer = self._encoding, self._source_encoding
        is_in_doubt = self.sample.noisy > 0.005 and not self._recipe.resample
        if is_in_doubt and finer.steps is not None and finer.coarseness < 0.7 * own.coarseness:
            self._consider(self._recipe._replace(leeway=finer.steps))

    def _consider(self, recipe: Recipe, gain: float = 2) -> None:
        found = self._tried(recipe, self._window)
        if (gain * found.noisy, found.fit) < (self.sample.noisy, self.sample.fit):
            self._recipe, self.sample = recipe, self._as_if_direct(found, recipe)

    def _as_if_direct(self, found: Residual, recipe: Recipe) -> Residual:
        """What tells which file came first must not be explained away."""
        if recipe.earlier_quality or np.any(recipe.leeway):
            return found._replace(fit=self.sample.fit, overshoot=self.sample.overshoot)
        return found

    def _tried(self, recipe: Recipe, window: Window) -> Residual:
        predicted, target = recipe.applied_to(window), window.target
        if recipe.resample and window is self._window and not self._is_small:
            predicted, target = _trimmed(predicted), _trimmed(target)
        return self._compared(predicted, target, recipe)

    def _compared(self, predicted: np.ndarray, target: np.ndarray, recipe: Recipe) -> Residual:
        resampled = recipe.resample is not None
        return residual(
            predicted, target, self._encoding, resampled=resampled, leeway=recipe.leeway
        )


def _trimmed(pixels: np.ndarray) -> np.ndarray:
    """Without its margin, in whole blocks."""
    down, across = (
        slice(_MARGIN, (side - 6) // 16 * 16) if side > 4 * _MARGIN else slice(None)
        for side in pixels.shape[:2]
    )
    return pixels[down, across]


def _share_unlike(made: np.ndarray, target: np.ndarray) -> float:
    """Of JPEG's 16 × 16 units: those that differ at all, to those with any detail to differ in."""
    if not cv2.norm(made, target, cv2.NORM_INF):
        return 0.0

    def greatest(rgb: np.ndarray) -> np.ndarray:
        rows = np.array([rgb[top : top + 16].max(axis=0) for top in range(0, len(rgb), 16)])
        return np.maximum.reduceat(rows.reshape(len(rows), -1), range(0, rows[0].size, 48), axis=1)

    detailed = greatest(cv2.absdiff(target[:-4], target[4:])) > 8 if len(target) > 4 else 0
    return np.count_nonzero(greatest(cv2.absdiff(made, target))) / max(np.sum(detailed), 1)


def _best_resampling(window: Window) -> Recipe:
    source, target = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in window[:2])
    # Smoothed, because encoding takes fine detail away and would favour the softest.
    wanted = _smoothed(target)

    def miss(resample: Resampler) -> tuple[float, Recipe]:
        made = _smoothed(resample(Window(source, target, window.box)))
        detail, error = _trimmed(made - _smoothed(made)), _trimmed(wanted - made)
        along, energy = float((detail * error).sum()), float((detail**2).sum()) + 1
        amount = min(max(along / energy, -0.6), 0.8) * (abs(along / energy) > 0.08)
        left = float((error**2).sum()) - amount * (2 * along - amount * energy)
        return left * (1.1 if amount else 1), Recipe(resample, amount)

    return min(map(miss, _RESAMPLERS), key=lambda each: each[0])[1]


def _smoothed(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey.astype(np.float32, copy=False), (5, 5), 1)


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
