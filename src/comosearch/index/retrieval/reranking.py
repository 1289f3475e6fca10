"""Re-ranking: a closer comparison of a query with its best candidates."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from comosearch.matching.local_features import LocalFeatures
from comosearch.matching.placement import is_placed_as_a_copy, placement_of, share_of_area
from comosearch.matching.thumbnails import THUMBNAIL, overlay, thumbnail_similarity
from comosearch.matching.verification import verify
from comosearch.model import Features, Model

_NEARLY_ONE = 0.999  # Only a picture with the very same features scores more.
_THUMBNAIL_SAY = 0.95
_THUMBNAIL_SAY_IF_PLAIN = 0.75


class Reranked(NamedTuple):
    """What is known of each of n candidates."""

    scores: np.ndarray
    copies: np.ndarray
    """Whether it looks like the same exposure. Only the files can prove that."""
    placements: dict[int, np.ndarray]
    """Where the query lies in each candidate that geometry confirms, by its position."""


def records_for_reranking(model: Model, query: Features) -> list[str]:
    """The names of the candidates' records that can change their scores."""
    if model.verifies:
        return ["thumbnail", "local_features", *["embedding"] * bool(model.embedding)]
    return ["thumbnail"] if _thumbnails([query["thumbnail"]])[0]["plain"] else []


def scores_by_looks(model: Model, query: Features, similarities: np.ndarray) -> np.ndarray:
    """What `rerank` gives the candidates in which it finds nothing."""
    if model.verifies:
        return model.calibration.scores(similarities, 0, False)
    scores = similarities.round(6).clip(0, 1)
    # Flat, colourless and tiny pictures all have much the same words, or none.
    return scores * (1 - _THUMBNAIL_SAY_IF_PLAIN) if records_for_reranking(model, query) else scores


def rerank(
    model: Model, query: Features, records: Mapping[str, Sequence[bytes]], similarities: np.ndarray
) -> Reranked:
    """Judge candidates by their thumbnails and local features as well as their `similarities`."""
    limits = model.calibration
    [thumbnail], thumbnails = _thumbnails([query["thumbnail"]]), _thumbnails(records["thumbnail"])
    alike = thumbnail_similarity(thumbnail, thumbnails)
    alike *= alike >= limits.least_thumbnail
    # Embeddings can differ a little from one processor to another.
    compared = [(name, some) for name, some in records.items() if name != "embedding"]
    is_same = np.all([[r == query[name] for r in some] for name, some in compared], axis=0)
    if not model.verifies:
        scores = scores_by_looks(model, query, similarities)
        if thumbnail["plain"]:
            scores = np.where(
                is_same, 1, (scores + _THUMBNAIL_SAY_IF_PLAIN * alike).clip(0, _NEARLY_ONE)
            )
        return Reranked(scores, alike > limits.same_thumbnail, {})

    own = LocalFeatures.read(query["local_features"])
    others = [LocalFeatures.read(record) for record in records["local_features"]]
    fits = verify(own, others)
    # Two pages of text have one thumbnail. Where there are keypoints, they must agree with it.
    counts = np.array([len(other.frames) for other in others])
    fewer, more = np.minimum(counts, len(own.frames)), np.maximum(counts, len(own.frames))
    alike *= (fewer < limits.few_keypoints) | (fits.exact >= fewer / 4)
    is_same_frame = alike > limits.same_thumbnail
    # An embedding has no say in what is confirmed, since a part need not mean what its whole does.
    meaning = np.zeros(len(others))
    if model.embedding:
        meaning = model.embedding.evidence(query["embedding"], records["embedding"])
    is_supported = limits.is_supported(similarities - meaning, fits.support)
    (copies, hints), placements = np.zeros((2, len(others)), bool), {}
    for at in np.flatnonzero(is_supported | (fits.exact >= limits.hinting_exact_matches)).tolist():
        placement = placement_of(fits.affine[at], own.size, others[at].size)
        area = share_of_area(placement)
        is_exact = fits.exact[at] >= limits.exact_matches_needed(fits.inliers[at], area)
        is_placed = (is_exact or area < limits.small_part) and (
            is_same_frame[at]
            or (
                is_placed_as_a_copy(placement, fits.affine[at], max(fits.exact[at], 1))
                and overlay(thumbnail, thumbnails[at], placement) >= limits.least_overlay
            )
        )
        copies[at], hints[at] = is_placed and is_exact, is_placed and not is_exact
        if copies[at] or is_supported[at]:
            placements[at] = placement

    confirmed = copies | is_supported
    richness = np.where(copies, 1, more / model.local_features.count)
    geometry = limits.geometric_evidence(fits.support, richness)
    # Chance support counts for nothing, so an unrelated pair scores the same verified or not.
    geometry *= confirmed | hints | (similarities >= limits.promising_similarity)
    looks = similarities - meaning.clip(max=0) * (confirmed | hints)
    scores = limits.scores(looks, geometry + limits.copy_evidence * (copies + hints / 2), confirmed)
    scores += (1 - scores) * alike * _THUMBNAIL_SAY
    scores = np.where(is_same, 1, scores.clip(0, _NEARLY_ONE))
    return Reranked(scores, copies | is_same_frame, placements)


def _thumbnails(records: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(records), THUMBNAIL)
