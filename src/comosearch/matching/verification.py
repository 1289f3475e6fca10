"""Matching two pictures' keypoints, and finding the affine map that most matches agree on.

The best of the matches' own proposals is refined by least squares. Nothing is random, so a
result always repeats.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32

from comosearch.common.jit import fast_kernel, fast_step
from comosearch.common.lanes import cast, greater, lesser, repeat, store, total, where
from comosearch.matching.codes import position_layout
from comosearch.matching.correspondences import (
    AGREES,
    ALIKE_TURNS,
    AT_ONCE,
    COS,
    ROWS,
    SIN,
    SPARE,
    TURNS,
    WEIGHT,
    U,
    V,
    X,
    Y,
    agreement,
    are_alike,
    put_match,
    some,
    turn_between,
)
from comosearch.matching.local_features import LocalFeatures
from comosearch.matching.nearest_codes import NUMBER_BITS, two_nearest

_CANDIDATES = 16  # So many candidates' codes stay in the cache.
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

_OWN, _ITS, _MERIT, _PLACE = range(4)  # Rows of claims.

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
    for first in range(0, len(candidates), _CANDIDATES):
        batch = candidates[first : first + _CANDIDATES]
        counts = [len(each.frames) for each in batch]
        starts = np.cumsum([0, *counts])
        scratch = (
            np.empty((4, max(counts) + 1), np.int32),
            np.empty(TURNS + 2 * ALIKE_TURNS + 1, np.int64),
            np.zeros((ROWS, 2 * max(counts) + AT_ONCE), float32),
            np.zeros(_CELLS, float32),
            np.empty(_FIT),
        )
        _verify(
            two_nearest(query.codes, np.hstack([each.codes for each in batch]), starts),
            query.frames.astype(np.int64),
            np.concatenate([each.frames for each in batch], dtype=np.int64),
            starts,
            np.array([position_layout(*each.size) for each in (*batch, query)]),
            scratch,
            fits[first : first + _CANDIDATES],
        )
    return Fits(fits[:, :6].reshape(-1, 2, 3), *fits[:, 6:].T)


@fast_kernel
def _verify(
    nearest: np.ndarray,
    query_frames: np.ndarray,
    frames: np.ndarray,
    starts: np.ndarray,
    layouts: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    fits: np.ndarray,
) -> None:
    claims, ends, matches, cells, fit = scratch
    for candidate in range(len(fits)):
        first, past = starts[candidate], starts[candidate + 1]
        for mirrored in range(2):
            count = _claim(nearest[candidate, mirrored], len(query_frames), past - first, claims)
            if count < 3:
                continue
            for at in range(count):
                own, its = query_frames[claims[_OWN, at]], frames[first + claims[_ITS, at]]
                claims[_PLACE, at] = turn_between(own, its, mirrored)
            _sort_by_turn(claims[_PLACE], count, ends)
            for at in range(count):
                own, its = query_frames[claims[_OWN, at]], frames[first + claims[_ITS, at]]
                # The first turns come again after the last, so that alike ones always lie together.
                for place in range(claims[_PLACE, at], ends[-1], count):
                    put_match(matches, place, own, layouts[-1], its, layouts[candidate], mirrored)
                    matches[WEIGHT, place] = lesser(claims[_MERIT, at] / _FULL_MERIT, 1.0)
            seed, most = 0, float32(0)
            for turn in range(ALIKE_TURNS, ALIKE_TURNS + TURNS):
                alike = ends[turn - ALIKE_TURNS], ends[turn + ALIKE_TURNS + 1]
                for at in range(ends[turn], ends[turn + 1]):
                    support = agreement(
                        matches, at, alike[0], alike[1], _SLACK, _SLACK_WITH_DISTANCE
                    )
                    seed, most = (at, support) if support > most else (seed, most)
            _refine(matches, count, seed, fit)
            chance = _CHANCE_INLIERS * greater(_rivals(matches, count, fit) - _USUAL_RIVALS, 0.0)
            fit[_SUPPORT] = greater(_support(matches, count, cells) - chance, _LEAST_SUPPORT)
            if mirrored:
                fit[0], fit[3], fit[_SUPPORT] = -fit[0], -fit[3], fit[_SUPPORT] * _MIRROR_HANDICAP
            if fit[_SUPPORT] > fits[candidate, _SUPPORT]:
                for i in range(_FIT):
                    fits[candidate, i] = fit[i]


@fast_step
def _claim(nearest: np.ndarray, asking: int, keypoints: int, claims: np.ndarray) -> int:
    """Give each of the candidate's keypoints the query's that matches it with the most merit.

    Returns how many have one. Nothing branches, since chance decides which.
    """
    bids, count = claims[_PLACE], 0
    for other in range(keypoints):
        bids[other] = 0
    for i in range(asking):
        best, second = nearest[0, i] >> NUMBER_BITS, nearest[1, i] >> NUMBER_BITS
        merit = (_FARTHEST - best + 2 * (lesser(second, 64) - best)) * (best < 64)
        other = nearest[0, i] & _NUMBER
        bids[other] = greater(bids[other], merit << NUMBER_BITS | _NUMBER - i)
    for other in range(keypoints):
        claims[_OWN, count], claims[_ITS, count] = _NUMBER - (bids[other] & _NUMBER), other
        claims[_MERIT, count] = merit = bids[other] >> NUMBER_BITS
        count += merit > 0
    return count


@fast_step
def _sort_by_turn(turns: np.ndarray, count: int, ends: np.ndarray) -> None:
    """Replace each turn by its place in their order, and note where each turn's places begin."""
    for turn in range(TURNS + 2):
        ends[turn] = 0
    for at in range(count):
        ends[turns[at] + 2] += 1
    for turn in range(TURNS):
        ends[turn + 1] += ends[turn]
    for at in range(count):
        turn = turns[at] + 1
        turns[at], ends[turn] = ends[turn], ends[turn] + 1
    for turn in range(TURNS, len(ends)):
        ends[turn] = count + ends[turn - TURNS]


