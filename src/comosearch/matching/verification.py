"""Matching two pictures' keypoints, and finding the affine map that most matches agree on.

The best of the matches' own proposals is refined by least squares. Nothing is random, so a
result always repeats.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32, uint16

from comosearch.common.jit import bit_count, fast_kernel
from comosearch.matching.codes import position_layout
from comosearch.matching.correspondences import (
    AGREES,
    ALIKE,
    COS,
    ROWS,
    SIN,
    SPARE,
    WEIGHT,
    U,
    V,
    X,
    Y,
    best_proposal,
    put_match,
)
from comosearch.matching.local_features import LocalFeatures

_BLOCK = 512  # A keypoint's number fits nine bits, beside seven for a distance.

# A match has merit if its distance in bits, less twice its lead over the runner-up, is under this.
_FARTHEST = 40
_FULL_MERIT = 20
_SLACK = 8.0**2  # Pixels by which a match may miss a proposal,
_SLACK_WITH_DISTANCE = 0.3**2  # and more for each pixel away from the match that made it.
_TOLERANCE = 12.0**2
_EXACT = 1.5**2
_STIFFNESS = 200.0  # Holds a fit to few matches near to a plain turn and zoom.
_SMALL_PART = 0.125
_FEW_INLIERS = 9.0
_MIRROR_HANDICAP = 0.8
_MOST_SUPPORT_A_CELL = 2.0
_CELLS = 4096
_USUAL_RIVALS = 25.0
_CHANCE_INLIERS = 0.06
_LEAST_SUPPORT = 1e-3

# A fit is six numbers of an affine map, then these.
_SUPPORT, _INLIERS, _EXACT_INLIERS = 6, 7, 8
_FIT = 9


class Fits(NamedTuple):
    """How a query maps onto each of n candidates."""

    affine: np.ndarray
    """(n, 2, 3), from the query's keypoints to the candidate's."""
    support: np.ndarray
    """Agreeing matches, weighted by merit. Any one spot, such as a logo, counts only so much."""
    inliers: np.ndarray
    exact: np.ndarray
    """Inliers that fit as closely as a copy's do."""


def verify(query: LocalFeatures, candidates: Sequence[LocalFeatures]) -> Fits:
    """Fit a picture's keypoints to each candidate's, mirrored if that fits better."""
    fits, fit = np.zeros((len(candidates), _FIT)), np.empty(_FIT)
    if candidates:
        counts = [len(each.frames) for each in candidates]
        scratch = (
            np.empty(4 * _BLOCK, uint16),
            np.empty((2, 2, len(query.frames)), np.int32),
            np.empty((2, max(counts)), np.int32),
            np.empty((ROWS, max(counts)), float32),
            np.zeros(_CELLS, float32),
        )
        _verify(
            np.array(query.codes, order="C"),
            np.array(query.frames),
            *(np.concatenate([each.codes[half] for each in candidates]) for half in range(2)),
            np.concatenate([each.frames for each in candidates]),
            np.cumsum([0, *counts]),
            np.array([position_layout(*each.size) for each in (*candidates, query)]),
            scratch,
            fit,
            fits,
        )
    return Fits(fits[:, :6].reshape(-1, 2, 3), *fits[:, 6:].T)


@fast_kernel
def _verify(
    query_codes: np.ndarray,
    query_frames: np.ndarray,
    kept: np.ndarray,
    inverted: np.ndarray,
    frames: np.ndarray,
    starts: np.ndarray,
    layouts: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    fit: np.ndarray,
    fits: np.ndarray,
) -> None:
    block, nearest, claims, matches, cells = scratch
    for candidate in range(len(fits)):
        first, past = starts[candidate], starts[candidate + 1]
        _two_nearest(query_codes, kept[first:past], inverted[first:past], block, nearest)
        for mirrored in range(2):
            _claim(nearest[mirrored], past - first, claims)
            count = 0
            for other in range(past - first):
                if claims[1, other] > 0:
                    own, its = query_frames[claims[0, other]], frames[first + other]
                    put_match(matches, count, own, layouts[-1], its, layouts[candidate], mirrored)
                    matches[WEIGHT, count] = min(claims[1, other] / _FULL_MERIT, 1.0)
                    count += 1
            if count < 3:
                continue
            seed, _ = best_proposal(matches, count, _SLACK, _SLACK_WITH_DISTANCE)
            _refine(matches, count, seed, fit)
            chance = _CHANCE_INLIERS * max(_rivals(matches, count, fit) - _USUAL_RIVALS, 0.0)
            fit[_SUPPORT] = max(_support(matches, count, cells) - chance, _LEAST_SUPPORT)
            if mirrored:
                fit[0], fit[3], fit[_SUPPORT] = -fit[0], -fit[3], fit[_SUPPORT] * _MIRROR_HANDICAP
            if fit[_SUPPORT] > fits[candidate, _SUPPORT]:
                for i in range(_FIT):
                    fits[candidate, i] = fit[i]


