"""Matching two pictures' keypoints, and finding the affine map that most matches agree on.

Every match proposes a map of its own, from its keypoints' scales and angles, and the best
proposal is refined by least squares. Nothing is random, so a result always repeats.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32, uint16

from comosearch.common.jit import bit_count, fast_kernel
from comosearch.matching.local_features import MOST_KEYPOINTS, LocalFeatures

_ROOM = MOST_KEYPOINTS  # A keypoint's number fits nine bits, beside seven for a distance.

# A match has merit if its distance in bits, less twice its lead over the runner-up, is under this.
_FARTHEST = 32
_FULL_MERIT = 20
_ALIKE = 0.55**2  # How far two matches' turns and zooms may differ, relative to the zoom.
_SLACK = 8.0**2  # Pixels by which a match may miss a proposal,
_SLACK_WITH_DISTANCE = 0.3**2  # and more for each pixel away from the match that made it.
_TOLERANCE = 12.0**2
_EXACT = 1.5**2
_STIFFNESS = 200.0  # Holds a fit to few matches near to a plain turn and zoom.
_MIRROR_HANDICAP = 0.8
_MOST_SUPPORT_A_CELL = 2.0

# Rows of the table of matches: where in each picture, the turn and zoom, two weights, scratch.
_X, _Y, _U, _V, _COS, _SIN, _WEIGHT, _AGREES, _SPARE = range(9)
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
    scratch = (
        np.empty(4 * _ROOM, uint16),
        np.empty((2, _ROOM), np.int32),
        np.empty((9, _ROOM), float32),
    )
    if candidates:
        _verify(
            np.array(query.codes[:, :_ROOM], order="C"),
            np.array(query.frames[:_ROOM]),
            *(np.concatenate([each.codes[half] for each in candidates]) for half in range(2)),
            np.concatenate([each.frames for each in candidates]),
            np.cumsum([0, *(len(each.frames) for each in candidates)]),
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
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    fit: np.ndarray,
    fits: np.ndarray,
) -> None:
    nearest, claims, matches = scratch
    for candidate in range(len(fits)):
        first = starts[candidate]
        past = min(starts[candidate + 1], first + _ROOM)
        _two_nearest(
            query_codes[0], query_codes[1], kept[first:past], inverted[first:past], nearest
        )
        for mirrored in range(2):
            ranks = nearest[2 * mirrored * _ROOM :]
            count = _pair_up(ranks, query_frames, frames[first:past], mirrored, claims, matches)
            if count < 3:
                continue
            _refine(matches, count, _best_proposal(matches, count), fit)
            fit[_SUPPORT] = _support(matches, count)
            if mirrored:
                fit[0], fit[3], fit[_SUPPORT] = -fit[0], -fit[3], fit[_SUPPORT] * _MIRROR_HANDICAP
            if fit[_SUPPORT] > fits[candidate, _SUPPORT]:
                for i in range(_FIT):
                    fits[candidate, i] = fit[i]


@fast_kernel
def _two_nearest(
    kept: np.ndarray,
    inverted: np.ndarray,
    its_kept: np.ndarray,
    its_inverted: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Each query keypoint's best and second-best match, then the same for its mirror image."""
    for i in range(4 * _ROOM):
        nearest[i] = 0xFFFF
    for other in range(len(its_kept)):
        other_kept, other_inverted = its_kept[other], its_inverted[other]
        for i in range(min(len(kept), _ROOM)):
            first_half = uint16(bit_count(kept[i] ^ other_kept) << 9 | other)
            second_half = uint16(min(bit_count(inverted[i] ^ other_inverted), 63) << 9)
            straight = uint16(first_half + second_half)
            mirrored = uint16(first_half + (63 << 9) - second_half)
            nearest[_ROOM + i] = min(nearest[_ROOM + i], max(nearest[i], straight))
            nearest[i] = min(nearest[i], straight)
            nearest[3 * _ROOM + i] = min(
                nearest[3 * _ROOM + i], max(nearest[2 * _ROOM + i], mirrored)
            )
            nearest[2 * _ROOM + i] = min(nearest[2 * _ROOM + i], mirrored)


_COSINES = np.cos(np.arange(128) * np.pi / 64).astype(float32)
_ZOOMS = np.exp2(np.arange(-31, 32) / 4).astype(float32)


