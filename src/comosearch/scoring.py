"""From the evidence about two pictures to a score, and to the verdict that one is a copy.

Nothing here looks at the rest of a collection, so a score means the same in every index.
"""

from typing import NamedTuple

import numpy as np

from comosearch.matching.layout import likeness, overlay
from comosearch.matching.verification import Fits, verify
from comosearch.model import Model

CONVINCING = 0.5

_CONVINCING_EVIDENCE = 9.0
_MOST_RESEMBLANCE = 14.0
_CHANCE_SUPPORT = 2.0
_CONFIRMING_SUPPORT = 8.0
_GEOMETRY_WEIGHT = 1.3
_FEW_KEYPOINTS = 24
_MARGIN = 0.01
_CORNERS = np.array([(-0.5, -0.5, 1), (0.5, -0.5, 1), (0.5, 0.5, 1), (-0.5, 0.5, 1)]).T


class Verdicts(NamedTuple):
    """What a close look says of each of n candidates."""

    scores: np.ndarray
    confirmed: np.ndarray
    whole_likeness: np.ndarray
    """From 0 to 1: how surely the candidate is the query, frame for frame."""
    fits: Fits | None


def first_scores(model: Model, resemblances: np.ndarray) -> np.ndarray:
    """Scores from appearance alone."""
    return _score(resemblances, 0) if model.verifies else resemblances.round(6).clip(0, 1)


def look_closely(
    model: Model, query: np.ndarray, candidates: np.ndarray, resemblances: np.ndarray
) -> Verdicts:
    """Judge candidates by their details as well as their `resemblances`."""
    whole = likeness(query, candidates)
    if not model.verifies:
        scores = first_scores(model, resemblances)
        if query["plain"]:  # Such pictures all have much the same words, or none.
            scores = scores * (1 - whole) / 4 + whole * (3 + scores) / 4
        return Verdicts(scores, np.zeros(len(candidates), bool), whole, None)

    fits = verify(query, candidates)
    # Two pages of text have one thumbnail. Where there are keypoints, they must agree with it.
    keypoints = np.minimum(query["count"], candidates["count"])
    whole = whole * ((keypoints < _FEW_KEYPOINTS) | (fits.exact >= keypoints / 4))
    scores = _score(resemblances, fits.support)
    scores += (1 - scores) * whole * 0.95
    return Verdicts(scores, fits.support >= _CONFIRMING_SUPPORT, whole, fits)


def _score(resemblances: np.ndarray, support: np.ndarray | float) -> np.ndarray:
    evidence = _MOST_RESEMBLANCE * np.tanh(resemblances / _MOST_RESEMBLANCE)
    evidence += _GEOMETRY_WEIGHT * np.maximum(np.sqrt(support) - np.sqrt(_CHANCE_SUPPORT), 0)
    odds = (np.logaddexp(0, evidence) / _CONVINCING_EVIDENCE) ** 2.5
    scores = odds / (1 + odds)
    # Any two drawings or pages of text resemble each other, so looks alone never convince.
    held_back = np.minimum(scores, 0.4 + (scores - 0.4) / 4)
    return np.where(support >= _CONFIRMING_SUPPORT, scores, held_back)


def is_copy(query: np.ndarray, candidates: np.ndarray, verdicts: Verdicts, which: int) -> bool:
    """Whether one picture was made from the other, rather than taken separately.

    A second shot has perspective, parallax, and a background that does not line up.
    """
    if verdicts.whole_likeness[which] > 0.75:
        return True
    if (fits := verdicts.fits) is None or fits.exact[which] < max(10, 0.76 * fits.inliers[which]):
        return False
    affine, candidate = fits.affine[which], candidates[which]
    mapping = _between_frames(query, candidate, affine)
    # A copy is turned and zoomed, or stretched along its sides to fill another frame.
    longer, shorter = np.linalg.svd(affine[:, :2], compute_uv=False)
    undistorted = longer <= shorter * (1.002 + 0.04 / np.sqrt(fits.exact[which]))
    fills = np.abs(np.abs(mapping @ _CORNERS)[:2] - 0.5).max() < _MARGIN
    if not (undistorted or fills):
        return False
    # It is cut from its source, framed, or turned about its centre. Two frames that merely
    # overlap come from a camera that moved.
    reaches = (np.abs(way @ _CORNERS)[:2].max() for way in (mapping, np.linalg.inv(mapping)))
    related = min(reaches) < 0.5 + _MARGIN or np.abs(mapping[:2, 2]).max() < _MARGIN / 2
    return related and overlay(query, candidate, affine) >= 0.75


def outline(
    query: np.ndarray, candidate: np.ndarray, affine: np.ndarray, size: tuple[int, int]
) -> tuple[tuple[float, float], ...]:
    """The query's corners in the candidate, whose full `size` is given."""
    corners = ((_between_frames(query, candidate, affine) @ _CORNERS)[:2].T + 0.5) * size
    return tuple((x, y) for x, y in corners.round(1).tolist())


def _between_frames(query: np.ndarray, candidate: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """`affine` as a 3 × 3 matrix, for coordinates from -0.5 to 0.5 across each picture."""
    linear = affine[:, :2] * query["size"] / candidate["size"][:, None]
    centre = (affine @ (*(query["size"] - 1) / 2, 1) + 0.5) / candidate["size"] - 0.5
    return np.vstack([np.column_stack([linear, centre]), (0, 0, 1)])
