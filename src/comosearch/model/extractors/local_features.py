"""Keypoints with binary codes, which confirm a hit by geometry."""

import numpy as np

from comosearch.matching.codes import MIRRORED, learn_projection
from comosearch.matching.keypoints import Keypoints
from comosearch.matching.local_features import (
    KEYPOINT_BYTES,
    MOST_KEYPOINTS,
    TRAILER_BYTES,
    LocalFeatures,
)
from comosearch.model.extractors.base import Arrays, Extractor, Settings
from comosearch.model.extractors.working_image import WorkingImage

_KEYPOINTS_A_SAMPLE = 64


class LocalFeatureExtractor(Extractor):
    """Settings: the `count` of keypoints that it keeps."""

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        super().__init__(settings, arrays)
        self._projection = self.array("projection", (len(MIRRORED) + 1, 128))
        self._count: int = settings["count"]
        if not isinstance(self._count, int) or not 0 < self._count <= MOST_KEYPOINTS:
            raise ValueError(f"a picture keeps from 1 to {MOST_KEYPOINTS} keypoints")

    @classmethod
    def sample(cls, image: WorkingImage) -> np.ndarray:
        return image.keypoints.descriptors[:_KEYPOINTS_A_SAMPLE].copy()

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        return {"projection": learn_projection(np.concatenate(samples), seed)}

    def describe(self, image: WorkingImage) -> bytes:
        strongest = Keypoints(*(column[: self._count] for column in image.keypoints))
        features = LocalFeatures.encode(strongest, image.grey.shape[::-1], self._projection)
        return features.record(self._count)

    def is_record(self, record: bytes) -> bool:
        return len(record) == self._count * KEYPOINT_BYTES + TRAILER_BYTES
