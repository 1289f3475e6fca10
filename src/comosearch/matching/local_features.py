"""A picture's keypoints as an index stores them."""

from typing import NamedTuple

import numpy as np

from comosearch.matching.codes import encode_descriptors, encode_frames
from comosearch.matching.keypoints import Keypoints

KEYPOINT_BYTES = 20
TRAILER_BYTES = 6


class LocalFeatures(NamedTuple):
    codes: np.ndarray
    """uint64 (2, n): the halves that mirroring keeps, then those that it inverts."""
    frames: np.ndarray
    """uint32 (n,), as `encode_frames` packs them."""
    size: np.ndarray
    """Width and height of the picture that the frames refer to."""

    @classmethod
    def encode(
        cls, keypoints: Keypoints, size: tuple[int, int], projection: np.ndarray
    ) -> "LocalFeatures":
        codes = encode_descriptors(keypoints.descriptors, projection)
        return cls(codes, encode_frames(keypoints.frames, size), np.array(size))

    @classmethod
    def read(cls, record: bytes) -> "LocalFeatures":
        room = (len(record) - TRAILER_BYTES) // KEYPOINT_BYTES
        trailer = np.frombuffer(record, "<u2", 3, room * KEYPOINT_BYTES)
        codes = np.frombuffer(record, "<u8", 2 * room).reshape(2, room)
        frames = np.frombuffer(record, "<u4", room, codes.nbytes)
        return cls(codes[:, : trailer[0]], frames[: trailer[0]], trailer[1:])

    def record(self, room: int) -> bytes:
        """The first keypoints, padded to fill `room` for so many; then their count and the size."""
        count = min(len(self.frames), room)
        codes, frames = np.zeros((2, room), "<u8"), np.zeros(room, "<u4")
        codes[:, :count], frames[:count] = self.codes[:, :count], self.frames[:count]
        return codes.tobytes() + frames.tobytes() + np.array([count, *self.size], "<u2").tobytes()
