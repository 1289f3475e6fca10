"""Trying each of two whole frames as a copy of the other."""

from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from comosearch.images import Picture
from comosearch.images.encoding import Encoding
from comosearch.matching.alignment import TURNS, shrunk, turned
from comosearch.matching.reproduction import Reproduction, reproduction_of
from comosearch.matching.residuals import Residual

TIGHT, DIRECT, POSSIBLE = 0.15, 0.45, 0.9
"""The `misfit` that added grain does not mimic, that of a direct copy, and that of any copy."""
_GLIMPSE = 48


class Version(NamedTuple):
    """One frame of a file."""

    picture: Picture
    encoding: Encoding

    @property
    def is_reduced(self) -> bool:
        return len(self.picture.rgb) < self.picture.height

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
    """Of each as the other's copy. None for one that needed no trying."""
    clues: dict[object, object] = field(default_factory=dict)
    """What has been worked out about them since."""

    @classmethod
    def of(cls, first: Version, second: Version, turn: np.ndarray) -> "Trial":
        trial = cls((first, second), turn, [None, None])
        sides = [at for at in (trial.lesser, 1 - trial.lesser) if not trial.versions[at].is_reduced]
        made = cache(trial._reproductions)
        # Once one is proven to be the copy, the other needs no trying on the whole.
        is_tight = (misfit(trial.encodings[at], made(at)[0].sample) < TIGHT for at in sides)
        likely = next(compress(sides, is_tight), sides[0])
        for at in sorted(sides, key=lambda at: at != likely):
            if not trial._is_proven(1 - at):
                trial.residuals[at] = trial._attempt(at, *made(at))
            elif at == trial.lesser:
                trial.residuals[at] = _as_source(made(at)[0].sample)
        return trial

    @property
    def lesser(self) -> int:
        """The smaller, or else the more coarsely encoded."""
        if self.same_size:
            return int(self.encodings[1].coarseness > self.encodings[0].coarseness)
        return int(self.versions[1].pixels < self.versions[0].pixels)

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

    def misfit(self, at: int) -> float:
        found = self.residuals[at]
        return misfit(self.encodings[at], found) if found else np.inf

    def layers(self, at: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """RGB arrays of the other frame and of this one that must agree, as its blocks lie."""
        stored = TURNS[self.encodings[at].orientation - 1].T
        source = _layers(self.versions[1 - at].picture, stored @ (self.turn if at else self.turn.T))
        return list(zip(source, _layers(self.versions[at].picture, stored), strict=True))

    def _reproductions(self, at: int) -> list[Reproduction]:
        encodings = self.encodings[1 - at], self.encodings[at]
        return [reproduction_of(*pair, encodings) for pair in self.layers(at)]

    def _attempt(self, at: int, colours: Reproduction, *opacity: Reproduction) -> Residual:
        """A window mostly shows that a frame is no copy. Only the whole shows that it is one."""
        encodings = self.encodings[1 - at], self.encodings[at]
        if not colours.is_worth_a_closer_look(found := colours.sample):
            return found
        is_source = self.misfit(1 - at) < POSSIBLE < misfit(encodings[1], found) - 0.3
        if is_source and self.explained[1 - at] and not self.same_size:
            return _as_source(found)  # It is no enlargement, however soft.
        found = max(
            (each.of_the_whole() for each in (colours, *opacity)), key=lambda r: r.badness > 1
        )
        if self.same_size and all(each.lossless for each in encodings) and not self._are_equal():
            return found._replace(worst=max(found.worst, 2.5))
        return found

    def _is_proven(self, at: int) -> bool:
        """Whether it has been made again from the other, which cannot then be made from it."""
        found, own, other = self.residuals[at], self.encodings[at], self.encodings[1 - at]
        is_reversible = own.lossless and not (self.same_size and other.steps is not None)
        is_exact = found is not None and found.is_exact and found.explained
        return is_exact and not is_reversible and self.misfit(at) < TIGHT

    def _are_equal(self) -> bool:
        """Between lossless files no encoder is to blame, even for what transparency hides."""
        first, second = (version.picture for version in self.versions)
        pairs = (first.rgb, second.rgb), (first.alpha, second.alpha)
        return all(a is None or np.array_equal(turned(a, self.turn), b) for a, b in pairs)  # type: ignore[arg-type]


def _as_source(sample: Residual) -> Residual:
    """A window's residual stands for a frame that is not to count as a copy."""
    return sample._replace(worst=max(sample.worst, 1.5))


def misfit(encoding: Encoding, found: Residual) -> float:
    """How unlike a direct copy's the errors are, which fill its steps evenly and never exceed."""
    if encoding.lossless:
        return min(found.error * 2, 1.5)
    if encoding.steps is None:
        return DIRECT + 0.05
    return max(abs(float(np.log(found.fit / 1.05))) - 0.05, 0) + 6 * found.overshoot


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
    one, other = (shrunk(rgb, (side, side)) for rgb in (first, second))
    difference = cv2.absdiff(turned(one, turn), other)
    return bool(difference.mean() < 5 and np.quantile(difference, 0.997) < 40)
