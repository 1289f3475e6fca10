"""What extractors are given to describe."""

from functools import cached_property

import cv2
import numpy as np

from comosearch.common.arrays import as_rgb, fitted
from comosearch.como import Parameters, describe_patches
from comosearch.como.descriptor import PATCH_SIDES
from comosearch.matching.codes import FRAME_SIDE
from comosearch.matching.keypoints import Keypoints, ScaleSpace

_KEYPOINTS = 1200
_LEAST_SIDE = 48
_LAB = np.arange(256) - 128.0
_CHROMA = np.sign(_LAB) * np.abs(_LAB) ** 0.7 * 6
_LAB_SCALES = (np.dstack([_LAB, _CHROMA, _CHROMA]) / 100).astype(np.float32)

# glibc returns each freed array of a few megabytes to the system, and takes a sixth of describing's
# time to get them back. Once it has freed a larger one, it keeps them.
np.empty(16 << 20, np.uint8)


class WorkingImage:
    """A picture at working size, and what extractors share of it, each made once."""

    def __init__(self, rgb: np.ndarray, parameters: Parameters) -> None:
        self.rgb = as_rgb(rgb)
        self.parameters = parameters

    @cached_property
    def patch_codes(self) -> np.ndarray:
        """CoMo of random patches. A picture too small for any is enlarged first."""
        rgb, enlarged_side = self.rgb, PATCH_SIDES[-1]
        if min(rgb.shape[:2]) < PATCH_SIDES[0] and max(rgb.shape[:2]) < enlarged_side:
            rgb = fitted(rgb, enlarged_side)
        return describe_patches(rgb, self.parameters)[1]

    @cached_property
    def grey(self) -> np.ndarray:
        """float32, at one size for all pictures, so that copies of any size look alike."""
        return self.grey_at(FRAME_SIDE)

    def grey_at(self, side: int) -> np.ndarray:
        grey = fitted(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY), side, _LEAST_SIDE)
        return grey.astype(np.float32)

    @cached_property
    def small(self) -> np.ndarray:
        """uint8 RGB, 128 pixels long."""
        return fitted(self.rgb, 128, _LEAST_SIDE // 2)

    @cached_property
    def colours(self) -> np.ndarray:
        """`small` as lightness and two opponent colours, with faint colours stretched apart."""
        return cv2.LUT(cv2.cvtColor(self.small, cv2.COLOR_RGB2Lab), _LAB_SCALES)

    @cached_property
    def scale_space(self) -> ScaleSpace:
        return ScaleSpace(self.grey)

    @cached_property
    def keypoints(self) -> Keypoints:
        """The strongest."""
        return self.scale_space.describe(slice(_KEYPOINTS))

    def keypoints_at(self, peaks: np.ndarray) -> Keypoints:
        """At some of the scale space's peaks, given in rising order."""
        strong, weak = (
            peaks[peaks < _KEYPOINTS],
            self.scale_space.describe(peaks[peaks >= _KEYPOINTS]),
        )
        return Keypoints(
            *(np.vstack([a[strong], b]) for a, b in zip(self.keypoints, weak, strict=True))
        )
