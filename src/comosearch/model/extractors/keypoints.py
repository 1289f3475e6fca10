"""The shapes around keypoints, whatever their size, turn, mirroring or colour."""

import numpy as np

from comosearch.matching.codes import MIRRORED
from comosearch.model.extractors.fisher import FisherVector
from comosearch.model.extractors.working_image import WorkingImage


class KeypointShapes(FisherVector):
    descriptor_length = len(MIRRORED)

    @staticmethod
    def descriptors(image: WorkingImage) -> np.ndarray:
        # Of a patch and its mirror image, the one whose gradients lean clockwise stands for both.
        descriptors = image.keypoints.descriptors.copy()
        flipped = np.vecdot(descriptors, _LEAN) < 0
        descriptors[flipped] = descriptors[flipped][:, MIRRORED]
        return descriptors


_LEAN = np.tile(np.sin(np.arange(8) * np.pi / 4), 16).astype(np.float32)
