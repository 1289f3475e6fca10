"""The shapes around keypoints, whatever their size, turn, mirroring or colour."""

import numpy as np

from comosearch.matching.codes import MIRRORED
from comosearch.model.extractors.base import View
from comosearch.model.extractors.fisher import FisherChannel


class KeypointShapes(FisherChannel):
    @staticmethod
    def descriptors(view: View) -> np.ndarray:
        # Of a patch and its mirror image, the one whose gradients lean clockwise stands for both.
        descriptors = view.keypoints.descriptors.copy()
        flipped = np.vecdot(descriptors, _LEAN) < 0
        descriptors[flipped] = descriptors[flipped][:, MIRRORED]
        return descriptors


_LEAN = np.tile(np.sin(np.arange(8) * np.pi / 4), 16).astype(np.float32)
