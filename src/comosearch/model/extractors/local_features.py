"""Keypoints with binary codes, which vote for pictures and confirm them by geometry."""

import numpy as np

from comosearch.bovw.vocabulary import MOST_BRANCHES, Vocabulary
from comosearch.matching.codes import FRAME_SIDE, MIRRORED, encode_descriptors, learn_projection
from comosearch.matching.keypoints import Keypoints, ScaleSpace
from comosearch.matching.local_features import (
    KEYPOINT_BYTES,
    TRAILER_BYTES,
    LocalFeatures,
)
from comosearch.model.extractors.base import Arrays, Extractor, Settings
from comosearch.model.extractors.working_image import WorkingImage

MOST_KEYPOINTS = 1200
_STRONGEST_A_SAMPLE = 64
_SPREAD_A_SAMPLE = 1200
_FINEST_SCALE = 1.0  # In the picture's own pixels.

# A panorama or a long screenshot keeps this width, and gets keypoints in proportion to its length.
_STRIP_ASPECT = 2.5
_STRIP_WIDTH = 240
_LONGEST_STRIP = 4096
_MOST_SHARES = 4


class LocalFeatureExtractor(Extractor):
    """Settings: the `count` of keypoints that it keeps, and whether they are `spread` over the
    picture or simply the strongest.
    """

    search_only = ("vocabulary",)

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self._projection = self.array("projection", (len(MIRRORED) + 1, 128))
        self.count: int = settings["count"]
        self._is_spread = bool(settings.get("spread"))
        if not isinstance(self.count, int) or not 0 < self.count <= MOST_KEYPOINTS:
            raise ValueError(f"a picture keeps from 1 to {MOST_KEYPOINTS} keypoints")
        branches = min(arrays["vocabulary"].shape[-1], MOST_BRANCHES) or 1
        self.vocabulary = Vocabulary(
            self.array("vocabulary", (1 + branches, 2, branches), np.uint64)
        )

    @classmethod
    def sample(cls, image: WorkingImage) -> np.ndarray:
        """The strongest keypoints' descriptors, then those of keypoints from all over."""
        spread = image.scale_space.spread(_SPREAD_A_SAMPLE, _finest(image, FRAME_SIDE))
        strongest = image.keypoints.descriptors[:_STRONGEST_A_SAMPLE]
        # A byte a value keeps thousands of pictures' samples small, and is finer than a code.
        others = np.rint(image.keypoints_at(spread).descriptors * 255).astype(np.uint8)
        fields = [("strongest", "f4", strongest.shape), ("spread", "u1", others.shape)]
        return np.array((strongest, others), fields)

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        projection = learn_projection(np.concatenate([s["strongest"] for s in samples]), seed)
        codes = [encode_descriptors(s["spread"] / np.float32(255), projection) for s in samples]
        return {
            "projection": projection,
            "vocabulary": Vocabulary.learn(np.hstack(codes), seed).centres,
        }

    def side(self, width: int, height: int, usual: int) -> int:
        aspect = max(width, height) / min(width, height)
        if self._is_spread and aspect > _STRIP_ASPECT:
            return min(round(_STRIP_WIDTH * aspect), _LONGEST_STRIP)
        return usual

    def describe(self, image: WorkingImage) -> bytes:
        if not self._is_spread:
            strongest = Keypoints(*(column[: self.count] for column in image.keypoints))
            return LocalFeatures.encode(strongest, image.scale_space.size, self._projection).record(
                self.count
            )
        side = self.side(image.rgb.shape[1], image.rgb.shape[0], FRAME_SIDE)
        finest = _finest(image, side)
        if side == FRAME_SIDE:
            space = image.scale_space
            keypoints = image.keypoints_at(space.spread(self.count, finest))
        else:
            space = ScaleSpace(image.grey_at(side))
            shares = np.clip(side / _STRIP_WIDTH / 3, 1, _MOST_SHARES)
            keypoints = space.describe(space.spread(round(self.count * shares), finest))
        features = LocalFeatures.encode(keypoints, space.size, self._projection)
        return features.record(len(features.frames))

    def can_compare(self, other: Extractor) -> bool:
        return np.array_equal(self._projection, other.arrays["projection"])

    def is_record(self, record: bytes) -> bool:
        room, rest = divmod(len(record) - TRAILER_BYTES, KEYPOINT_BYTES)
        return rest == 0 and 0 <= room <= self.count * _MOST_SHARES


def _finest(image: WorkingImage, side: int) -> float:
    """The least scale that is the picture's own, once it has been brought to `side`."""
    return _FINEST_SCALE * side / max(image.rgb.shape[:2])
