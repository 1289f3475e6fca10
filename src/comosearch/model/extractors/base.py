"""What a channel is given, and what it must provide."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from comosearch.common.arrays import as_rgb, fitted
from comosearch.como import Parameters, describe_patches
from comosearch.como.descriptor import PATCH_SIDES
from comosearch.matching.codes import FRAME_SIDE
from comosearch.matching.keypoints import Keypoints, find_keypoints

Settings = dict[str, Any]
Arrays = dict[str, np.ndarray]

_SKETCH_BYTES = 256
_KEYPOINTS = 1200
_LEAST_SIDE = 48
_LAB = np.arange(256) - 128.0
_CHROMA = np.sign(_LAB) * np.abs(_LAB) ** 0.7 * 6
_LAB_SCALES = (np.dstack([_LAB, _CHROMA, _CHROMA]) / 100).astype(np.float32)


class View:
    """A picture at working size, and the local features that channels share, each made once."""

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
        grey = fitted(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY), FRAME_SIDE, _LEAST_SIDE)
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
    def keypoints(self) -> Keypoints:
        return find_keypoints(self.grey, _KEYPOINTS)


class Channel(ABC):
    """Describes a picture in a record of `size` bytes, and compares such records."""

    size: int

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        self.settings, self.arrays = settings, arrays

    @staticmethod
    def images_needed(settings: Settings) -> int:
        """The fewest pictures that `learn` can work from."""
        return 0

    @classmethod
    def sample(cls, view: View) -> np.ndarray:
        """What `learn` needs from one training picture."""
        return np.empty(0)

    @staticmethod
    def learn(samples: list[np.ndarray], settings: Settings, seed: int) -> Arrays:
        """The arrays that the model keeps for this channel."""
        return {}

    @abstractmethod
    def describe(self, view: View) -> np.ndarray:
        """The picture's record, uint8 (size,)."""

    @abstractmethod
    def compare(self, query: np.ndarray, records: np.ndarray) -> np.ndarray:
        """The similarity of one record to each of `records` (n, size): 1 if they are the same."""

    @abstractmethod
    def keys(self, records: np.ndarray) -> np.ndarray:
        """What FAISS searches: float32 vectors by Euclidean distance, or uint8 bits by Hamming."""

    def sketches(self, records: np.ndarray) -> np.ndarray:
        """Compressed keys, uint8 bits, for large collections: the signs of random projections."""
        keys = self.keys(records)
        return np.packbits(keys @ self._directions > 0, axis=1)

    @cached_property
    def _directions(self) -> np.ndarray:
        dimensions = self.keys(np.zeros((1, self.size), np.uint8)).shape[1]
        # This generator's stream is frozen, so stored sketches outlive NumPy's releases.
        random_bytes = np.random.RandomState(0).bytes(dimensions * _SKETCH_BYTES)
        bits = np.unpackbits(np.frombuffer(random_bytes, np.uint8)).reshape(dimensions, -1)
        return bits.astype(np.float32) - 0.5
