"""From the evidence about two pictures to a score.

Nothing here looks at the rest of a collection, so a score means the same in every index.
"""

import math
from dataclasses import astuple, dataclass

import numpy as np


@dataclass(frozen=True)
class Calibration:
    """A model's thresholds and score curve. The defaults are what training gives a new model."""

    convincing_evidence: float = 9.0
    """The evidence that scores 0.5."""
    steepness: float = 2.5
    most_similarity: float = 14.0
    """The fused similarity counts in full while it is small, and never for more than this."""
    promising_similarity: float = 3.5
    """From this fused similarity on, geometry counts even if it is too little to confirm."""
    trusted_similarity: float = 5.0
    """Below this, confirming takes more support, and a confirmed pair's looks count as this."""
    chance_support: float = 2.0
    confirming_support: float = 9.0
    support_for_looks: float = 2.0
    """How much more support confirming takes for each unit of similarity that a pair lacks."""
    geometry_weight: float = 1.3
    convincing_geometry: float = 3.0
    """The geometric evidence that wholly lifts the ceiling on scores by looks."""
    copy_evidence: float = 4.0
    """Puts the photo that a crop was cut from ahead of other shots like it."""
    least_exact_matches: float = 10
    exact_share: float = 0.76
    """Of a copy's inliers, at least this many fit exactly."""
    small_part: float = 0.1
    """The share of a picture's area that holds few of its keypoints, and is judged by these:"""
    part_exact_matches: float = 5
    part_exact_share: float = 0.6
    hinting_exact_matches: float = 4
    """Too few to confirm a small part, but enough to put it ahead of what has none."""
    least_overlay: float = 0.75
    few_keypoints: float = 24
    """With fewer, a thumbnail needs no keypoints to agree with it."""
    least_thumbnail: float = 0.05
    """A thumbnail similarity below this is no evidence."""
    same_thumbnail: float = 0.75
    """That of thumbnails that are one picture, frame for frame."""
    same_thing: float = 0.6
    """The score from which separate shots are taken to show one thing."""

    def __post_init__(self) -> None:
        if not all(isinstance(v, int | float) and 0 < v < math.inf for v in astuple(self)):
            raise ValueError("every threshold is a number above 0")

    def is_supported(self, similarities: np.ndarray, support: np.ndarray) -> np.ndarray:
        """Among many pictures that look nothing like a query, some fit it well by chance."""
        lacking = (self.trusted_similarity - similarities).clip(0, self.trusted_similarity)
        return support >= self.confirming_support + self.support_for_looks * lacking

    def exact_matches_needed(self, inliers: float, area: float) -> float:
        """For one picture to be a copy of so much of another's `area`."""
        if area < self.small_part:
            return max(self.part_exact_matches, self.part_exact_share * inliers)
        return max(self.least_exact_matches, self.exact_share * inliers)

    def geometric_evidence(self, support: np.ndarray, richness: np.ndarray) -> np.ndarray:
        """`richness` is the share of the usual keypoints that the richer picture of a pair has.

        Two that have few are small or bare, and match by outlines, which many things share.
        """
        above_chance = (np.sqrt(support) - math.sqrt(self.chance_support)).clip(0)
        return self.geometry_weight * above_chance * richness.clip(0, 1) ** 2

    def scores(
        self, similarities: np.ndarray, geometry: np.ndarray | float, confirmed: np.ndarray | bool
    ) -> np.ndarray:
        # A part need not look like the whole that geometry has found it in.
        looks = np.where(confirmed, similarities.clip(self.trusted_similarity), similarities)
        looks = self.most_similarity * np.tanh(looks / self.most_similarity)
        odds = (np.logaddexp(0, looks + geometry) / self.convincing_evidence) ** self.steepness
        scores = odds / (1 + odds)
        # Any two drawings or pages of text resemble each other, so looks alone never convince.
        capped = np.minimum(scores, 0.4 + (scores - 0.4) / 6)
        lift = confirmed * np.minimum(geometry / self.convincing_geometry, 1)
        return capped + (scores - capped) * lift
