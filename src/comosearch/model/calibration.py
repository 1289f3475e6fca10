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
    chance_support: float = 2.0
    confirming_support: float = 8.0
    geometry_weight: float = 1.3
    copy_evidence: float = 4.0
    """Puts the photo that a crop was cut from ahead of other shots like it."""
    least_exact_matches: float = 10
    exact_share: float = 0.76
    """Of a copy's inliers, at least this many fit exactly."""
    least_overlay: float = 0.75
    few_keypoints: float = 24
    """With fewer, a thumbnail needs no keypoints to agree with it."""
    least_thumbnail: float = 0.05
    """A thumbnail similarity below this is no evidence."""
    same_thumbnail: float = 0.75
    """That of thumbnails that are one picture, frame for frame."""
    same_thing: float = 0.6
    """The score from which separate shots are taken to show one thing."""
    worth_verifying: float = 0.2
    """Every picture that scores this by its looks alone is checked by geometry."""

    def __post_init__(self) -> None:
        if not all(isinstance(v, int | float) and 0 < v < math.inf for v in astuple(self)):
            raise ValueError("every threshold is a number above 0")

    def geometric_evidence(self, support: np.ndarray, is_copy: np.ndarray) -> np.ndarray:
        above_chance = (np.sqrt(support) - math.sqrt(self.chance_support)).clip(0)
        return self.geometry_weight * above_chance + self.copy_evidence * is_copy

    def scores(
        self, similarities: np.ndarray, geometry: np.ndarray | float, confirmed: np.ndarray | bool
    ) -> np.ndarray:
        """Geometry counts only where it confirms, so an unverified score is the pair's own too."""
        looks = self.most_similarity * np.tanh(similarities / self.most_similarity)
        evidence = np.logaddexp(0, looks + geometry * confirmed)
        odds = (evidence / self.convincing_evidence) ** self.steepness
        scores = odds / (1 + odds)
        # Any two drawings or pages of text resemble each other, so looks alone never convince.
        return np.where(confirmed, scores, np.minimum(scores, 0.4 + (scores - 0.4) / 4))
