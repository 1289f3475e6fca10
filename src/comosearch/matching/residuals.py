"""Whether one picture is all that another would become if it were resized and encoded.

The two are compared in the 8 × 8 blocks of the supposed copy. Quantisation moves each of a
block's DCT coefficients by at most half a step, so whatever exceeds that was not its doing.
"""

from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from scipy.fft import dct

from comosearch.common.jit import fast_kernel
from comosearch.images.encoding import Encoding
from comosearch.matching.reproduction import (
    encoded_like,
    lanczos,
    resized_like,
    with_earlier_generation,
)

_BASIS = dct(np.eye(8), axis=0, norm="ortho").astype(np.float32)
_FREQUENCY = np.hypot(*np.mgrid[:8, :8]).astype(np.float32).ravel()
_LOW = (_FREQUENCY < 2.5).astype(np.float32)
_MIDDLE = (_FREQUENCY < 4.5) - _LOW
_ALL_PASS = np.ones(64, np.float32)
_LOW_PASS = np.exp(-(_FREQUENCY**2) / 16)  # What every way of resampling agrees on.
_ROUNDING = np.float32(0.8)
_STRIP_PIXELS = 1 << 19
_CONTRASTS = np.array([4, 8, 16, 32, 64, 128])
_LEAST = 0.7  # Grey levels that a block may always be out by.
_BAND = 48
QUIET = 0.02
"""The share of blocks that may be noisy where nothing is amiss."""

# What is measured of each block, in grey levels.
_EXCESS, _CONTRAST, _MEAN, _SHIFT = range(4)


class Effort(Enum):
    """How far to search for the way that a copy was made."""

    LEAST = auto()
    USUAL = auto()
    """Until one explains it."""
    MOST = auto()
    """For the best, though another will do."""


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
    novelty: float
    """Of the fine differences, the share that is the picture's own: 0 if it only lost detail."""
    error: float
    """The root mean square of the fine differences."""

    @property
    def explained(self) -> bool:
        return max(self.worst, self.tone) <= 1

    @property
    def nearly_explained(self) -> bool:
        return max(self.worst, self.tone) <= 2


def residual(
    source: np.ndarray,
    target: np.ndarray,
    encoding: Encoding,
    effort: Effort = Effort.USUAL,
    leeway: np.ndarray | float = 0,
) -> Residual:
    """Explain the RGB `target`, whose blocks start at its top left, as a copy of `source`.

    `leeway` widens the quantisation steps.
    """
    resampled = source.shape != target.shape
    predicted = lanczos(source, target.shape[1::-1]) if resampled else source
    found = _measured(predicted, target, encoding, resampled=resampled, leeway=leeway)
    if effort is Effort.LEAST:
        return found
    # Another resampler, or an earlier encoding, leaves its traces everywhere. An edit does not.
    is_in_doubt = found.noisy > QUIET or (found.worst < 3 and not found.explained)
    if resampled and is_in_doubt and (effort is Effort.MOST or not found.explained):
        predicted = resized_like(source, target)
        found = _measured(predicted, target, encoding, resampled=True)
    if encoding.is_known and found.noisy > QUIET and not found.explained and found.tone < 1.5:
        earlier = with_earlier_generation(predicted, target, encoding)
        if earlier is not predicted:
            again = _measured(earlier, target, encoding, resampled=resampled)
            found = again._replace(fit=found.fit, overshoot=found.overshoot)
    return found


def has_finer_detail(small: np.ndarray, large: np.ndarray, encoding: Encoding) -> bool:
    """Whether a band of `large` shows at once that it is no enlargement of `small`."""
    if len(large) < 4 * _BAND:
        return False
    scale = len(small) / len(large)
    busy = np.abs(np.diff(small[:, ::4, 1].astype(np.float32), axis=0)).mean(axis=1, keepdims=True)
    middle = cv2.blur(busy, (1, max(1, round(_BAND * scale)))).argmax() / scale
    top = int(np.clip(middle - _BAND / 2, 0, len(large) - _BAND)) // 16 * 16
    box = 0, top * scale, small.shape[1], min((top + _BAND) * scale, len(small))
    for method in (Image.Resampling.LANCZOS, Image.Resampling.NEAREST):
        band = np.asarray(Image.fromarray(small).resize((large.shape[1], _BAND), method, box))
        found = _measured(band, large[top : top + _BAND], encoding, resampled=True)
        if found.noisy < 0.3 or found.novelty < 0.75:
            return False
    return True


