"""Drawing where two pictures differ."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image

_COLOUR = (255, 45, 150)
_TINT_OPACITY = 28


def marks_around(mask: np.ndarray) -> bytes:
    """A clear PNG with a ring around each patch, which hides none of what it marks."""
    margin = max(mask.shape) // 60 | 1
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (margin, margin))
    patches = cv2.morphologyEx(cv2.dilate(mask, brush), cv2.MORPH_CLOSE, brush, iterations=2)
    rings = cv2.morphologyEx(patches, cv2.MORPH_GRADIENT, np.ones((2 + margin // 12,) * 2))
    marks = Image.new("RGB", mask.shape[::-1], _COLOUR)
    marks.putalpha(Image.fromarray(np.maximum(rings, np.minimum(patches, _TINT_OPACITY))))
    marks.save(encoded := BytesIO(), "PNG", compress_level=1)
    return encoded.getvalue()
