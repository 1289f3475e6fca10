"""Trying each of two whole frames as a copy of the other."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from comosearch.common.arrays import resized
from comosearch.images import Picture
from comosearch.images.encoding import Encoding
from comosearch.matching.alignment import TURNS, turned
from comosearch.matching.residuals import QUIET, Effort, Residual, has_finer_detail, residual

_GLIMPSE = 48


class Version(NamedTuple):
    """One frame of a file."""

    picture: Picture
    encoding: Encoding

    @property
    def pixels(self) -> int:
        return self.picture.width * self.picture.height


@dataclass
class Trial:
    """Two frames of one shape, which are known as 0 and 1."""

    versions: tuple[Version, Version]
    turn: np.ndarray
    """What sets frame 0 as frame 1 stands."""
    residuals: list[Residual | None]
    """Of each as the other's copy. None where it plainly has more detail."""

    @classmethod
    def of(cls, first: Version, second: Version, turn: np.ndarray) -> "Trial":
        trial = cls((first, second), turn, [None, None])
        # The smaller or the more coarsely encoded is mostly the copy, and then the rest is quick.
        likely = int((second.pixels, -_loss(second)) < (first.pixels, -_loss(first)))
        forward = trial._attempt(likely, Effort.USUAL)
        if trial.same_size and not forward.explained:
            forward = trial._attempt_as_siblings(likely) or forward
        if trial.same_size:
            trial._attempt(1 - likely, Effort.LEAST if forward.explained else Effort.USUAL)
        elif not has_finer_detail(*trial.layers(1 - likely)[0], trial.encodings[1 - likely]):
            back = trial._attempt(1 - likely, Effort.MOST if forward.worst < 10 else Effort.LEAST)
            if back.nearly_explained and forward.explained and forward.noisy > QUIET:
                trial._attempt(likely, Effort.MOST)
        return trial

    @property
    def same_size(self) -> bool:
        return self.versions[0].pixels == self.versions[1].pixels

    @property
    def encodings(self) -> list[Encoding]:
        return [version.encoding for version in self.versions]

    @property
    def measured(self) -> list[Residual]:
        return [each for each in self.residuals if each]

    @property
    def explained(self) -> list[bool]:
        return [bool(each and each.explained) for each in self.residuals]

    def layers(self, at: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """RGB arrays of the other frame and of this one that must agree, as its blocks lie."""
        stored = TURNS[self.encodings[at].orientation - 1].T
        source = _layers(self.versions[1 - at].picture, stored @ (self.turn if at else self.turn.T))
        return list(zip(source, _layers(self.versions[at].picture, stored), strict=True))

    def _attempt(self, at: int, effort: Effort) -> Residual:
        layers, encoding = self.layers(at), self.encodings[at]
        # Between lossless files no encoder is to blame, even for what transparency hides.
        is_strict = self.same_size and all(each.lossless for each in self.encodings)
        first, second = (version.picture.rgb for version in self.versions)
        if is_strict and not all(
            np.array_equal(one, other)
            for one, other in (*layers, (turned(first, self.turn), second))
        ):
            found = residual(*layers[0], encoding, Effort.LEAST)
            found = found._replace(worst=max(found.worst, 2.5))
        else:
            each = (residual(source, target, encoding, effort) for source, target in layers)
            found = max(each, key=lambda some: not some.explained)
        self.residuals[at] = found
        return found

    def _attempt_as_siblings(self, at: int) -> Residual | None:
        """Two JPEGs of a source that is gone: the finer one's errors count too."""
        own, other, found = self.encodings[at], self.encodings[1 - at], self.residuals[at]
        if own.steps is None or other.steps is None or not found or found.worst > 6:
            return None
        if found.noisy < QUIET or other.coarseness > 0.7 * own.coarseness:
            return None
        [(source, target)] = self.layers(at)
        again = residual(source, target, own, Effort.LEAST, leeway=0.7 * other.steps)
        if not again.explained:
            return None
        self.residuals[at] = again._replace(fit=found.fit, overshoot=found.overshoot)
        return again


def _loss(version: Version) -> float:
    return version.encoding.coarseness if version.encoding.is_known else np.inf


def _layers(picture: Picture, turn: np.ndarray) -> list[np.ndarray]:
    layers = [picture.rgb]
    if picture.alpha is not None:
        opacity = cv2.cvtColor(picture.alpha, cv2.COLOR_GRAY2RGB)
        layers = [cv2.multiply(picture.rgb, opacity, scale=1 / 255), opacity]
    return [turned(layer, turn) for layer in layers]


def has_same_shape(first: Picture, second: Picture, turn: np.ndarray) -> bool:
    """Whether their proportions agree but for rounding, and both or neither is opaque."""
    sizes = np.abs(turn[:2, :2]) @ (first.width, first.height), (second.width, second.height)
    small, large = sorted(map(np.array, sizes), key=np.prod)
    scales = (small[:, None] + (-1.01, 1.01)) / large[:, None]
    is_alike = (first.alpha is None) == (second.alpha is None)
    return is_alike and bool(scales[:, 0].max() <= scales[:, 1].min())


def look_alike(first: np.ndarray, second: np.ndarray, turn: np.ndarray) -> bool:
    """A glimpse, which spares the full comparison for most edits and other shots."""
    side = int(np.clip(min(*first.shape[:2], *second.shape[:2]) // 8, 1, _GLIMPSE))
    one, other = (resized(rgb, (side, side)) for rgb in (first, second))
    difference = cv2.absdiff(turned(one, turn), other)
    return bool(difference.mean() < 5 and difference.max() < 48)
