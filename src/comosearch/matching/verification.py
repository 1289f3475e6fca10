"""Matching two pictures' keypoints, and finding the affine map that most matches agree on.

The best of the matches' own proposals is refined by least squares. Nothing is random, so a
result always repeats.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32

from comosearch.common.jit import fast_kernel, fast_step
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
from comosearch.matching.nearest_codes import NUMBER_BITS, two_nearest

_AT_ONCE = 16  # So many candidates' codes stay in the cache.
_NUMBER = (1 << NUMBER_BITS) - 1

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
    fits = np.zeros((len(candidates), _FIT))
    for first in range(0, len(candidates), _AT_ONCE):
        some = candidates[first : first + _AT_ONCE]
        counts = [len(each.frames) for each in some]
        starts = np.cumsum([0, *counts])
        scratch = (
            np.empty((2, max(counts)), np.int32),
            np.empty((ROWS, max(counts)), float32),
            np.zeros(_CELLS, float32),
            np.empty(_FIT),
        )
        _verify(
            two_nearest(query.codes, np.hstack([each.codes for each in some]), starts),
            np.array(query.frames),
            np.concatenate([each.frames for each in some]),
            starts,
            np.array([position_layout(*each.size) for each in (*some, query)]),
            scratch,
            fits[first : first + _AT_ONCE],
        )
    return Fits(fits[:, :6].reshape(-1, 2, 3), *fits[:, 6:].T)


@fast_kernel
def _verify(
    nearest: np.ndarray,
    query_frames: np.ndarray,
    frames: np.ndarray,
    starts: np.ndarray,
    layouts: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    fits: np.ndarray,
) -> None:
    claims, matches, cells, fit = scratch
    for candidate in range(len(fits)):
        first, past = starts[candidate], starts[candidate + 1]
        for mirrored in range(2):
            _claim(nearest[candidate, mirrored], len(query_frames), past - first, claims)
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


@fast_step
def _claim(nearest: np.ndarray, asking: int, keypoints: int, claims: np.ndarray) -> None:
    """Give each of the candidate's keypoints the query's that matches it with the most merit."""
    owner, merits = claims[0], claims[1]
    for other in range(keypoints):
        merits[other] = 0
    for i in range(asking):
        other, best, second = (
            nearest[0, i] & _NUMBER,
            nearest[0, i] >> NUMBER_BITS,
            nearest[1, i] >> NUMBER_BITS,
        )
        merit = _FARTHEST - best + 2 * (min(second, 64) - best)
        if best < 64 and merit > merits[other]:
            owner[other], merits[other] = i, merit


@fast_step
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


@fast_step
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


@fast_step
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
