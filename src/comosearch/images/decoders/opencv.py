"""What Pillow refuses and viewers show: float colour TIFFs, and PNGs with damaged metadata."""

import numpy as np
from PIL import Image

from comosearch.images.colours import to_8_bits, value_range
from comosearch.images.decoders.base import library


def decode_with_opencv(content: bytes, page: int = 0) -> Image.Image:
    cv2, data = library("cv2"), np.frombuffer(content, np.uint8)
    _, pages = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not pages:
        raise OSError("the pixels cannot be decoded")
    pixels = pages[0]
    if pixels.dtype != np.uint8:
        pixels = to_8_bits(pixels, value_range([pixels]))
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return Image.fromarray(pixels)
