"""Whether one picture is all that another would become if it were encoded.

Quantisation moves each DCT coefficient by at most half a step, so whatever exceeds that was not
its doing. Tolerances are in grey levels, and grow with the contrast around a block.
"""

from typing import NamedTuple

import cv2
import numpy as np

from comosearch.images.encoding import Encoding
from comosearch.matching.blocks import (
    CONTRAST,
    EXCESS,
    MEAN,
    SHIFT,
    Sums,
    compare_planes,
    padded,
    planes_of,
)

_STRIP_PIXELS = 1 << 18
_CONTRASTS = np.array([4, 8, 16, 32, 64, 128])
_LEAST, _FAINTEST = 0.7, 0.25
_FEWEST = 40  # Blocks.
_STANDS_OUT = 1.25
_QUIET = 0.02
_COLOURED = 2


class _Tolerance(NamedTuple):
    """It follows what is usual for the pair at each contrast, between a floor and a ceiling."""

    ceiling: float
    floor: float = _LEAST
    slope: float = 0.006
    least_usual: float = 0.1

    def exceeded(self, excess: np.ndarray, contrast: np.ndarray, own: np.ndarray) -> np.ndarray:
        """By what factor, in each block.

        The ceiling follows the plane's `own` contrast, as that of another says little of it.
        """
        bands = np.searchsorted(_CONTRASTS, contrast, side="right")
        usual, plainer = np.zeros(len(_CONTRASTS) + 1), 0.0
        for band in range(len(usual)):
            values = np.sort(excess[bands == band]).clip(0)
            level = float(values[len(values) * 9 // 10]) if len(values) >= 8 else 0.0
            if level and len(values) < 200:  # A changed word can be much of a sparse page's ink.
                level = min(level, 5 * values[len(values) * 6 // 10])
            if len(values) < 60:  # Too few to go by, so the plainer blocks have a say.
                level = max(level, 1.7 * plainer)
            usual[band], plainer = max(level, self.least_usual * (len(values) < 60)), level
        adapted = self.floor + self.slope * contrast + 3.5 * usual[bands]
        return excess / np.minimum(adapted, self.ceiling + 0.06 * own + 0.01 * contrast)


# For luma, chroma and the drift of the mean, where the encoder's steps are known and where not.
_TOLERANCES = {
    True: (_Tolerance(1.5), _Tolerance(2), _Tolerance(1)),
    False: (
        _Tolerance(4, 0.7, 0.015, 0.8),
        _Tolerance(6, 1.2, 0.015, 0.8),
        _Tolerance(3.6, 0.9, 0.025, 0.3),
    ),
}


class Residual(NamedTuple):
    """What is left of a picture when its supposed source is taken away."""

    worst: float
    """The worst block's unexplained difference, over what is tolerated there."""
    tone: float
    """The shift in brightness, contrast, colour or sharpness, over what is tolerated."""
    noisy: float
    """The share of blocks that differ by more than quantisation explains."""
    fit: float
    """The error in coded coefficients, over what quantisation makes: 1 in a direct copy."""
    overshoot: float
    """The share of those coefficients that are more than half a step out."""
    error: float
    """The root mean square of the fine differences."""
    is_exact: bool = False
    """Whether encoding the source gave every pixel."""
    is_indirect: bool = False
    """Whether it took another JPEG in between to explain it."""
    is_moved: bool = False
    """Whether it took a shift by part of a pixel."""

    @property
    def badness(self) -> float:
        return max(self.worst, self.tone)

    @property
    def explained(self) -> bool:
        return self.badness <= 1

    @property
    def is_noisy(self) -> bool:
        """Another resampler or an earlier encoding leaves traces everywhere. An edit does not."""
        return self.noisy > _QUIET


def residual(
    predicted: np.ndarray,
    target: np.ndarray,
    encoding: Encoding,
    *,
    resampled: bool,
    leeway: np.ndarray | float = 0,
    recoded: bool = True,
) -> Residual:
    """Compare RGB pictures whose blocks start at the top left. `leeway` widens the steps.

    Unless `recoded`, the target may have kept the very coefficients that `predicted` came from.
    """
    known, halves = encoding.is_known, np.zeros((2, 64), np.float32)
    if encoding.steps is not None:
        halves += (encoding.steps + leeway).reshape(2, 64) / 2
    finely = known and not resampled
    spread = recoded and encoding.steps is not None and encoding.subsampling == 2
    (luma, *chroma), sums = _measured(
        predicted, target, encoding, halves, finely=finely, spread=spread
    )

    colour = np.maximum(*chroma)
    contrast = np.maximum(luma[CONTRAST], colour[CONTRAST].repeat(2, axis=0).repeat(2, axis=1))
    around = cv2.dilate(contrast, np.ones((3, 3)))
    in_luma, in_chroma, in_drift = _TOLERANCES[known]
    # A faint mark is lost in one block's error, but moves the means of many the same way.
    drift = np.abs(cv2.blur(luma[SHIFT], (3, 3))) - halves[0, 0] / 8
    drifted = in_drift.exceeded(drift, around / 4, around / 4).max()
    exceeded = (
        luma[EXCESS] / (_LEAST + in_luma.slope * contrast)
        if finely
        else in_luma.exceeded(luma[EXCESS], around, around),
        in_chroma.exceeded(
            colour[EXCESS],
            cv2.dilate(around, np.ones((2, 2)))[1::2, 1::2],
            cv2.dilate(colour[CONTRAST], np.ones((3, 3))),
        ),
    )
    worst = max(
        float(drifted) * (1 if known or resampled else 1.25),
        *(_prominence(each) if known else float(each.max()) for each in exceeded),
    )

    error = float(np.sqrt(sums.fine_error / (64 * luma[0].size)))
    sharpening = sums.strong_change / (sums.strong + 1e5)
    mean_steps = halves[:, 0] / 8 if known else (1.0, 1.5)
    tones = [
        abs(sharpening) / 0.07 if known else max(sharpening / 0.1, -sharpening / 0.25),
        _lopsidedness(luma, around, max(0.5 + mean_steps[0], 0.8) if known else 2.5),
        _shift(luma, mean_steps[0]),
        *(test(plane, mean_steps[1]) for plane in chroma for test in (_shift, _tint)),
    ]
    if not (known or resampled):  # These encoders smooth grain away, and never add any.
        tones.append(min(sums.fine_novelty / max(sums.fine_error, 1) / 0.65, error / 2))
    return Residual(
        worst=worst,
        tone=float(max(tones)),
        noisy=float(np.mean(luma[EXCESS] > 0.15 + 0.004 * luma[CONTRAST])),
        fit=float(np.sqrt((sums.coded_error + 1) / (sums.expected_error + 1))),
        overshoot=sums.overshot / max(sums.coded, 1),
        error=error,
    )


def _measured(
    predicted: np.ndarray,
    target: np.ndarray,
    encoding: Encoding,
    halves: np.ndarray,
    *,
    finely: bool,
    spread: bool,
) -> tuple[list[np.ndarray], Sums]:
    rows = max(1, _STRIP_PIXELS // target.shape[1] // 16) * 16
    strips, total = [], np.zeros(len(Sums._fields))
    for top in range(0, len(target), rows):
        strip = predicted[top : top + rows]
        expected = planes_of(padding := padded(strip))
        found = planes_of(padded(target[top : top + rows], padding), is_spread=spread)
        planes, sums = compare_planes(expected, found, halves, finely=finely)
        if encoding.steps is not None and max(plane[EXCESS].max() for plane in planes) > _FAINTEST:
            # Clipping, padding and subsampling add errors of their own. A trial shows where.
            trial = planes_of(padded(encoding.applied_to(strip), padding), is_spread=spread)
            tried, usual = compare_planes(expected, trial, halves, finely=finely)
            sums = sums._replace(
                expected_error=max(sums.expected_error, usual.coded_error),
                overshot=max(sums.overshot - usual.overshot, 0),
            )
            for plane, own in zip(planes, tried, strict=True):
                plane[EXCESS] -= 1.3 * own[EXCESS]
                plane[SHIFT] -= plane[SHIFT].clip(own[SHIFT].clip(max=0), own[SHIFT].clip(0))
        strips.append(planes)
        total += sums
    whole = [np.concatenate(parts, axis=1) for parts in zip(*strips, strict=True)]
    return whole, Sums(*total.tolist())


def _prominence(exceeded: np.ndarray) -> float:
    """The worst block's factor, or more if the rest of the picture fits far better than it must."""
    row, column = np.unravel_index(exceeded.argmax(), exceeded.shape)
    worst, rest = float(exceeded[row, column]), exceeded.clip(0)
    rest[max(row - 3, 0) : row + 4, max(column - 3, 0) : column + 4] = 0
    if rest.size < _FEWEST:
        return worst
    usual = float(np.partition(rest, -3, axis=None)[-3])
    return max(worst, min(worst / (_FAINTEST + 2.2 * usual), _STANDS_OUT))


def _lopsidedness(blocks: np.ndarray, contrast: np.ndarray, least: float) -> float:
    """An encoder errs both ways, but a watermark all over a picture moves plain blocks one way."""
    shifts = (blocks[SHIFT] / (least + 0.003 * contrast))[contrast < 128]
    up, down = np.count_nonzero(shifts > 1), np.count_nonzero(shifts < -1)
    return abs(up - down) / (8 + 0.6 * (up + down) + 0.001 * len(shifts))


def _tint(blocks: np.ndarray, rounding: float) -> float:
    """How far chroma moved or was scaled, over what is tolerated.

    That is over the whole picture, and over its coloured part, which a plain ground would outweigh.
    """
    shifts = blocks[SHIFT].ravel()
    means = blocks[MEAN].ravel() - 128 + shifts / 2
    is_coloured = np.abs(means) + np.abs(shifts) / 2 > _COLOURED + rounding
    return max(_tint_of(means[some], shifts[some], rounding) for some in (np.s_[:], is_coloured))


def _tint_of(means: np.ndarray, shifts: np.ndarray, rounding: float) -> float:
    if not len(means):
        return 0.0
    alike = np.bincount((means - shifts / 2 + 128).round().astype(np.intp).clip(0)).max() / len(
        means
    )
    tolerated = 0.3 + 1.5 * rounding * alike + (1 + 2 * rounding) / np.sqrt(len(means))
    strength = np.sqrt(np.mean(means**2)) + 1e-3
    scaling = abs(np.mean(means * shifts)) / strength / (tolerated + 0.02 * strength)
    return float(max(abs(shifts.mean()) / (tolerated + 0.4), scaling))


def _shift(blocks: np.ndarray, rounding: float) -> float:
    """How far the mean moved, among the blocks of each brightness, over what is tolerated."""
    bands, contrast = (blocks[MEAN].ravel() / 16).astype(np.intp), blocks[CONTRAST].ravel()
    counts = np.bincount(bands).clip(1)
    moved, flat, edges = (
        np.bincount(bands, values) / counts
        for values in (blocks[SHIFT].ravel(), contrast < 8, contrast)
    )
    # Blocks of one flat colour all round the same way, and others cancel out.
    tolerated = 0.9 + rounding * np.sqrt(flat) + 0.012 * edges + 5 / np.sqrt(counts)
    return float((np.abs(moved) / tolerated).max())