def _measured(
    predicted: np.ndarray,
    target: np.ndarray,
    encoding: Encoding,
    *,
    resampled: bool,
    leeway: np.ndarray | float = 0,
) -> Residual:
    known = encoding.is_known
    halves = np.zeros((2, 64), np.float32)
    if encoding.steps is not None:
        halves += (encoding.steps + leeway).reshape(2, 64) / 2
    weights = _ALL_PASS if known and not resampled else _LOW_PASS
    sums, strips = np.zeros((3, 8)), []
    rows = max(1, _STRIP_PIXELS // target.shape[1] // 16) * 16
    for top in range(0, len(target), rows):
        expected = _planes(strip := predicted[top : top + rows])
        planes = _blocks(expected, _planes(target[top : top + rows]), halves, weights, sums)
        if encoding.steps is not None and max(plane[_EXCESS].max() for plane in planes) > _LEAST:
            # Clipping, padding and subsampling add errors of their own. A trial shows where.
            trial = _planes(encoded_like(strip, encoding))
            tried = _blocks(expected, trial, halves, weights, np.zeros_like(sums))
            for plane, own in zip(planes, tried, strict=True):
                plane[_EXCESS] -= 1.3 * own[_EXCESS]
                plane[_SHIFT] -= np.clip(
                    plane[_SHIFT], own[_SHIFT].clip(max=0), own[_SHIFT].clip(0)
                )
        strips.append(planes)
    luma, *chroma = (np.concatenate(parts, axis=1) for parts in zip(*strips, strict=True))

    colour = np.maximum(*chroma)
    contrast = np.maximum(luma[_CONTRAST], colour[_CONTRAST].repeat(2, axis=0).repeat(2, axis=1))
    around = cv2.dilate(contrast, np.ones((3, 3)))
    if known and not resampled:
        worst = (luma[_EXCESS] / (_LEAST + 0.006 * contrast)).max()
    else:
        worst = _outlier(luma[_EXCESS], around, 1.5 if known else 4, 0.006 if known else 0.015)
    colour_worst = _outlier(colour[_EXCESS], _halved(around), 2 if known else 6)
    # A faint mark is lost in one block's error, but moves the means of many the same way.
    drift = np.abs(cv2.blur(luma[_SHIFT], (3, 3))) - halves[0, 0] / 8
    drift_worst = _outlier(drift, around / 4, 1 if known else 3, 0.006 if known else 0.02) / (
        1 if known else 1.2
    )

    error, expected_error, over, coded, strong, strong_error, fine_error, fine_novel = sums[0]
    sharpness = abs(strong_error) / (strong + 1e4) / (0.3 if resampled else 0.07 if known else 0.25)
    steps = halves[:, 0] if known else (8.0, 12.0)
    shifts = [_shift(luma, steps[0]), *(_shift(plane, steps[1]) for plane in chroma)]
    shifts.append(_lopsidedness(luma, around, 0.5 + halves[0, 0] / 8 if known else 2.5))
    novelty, fine = fine_novel / max(fine_error, 1), np.sqrt(fine_error / (64 * luma[0].size))
    if not (known or resampled):  # These encoders smooth grain away, and never add any.
        shifts.append(min(novelty / 0.65, fine / 2))
    return Residual(
        worst=float(max(worst, colour_worst, drift_worst)),
        tone=max(sharpness, *shifts),
        noisy=float(np.mean(luma[_EXCESS] > 0.15 + 0.004 * luma[_CONTRAST])),
        fit=float(np.sqrt((error + 1) / (expected_error + 1))),
        overshoot=float(over / max(coded, 1)),
        novelty=float(novelty),
        error=float(fine),
    )


def _blocks(
    expected: list[np.ndarray],
    found: list[np.ndarray],
    halves: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> list[np.ndarray]:
    """What is measured of each plane's blocks."""
    planes = [np.empty((4, len(plane) // 8, plane.shape[1] // 8), np.float32) for plane in found]
    for at, blocks in enumerate(planes):
        passed = _LOW_PASS if at else weights
        _compare_blocks(expected[at], found[at], halves[min(at, 1)], passed, blocks, sums[at])
    return planes


def _planes(rgb: np.ndarray) -> list[np.ndarray]:
    """Luma, then chroma at half the size, in whole blocks as JPEG pads them."""
    below, right = -len(rgb) % 16, -rgb.shape[1] % 16
    padded = cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_REPLICATE)
    half = cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    _, red, blue = cv2.split(cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb))
    return [cv2.cvtColor(padded, cv2.COLOR_RGB2GRAY), red, blue]


def _halved(blocks: np.ndarray) -> np.ndarray:
    return blocks.reshape(len(blocks) // 2, 2, -1, 2).max(axis=(1, 3))


def _outlier(
    excess: np.ndarray, contrast: np.ndarray, ceiling: float, slope: float = 0.006
) -> float:
    """The tolerance follows what is usual for this pair at each contrast, up to a ceiling."""
    bands = np.searchsorted(_CONTRASTS, contrast, side="right")
    usual = np.full(len(_CONTRASTS) + 1, np.inf)
    for band in np.flatnonzero(np.bincount(bands.ravel()) >= 60):
        usual[band] = max(np.quantile(excess[bands == band], 0.9), 0)
    usual = np.minimum.accumulate(usual[::-1])[::-1]  # A plainer block is no worse off.
    tolerated = np.minimum(
        _LEAST + slope * contrast + 3.5 * usual[bands], ceiling + 0.07 * contrast
    )
    return float((excess / tolerated).max())


def _lopsidedness(blocks: np.ndarray, contrast: np.ndarray, least: float) -> float:
    """An encoder errs both ways, but a watermark all over a picture moves plain blocks one way."""
    shifts = (blocks[_SHIFT] / (least + 0.003 * contrast))[contrast < 128]
    up, down = np.count_nonzero(shifts > 1), np.count_nonzero(shifts < -1)
    return abs(up - down) / (8 + 0.6 * (up + down) + 0.001 * len(shifts))


def _shift(blocks: np.ndarray, half_step: float) -> float:
    """How far the mean moved, among the blocks of each brightness, over what is tolerated."""
    means, shifts = blocks[_MEAN].ravel(), blocks[_SHIFT].ravel()
    bands = (means // 16).astype(np.intp)
    counts = np.bincount(bands)
    moved = np.abs(np.bincount(bands, shifts)) / counts.clip(1)
    # Blocks of one flat colour all round the same way, and others cancel out.
    flat = np.bincount(bands, blocks[_CONTRAST].ravel() < 8) / counts.clip(1)
    edges = np.bincount(bands, blocks[_CONTRAST].ravel()) / counts.clip(1)
    tolerated = 0.9 + half_step / 8 * np.sqrt(flat) + 0.012 * edges + 5 / np.sqrt(counts.clip(1))
    return float((moved / tolerated).max())


@fast_kernel
def _compare_blocks(
    expected: np.ndarray,
    found: np.ndarray,
    halves: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill in `blocks`, and add to `sums`, for one plane of each picture.

    A row of blocks is held with the block as its last axis, so that every loop is a vector's.
    """
    count = found.shape[1] // 8
    values = np.empty((2, 64, count), np.float32)
    scratch = np.empty((64, count), np.float32)
    for row in range(found.shape[0] // 8):
        for at in range(64):
            y = 8 * row + at // 8
            for block in range(count):
                source = values[0, at, block] = np.float32(expected[y, 8 * block + at % 8])
                values[1, at, block] = np.float32(found[y, 8 * block + at % 8]) - source
        low, high = scratch[0], scratch[1]
        for at in range(64):
            for block in range(count):
                source = values[0, at, block]
                low[block] = min(low[block], source) if at else source
                high[block] = max(high[block], source) if at else source
        for block in range(count):
            blocks[_CONTRAST, row, block] = high[block] - low[block]
        for side in range(2):
            _transform(values[side], scratch)
            _transform(scratch, values[side])
        _measure(values[0], values[1], halves, weights, scratch[0], sums)
        for block in range(count):
            blocks[_EXCESS, row, block] = np.sqrt(scratch[0, block]) / 8
            blocks[_MEAN, row, block] = values[0, 0, block] / 8
            blocks[_SHIFT, row, block] = values[1, 0, block] / 8


@fast_kernel
def _transform(values: np.ndarray, result: np.ndarray) -> None:
    """The DCT of each block's columns, transposed."""
    for frequency in range(8):
        for x in range(8):
            for block in range(values.shape[1]):
                total = np.float32(0)
                for y in range(8):
                    total += _BASIS[frequency, y] * values[8 * y + x, block]
                result[8 * x + frequency, block] = total


@fast_kernel
def _measure(
    sources: np.ndarray,
    changes: np.ndarray,
    halves: np.ndarray,
    weights: np.ndarray,
    excess: np.ndarray,
    sums: np.ndarray,
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for block in range(len(excess)):
        excess[block] = 0
    for at in range(64):
        half, weight, strong_from = halves[at], weights[at], np.float32(12 + 3 * halves[at])
        most = np.float32(
            (2 * half + 2) ** 2
        )  # So that one changed spot does not outweigh the rest.
        coded = coded_error = over = strong = strong_error = error = novel = zero
        for block in range(len(excess)):
            source, change = sources[at, block], changes[at, block]
            beyond = max(abs(change) - half - _ROUNDING, zero)
            excess[block] += weight * beyond * beyond
            is_coded = one if abs(source + change) > half else zero
            is_strong = one if abs(source) > strong_from else zero
            coded += is_coded
            coded_error += is_coded * min(change * change, most)
            over += is_coded if beyond > zero else zero
            strong += is_strong * source * source
            strong_error += is_strong * source * change
            error += change * change
            novel += change * (source + change)
        share = _LOW[at] / (half * half + 1)
        sums[0] += share * coded_error
        sums[1] += share * coded * (half * half / 3 + 0.1)
        sums[2] += _LOW[at] * over
        sums[3] += _LOW[at] * coded
        sums[4] += _MIDDLE[at] * strong
        sums[5] += _MIDDLE[at] * strong_error
        sums[6] += (1 - _LOW[at]) * error
        sums[7] += (1 - _LOW[at]) * novel
