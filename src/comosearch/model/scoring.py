"""From the evidence about two pictures to a score, and to the verdict that one is a copy.

Nothing here looks at the rest of a collection, so a score means the same in every index.
"""

from typing import NamedTuple

import numpy as np

from comosearch.matching.layout import likeness
from comosearch.matching.placement import is_copy
from comosearch.matching.verification import verify
from comosearch.model import Model

CONVINCING = 0.5

_CONVINCING_EVIDENCE = 9.0
_MOST_RESEMBLANCE = 14.0
_CHANCE_SUPPORT = 2.0
_CONFIRMING_SUPPORT = 8.0
_GEOMETRY_WEIGHT = 1.3
_FEW_KEYPOINTS = 24
_SAME = 0.75  # The likeness of thumbnails that are one picture, frame for frame.
_LEAST_EXACT = 10
_EXACT_SHARE = 0.76
_COPY_EVIDENCE = 4.0  # Puts the photo that a crop was cut from ahead of other shots like it.


class Verdicts(NamedTuple):
    """What a close look says of each of n candidates."""

    scores: np.ndarray
    confirmed: np.ndarray
    copies: np.ndarray
    affine: np.ndarray
    """(n, 2, 3), from the query's keypoints to those of a confirmed candidate."""


def first_scores(model: Model, resemblances: np.ndarray) -> np.ndarray:
    """Scores from appearance alone."""
    return _score(resemblances, 0, False) if model.verifies else resemblances.round(6).clip(0, 1)


def look_closely(
    model: Model, query: np.ndarray, candidates: np.ndarray, resemblances: np.ndarray
) -> Verdicts:
    """Judge candidates by their details as well as their `resemblances`."""
    alike = likeness(query, candidates)
    if not model.verifies:
        scores, count = first_scores(model, resemblances), len(candidates)
        if query["plain"]:  # Such pictures all have much the same words, or none.
            scores = (scores + 3 * alike) / 4
        return Verdicts(scores, np.zeros(count, bool), alike > _SAME, np.zeros((count, 2, 3)))

    fits = verify(query, candidates)
    # Two pages of text have one thumbnail. Where there are keypoints, they must agree with it.
    keypoints = np.minimum(query["count"], candidates["count"])
    alike *= (keypoints < _FEW_KEYPOINTS) | (fits.exact >= keypoints / 4)
    copies = fits.exact >= np.maximum(_LEAST_EXACT, _EXACT_SHARE * fits.inliers)
    for at in np.flatnonzero(copies & (alike <= _SAME)):
        copies[at] = is_copy(query, candidates[at], fits.affine[at], fits.exact[at])
    confirmed = copies | (fits.support >= _CONFIRMING_SUPPORT)
    geometry = _GEOMETRY_WEIGHT * (np.sqrt(fits.support) - np.sqrt(_CHANCE_SUPPORT)).clip(0)
    scores = _score(resemblances, geometry + _COPY_EVIDENCE * copies, confirmed)
    scores += (1 - scores) * alike * 0.95
    return Verdicts(scores, confirmed, copies | (alike > _SAME), fits.affine)


def _score(
    resemblances: np.ndarray, geometry: np.ndarray | float, confirmed: np.ndarray | bool
) -> np.ndarray:
    evidence = _MOST_RESEMBLANCE * np.tanh(resemblances / _MOST_RESEMBLANCE) + geometry
    odds = (np.logaddexp(0, evidence) / _CONVINCING_EVIDENCE) ** 2.5
    scores = odds / (1 + odds)
    # Any two drawings or pages of text resemble each other, so looks alone never convince.
    return np.where(confirmed, scores, np.minimum(scores, 0.4 + (scores - 0.4) / 4))