@fast_kernel
def _pair_up(
    nearest: np.ndarray,
    query_frames: np.ndarray,
    frames: np.ndarray,
    mirrored: int,
    claims: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Fill in the matches that have merit, with each keypoint used once, and count them."""
    owner, merits = claims[0], claims[1]
    for other in range(len(frames)):
        merits[other] = 0
    for i in range(len(query_frames)):
        other, best, second = nearest[i] & 511, nearest[i] >> 9, nearest[_ROOM + i] >> 9
        merit = _FARTHEST - best + 2 * (min(second, 64) - best)
        if best < 64 and merit > merits[other]:
            owner[other], merits[other] = i, merit
    count = 0
    for other in range(len(frames)):
        if merits[other] > 0:
            a, b = np.int64(query_frames[owner[other]]), np.int64(frames[other])
            turn = (b >> 25) - (64 - (a >> 25) if mirrored else a >> 25)
            zoom = _ZOOMS[31 + (b >> 20 & 31) - (a >> 20 & 31)]
            matches[_X, count] = (a & 1023) * (-0.5 if mirrored else 0.5)
            matches[_Y, count] = (a >> 10 & 1023) / 2
            matches[_U, count], matches[_V, count] = (b & 1023) / 2, (b >> 10 & 1023) / 2
            matches[_COS, count] = zoom * _COSINES[turn & 127]
            matches[_SIN, count] = zoom * _COSINES[turn - 32 & 127]
            matches[_WEIGHT, count] = min(merits[other] / _FULL_MERIT, 1.0)
            count += 1
    return count


@fast_kernel
def _best_proposal(matches: np.ndarray, count: int) -> int:
    x, y, u, v = matches[_X], matches[_Y], matches[_U], matches[_V]
    cos, sin, weight = matches[_COS], matches[_SIN], matches[_WEIGHT]
    best, most = 0, float32(0)
    for seed in range(count):
        c, s, x0, y0, u0, v0 = cos[seed], sin[seed], x[seed], y[seed], u[seed], v[seed]
        area, support = c * c + s * s, float32(0)
        for i in range(count):
            dx, dy, dc, ds = x[i] - x0, y[i] - y0, cos[i] - c, sin[i] - s
            miss_u, miss_v = c * dx - s * dy + u0 - u[i], s * dx + c * dy + v0 - v[i]
            slack = float32(_SLACK) + float32(_SLACK_WITH_DISTANCE) * (dx * dx + dy * dy) * area
            near = miss_u * miss_u + miss_v * miss_v < slack
            alike = dc * dc + ds * ds < float32(_ALIKE) * area
            support += weight[i] if near & alike else float32(0)
        if support > most:
            best, most = seed, support
    return best


@fast_kernel
def _refine(matches: np.ndarray, count: int, seed: int, fit: np.ndarray) -> None:
    """Alternate between choosing inliers and fitting to them, with a narrowing tolerance."""
    x, y, u, v = matches[_X], matches[_Y], matches[_U], matches[_V]
    cos, sin, weight, agrees = matches[_COS], matches[_SIN], matches[_WEIGHT], matches[_AGREES]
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
                dc * dc + ds * ds < _ALIKE * area
            )
            agrees[i] = weight[i] if inlier else float32(0)
            inliers += 1.0 if inlier else 0.0
            exact += 1.0 if inlier & (miss < _EXACT * max(area, 1.0)) else 0.0
            # Later steps trust the closest matches most, which is what makes a copy's fit exact.
            pull = matches[_SPARE, i] = agrees[i] / (1 + miss / 4) if step > 2 else agrees[i]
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
            pull, dx, dy, du, dv = matches[_SPARE, i], x[i] - x0, y[i] - y0, u[i] - u0, v[i] - v0
            xx, xy, yy = xx + pull * dx * dx, xy + pull * dx * dy, yy + pull * dy * dy
            xu, yu = xu + pull * dx * du, yu + pull * dy * du
            xv, yv = xv + pull * dx * dv, yv + pull * dy * dv
        determinant = xx * yy - xy * xy
        a, b = (xu * yy - yu * xy) / determinant, (yu * xx - xu * xy) / determinant
        c, d = (xv * yy - yv * xy) / determinant, (yv * xx - xv * xy) / determinant
    fit[0], fit[1], fit[2] = a, b, u0 - a * x0 - b * y0
    fit[3], fit[4], fit[5] = c, d, v0 - c * x0 - d * y0


@fast_kernel
def _support(matches: np.ndarray, count: int) -> float:
    """The inliers' weight, with a cap on each 32-pixel cell of the picture that they fill more."""
    most, used = 0.0, matches[_SPARE]
    for across in (_X, _U):
        for cell in range(256):
            used[cell] = 0
        total = 0.0
        for i in range(count):
            cell = (int(abs(matches[across, i])) >> 5) + (int(matches[across + 1, i]) >> 5 << 4)
            share = min(matches[_AGREES, i], _MOST_SUPPORT_A_CELL - used[cell])
            used[cell] += share
            total += share
        most = max(most, total)
    return most