@fast_step
def _refine(matches: np.ndarray, count: int, seed: int, fit: np.ndarray) -> None:
    """Alternate between choosing inliers and fitting to them, with a narrowing tolerance."""
    a, c = np.float64(matches[COS, seed]), np.float64(matches[SIN, seed])
    x0, y0 = np.float64(matches[X, seed]), np.float64(matches[Y, seed])
    u0, v0 = np.float64(matches[U, seed]), np.float64(matches[V, seed])
    b, d, zero = -c, a, repeat(0, float32, AT_ONCE)
    for step in range(6):
        area, turn_cos, turn_sin = abs(a * d - b * c), (a + d) / 2, (c - b) / 2
        widening = _SLACK_WITH_DISTANCE * area if step == 0 else 0.0
        tolerance = (
            _SLACK if step == 0 else _TOLERANCE * lesser(area, 1.0) * (4 if step == 1 else 1)
        )
        agreeing = close = pulls = sum_x = sum_y = sum_u = sum_v = zero
        for i in range(0, count, AT_ONCE):
            dx, dy = some(matches, X, i) - x0, some(matches, Y, i) - y0
            du, dv = some(matches, U, i) - u0, some(matches, V, i) - v0
            miss_u, miss_v = a * dx + b * dy - du, c * dx + d * dy - dv
            miss = miss_u * miss_u + miss_v * miss_v
            inlier = miss < tolerance + widening * (dx * dx + dy * dy)
            inlier &= are_alike(matches, i, count, turn_cos, turn_sin, area)
            pull = where(inlier, some(matches, WEIGHT, i), 0)
            store(matches, AGREES * matches.shape[1] + i, pull)
            agreeing += where(inlier, zero + 1, 0)
            close += where(inlier & (miss < _EXACT * greater(area, 1.0)), zero + 1, 0)
            # Later steps trust the closest matches most, which is what makes a copy's fit exact.
            pull /= 1 + miss * (0.25 * (step > 2))
            store(matches, SPARE * matches.shape[1] + i, pull)
            pulls, sum_x, sum_y = pulls + pull, sum_x + pull * dx, sum_y + pull * dy
            sum_u, sum_v = sum_u + pull * du, sum_v + pull * dv
        inliers = fit[_INLIERS] = total(agreeing)
        fit[_EXACT_INLIERS] = total(close)
        if inliers < 3:
            break
        whole = total(pulls)
        x0, y0 = x0 + total(sum_x) / whole, y0 + total(sum_y) / whole
        u0, v0 = u0 + total(sum_u) / whole, v0 + total(sum_v) / whole
        xx, xy, yy, xu, yu, xv, yv = _second_moments(matches, count, x0, y0, u0, v0)
        xx, yy = xx + _STIFFNESS, yy + _STIFFNESS
        xu, yv = xu + _STIFFNESS * turn_cos, yv + _STIFFNESS * turn_cos
        xv, yu = xv + _STIFFNESS * turn_sin, yu - _STIFFNESS * turn_sin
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
def _second_moments(
    matches: np.ndarray, count: int, x0: float, y0: float, u0: float, v0: float
) -> tuple[float, ...]:
    """Weighted by the row `SPARE`. In doubles, for matches that lie nearly in a line."""
    xx = xy = yy = xu = yu = xv = yv = repeat(0, np.float64, AT_ONCE)
    for i in range(0, count, AT_ONCE):
        pull = cast(some(matches, SPARE, i), np.float64)
        dx, dy = (
            cast(some(matches, X, i) - x0, np.float64),
            cast(some(matches, Y, i) - y0, np.float64),
        )
        du, dv = (
            cast(some(matches, U, i) - u0, np.float64),
            cast(some(matches, V, i) - v0, np.float64),
        )
        xx, xy, yy = xx + pull * dx * dx, xy + pull * dx * dy, yy + pull * dy * dy
        xu, yu = xu + pull * dx * du, yu + pull * dy * du
        xv, yv = xv + pull * dx * dv, yv + pull * dy * dv
    return total(xx), total(xy), total(yy), total(xu), total(yu), total(xv), total(yv)


@fast_step
def _support(matches: np.ndarray, count: int, used: np.ndarray) -> float:
    """The inliers' weight, with a cap on each 32-pixel cell of the picture that they fill more."""
    most, cells = 0.0, matches[SPARE]
    for across in (X, U):
        weight = 0.0
        for i in range(count):
            cell = (np.int64(abs(matches[across, i])) >> 5) + (
                np.int64(matches[across + 1, i]) >> 5
            ) * 131
            cells[i] = cell = cell % _CELLS
            share = lesser(matches[AGREES, i], _MOST_SUPPORT_A_CELL - used[cell])
            used[cell] += share
            weight += share
        for i in range(count):
            used[np.int64(cells[i])] = 0
        most = greater(most, weight)
    return most


@fast_step
def _rivals(matches: np.ndarray, count: int, fit: np.ndarray) -> float:
    """The weight of the matches that have the fit's turn and zoom, but lie elsewhere.

    Lettering and repeated texture give a burst of those, of which some are inliers by chance.
    """
    cos, sin = (fit[0] + fit[4]) / 2, (fit[3] - fit[1]) / 2
    rivals = repeat(0, float32, AT_ONCE)
    for i in range(0, count, AT_ONCE):
        alike = are_alike(matches, i, count, cos, sin, cos * cos + sin * sin)
        rivals += where(alike, some(matches, WEIGHT, i) - some(matches, AGREES, i), 0)
    return total(rivals)
