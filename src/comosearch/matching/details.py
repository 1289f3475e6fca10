"""What is kept of a picture for a close look: a tiny thumbnail, and its strongest keypoints."""

import cv2
import numpy as np

from comosearch.common.arrays import resized
from comosearch.matching.codes import encode_descriptors, encode_frames
from comosearch.matching.keypoints import Keypoints

THUMBNAIL_SIDE = 32
_CHROMA_SIDE = 4
_PLAIN_SHARE = 0.7
_LEAST_COLOUR = 4


def details_type(keypoints: int) -> np.dtype:
    """The layout of a record with room for this many keypoints."""
    fields = [
        ("codes", "<u8", (2, keypoints)),
        ("frames", "<u4", (keypoints,)),
        ("count", "<u2"),
        ("size", "<u2", (2,)),  # Width and height of the picture that the frames refer to.
        ("plain", "<u2"),  # Flat, colourless or tiny: CoMo has little to go on.
        ("luma", "u1", (THUMBNAIL_SIDE, THUMBNAIL_SIDE)),
        ("chroma", "u1", (_CHROMA_SIDE, _CHROMA_SIDE, 2)),
    ]
    return np.dtype(fields, align=True)


def fill_layout(details: np.ndarray, rgb: np.ndarray, small: np.ndarray) -> None:
    """Fill in the thumbnail, from a picture and a reduced copy of it."""
    thumbnail = cv2.cvtColor(resized(small, (THUMBNAIL_SIDE,) * 2), cv2.COLOR_RGB2YCrCb)
    details["luma"] = thumbnail[..., 0]
    details["chroma"] = resized(thumbnail, (_CHROMA_SIDE,) * 2)[..., 1:]
    green = rgb[::7, :, 1]
    flat = np.count_nonzero(green[:, 1:] == green[:, :-1]) >= _PLAIN_SHARE * green.size
    colourless = cv2.absdiff(small, small[..., [1, 2, 0]]).max() <= _LEAST_COLOUR
    details["plain"] = flat or colourless or min(rgb.shape[:2]) < 80


def fill_keypoints(
    details: np.ndarray, keypoints: Keypoints, shape: tuple[int, ...], projection: np.ndarray
) -> None:
    """Fill in as many keypoints as there is room for, of a picture of this shape."""
    count = min(len(keypoints.frames), len(details["frames"]))
    details["count"], details["size"] = count, shape[::-1]
    details["codes"][:, :count] = encode_descriptors(keypoints.descriptors[:count], projection)
    details["frames"][:count] = encode_frames(keypoints.frames[:count])