@fast_kernel
def _two_nearest(
    codes: np.ndarray,
    kept: np.ndarray,
    inverted: np.ndarray,
    block: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Straight and mirrored, each query keypoint's best and second-best match: a distance above
    the number of a keypoint.
    """
    for first in range(0, codes.shape[1], _BLOCK):
        count = min(_BLOCK, codes.shape[1] - first)
        for mirrored in range(2):
            for i in range(first, first + count):
                nearest[mirrored, 0, i] = nearest[mirrored, 1, i] = 127 << 16
        for start in range(0, len(kept), _BLOCK):
            its = slice(start, start + _BLOCK)
            _two_nearest_in_block(
                codes[0][first:], codes[1][first:], kept[its], inverted[its], block
            )
            for row in range(4):
                best, second = nearest[row // 2, 0][first:], nearest[row // 2, 1][first:]
                for i in range(count):
                    packed = np.int32(block[row * _BLOCK + i])
                    found = np.int32(packed >> 9 << 16 | start + (packed & 511))
                    second[i] = min(second[i], max(best[i], found))
                    best[i] = min(best[i], found)


@fast_kernel
def _two_nearest_in_block(
    kept: np.ndarray,
    inverted: np.ndarray,
    its_kept: np.ndarray,
    its_inverted: np.ndarray,
    nearest: np.ndarray,
) -> None:
    for i in range(4 * _BLOCK):
        nearest[i] = 0xFFFF
    for other in range(len(its_kept)):
        other_kept, other_inverted = its_kept[other], its_inverted[other]
        for i in range(min(len(kept), _BLOCK)):
            first_half = uint16(bit_count(kept[i] ^ other_kept) << 9 | other)
            second_half = uint16(min(bit_count(inverted[i] ^ other_inverted), 63) << 9)
            straight = uint16(first_half + second_half)
            mirrored = uint16(first_half + (63 << 9) - second_half)
            nearest[_BLOCK + i] = min(nearest[_BLOCK + i], max(nearest[i], straight))
            nearest[i] = min(nearest[i], straight)
            nearest[3 * _BLOCK + i] = min(
                nearest[3 * _BLOCK + i], max(nearest[2 * _BLOCK + i], mirrored)
            )
            nearest[2 * _BLOCK + i] = min(nearest[2 * _BLOCK + i], mirrored)


@fast_kernel
def _claim(nearest: np.ndarray, keypoints: int, claims: np.ndarray) -> None:
    """Give each of the candidate's keypoints the query's that matches it with the most merit."""
    owner, merits = claims[0], claims[1]
    for other in range(keypoints):
        merits[other] = 0
    for i in range(nearest.shape[1]):
        other, best, second = nearest[0, i] & 0xFFFF, nearest[0, i] >> 16, nearest[1, i] >> 16
        merit = _FARTHEST - best + 2 * (min(second, 64) - best)
        if best < 64 and merit > merits[other]:
            owner[other], merits[other] = i, merit


@fast_kernel
def _refine(matches: np.ndarray, count: int, seed: int, fit: np.ndarray) -> None:
    """Alternate between choosing inliers and fitting to them, with a narrowing tolerance."""
    x, y, u, v = matches[X], matches[Y], matches[U], matches[V]
    cos, sin, weight, agrees = matches[COS], matches[SIN], matches[WEIGHT], matches[AGREES]
    a, b, c, d = float(cos[seed]), float(-sin[seed]), float(sin[seed]), float(cos[seed])
    x0, y0, u0, v0 = float(x[seed]), float(y[seed]), float(u[seed]), float(v[seed])
    for step in range(6):
        area, turn_cos, turn_sin = abs(a * d - b * c), (a + d) / 2, (c - b) / 2
        widening = _SLACK_WITH_DISTANCE * area if step == 0 else 0.0
        tolerance = _SLACK if step == 0 else _TOLERANCE * min(area, 1.0) * (4 if step == 1 else 1)
        inliers = exact = total = sum_x = sum_y = sum_u = sum_v = 0.0
        for i in range(count):
            dx, dy, dc, ds = x[i] - x0, y[i] - y0, cos[i] - turn_cos, sin[i] - turn_sin
            miss_u, miss_v = a * dx + b * dy + u0 - u[i], c * dx + d * dy + v0 - v[i]
            miss = miss_u * miss_u + miss_v * miss_v
            inlier = (miss < tolerance + widening * (dx * dx + dy * dy)) & (
                dc * dc + ds * ds < ALIKE * area
            )
            agrees[i] = weight[i] if inlier else float32(0)
            inliers += 1.0 if inlier else 0.0
            exact += 1.0 if inlier & (miss < _EXACT * max(area, 1.0)) else 0.0
            # Later steps trust the closest matches most, which is what makes a copy's fit exact.
            pull = matches[SPARE, i] = agrees[i] / (1 + miss / 4) if step > 2 else agrees[i]
            total += pull
            sum_x, sum_y = sum_x + pull * x[i], sum_y + pull * y[i]
            sum_u, sum_v = sum_u + pull * u[i], sum_v + pull * v[i]
        fit[_INLIERS], fit[_EXACT_INLIERS] = inliers, exact
        if inliers < 3:
            break
        x0, y0, u0, v0 = sum_x / total, sum_y / total, sum_u / total, sum_v / total
        xx, xy, yy = _STIFFNESS, 0.0, _STIFFNESS
        xu = yv = _STIFFNESS * turn_cos
        xv, yu = _STIFFNESS * turn_sin, -_STIFFNESS * turn_sin
        for i in range(count):
            pull, dx, dy, du, dv = matches[SPARE, i], x[i] - x0, y[i] - y0, u[i] - u0, v[i] - v0
            xx, xy, yy = xx + pull * dx * dx, xy + pull * dx * dy, yy + pull * dy * dy
            xu, yu = xu + pull * dx * du, yu + pull * dy * du
            xv, yv = xv + pull * dx * dv, yv + pull * dy * dv
        # The few matches of a small part, often in a row, cannot tell a stretch from their noise.
        if step > 1 and not _SMALL_PART < area < 1 / _SMALL_PART:
            extra = (_FEW_INLIERS / inliers) ** 4 / 2
            length, along, across = extra * (xx + yy), extra * (xu + yv), extra * (xv - yu)
            xx, yy, xu, yv = xx + length, yy + length, xu + along, yv + along
            xv, yu = xv + across, yu - across
        determinant = xx * yy - xy * xy
        a, b = (xu * yy - yu * xy) / determinant, (yu * xx - xu * xy) / determinant
        c, d = (xv * yy - yv * xy) / determinant, (yv * xx - xv * xy) / determinant
    fit[0], fit[1], fit[2] = a, b, u0 - a * x0 - b * y0
    fit[3], fit[4], fit[5] = c, d, v0 - c * x0 - d * y0


@fast_kernel
def _support(matches: np.ndarray, count: int, used: np.ndarray) -> float:
    """The inliers' weight, with a cap on each 32-pixel cell of the picture that they fill more."""
    most, cells = 0.0, matches[SPARE]
    for across in (X, U):
        total = 0.0
        for i in range(count):
            cell = (int(abs(matches[across, i])) >> 5) + (int(matches[across + 1, i]) >> 5) * 131
            cells[i] = cell = cell % _CELLS
            share = min(matches[AGREES, i], _MOST_SUPPORT_A_CELL - used[cell])
            used[cell] += share
            total += share
        for i in range(count):
            used[int(cells[i])] = 0
        most = max(most, total)
    return most


@fast_kernel
def _rivals(matches: np.ndarray, count: int, fit: np.ndarray) -> float:
    """The weight of the matches that have the fit's turn and zoom, but lie elsewhere.

    Lettering and repeated texture give a burst of those, of which some are inliers by chance.
    """
    cos, sin = (fit[0] + fit[4]) / 2, (fit[3] - fit[1]) / 2
    total = 0.0
    for i in range(count):
        dc, ds = matches[COS, i] - cos, matches[SIN, i] - sin
        if dc * dc + ds * ds < ALIKE * (cos * cos + sin * sin):
            total += matches[WEIGHT, i] - matches[AGREES, i]
    return total
