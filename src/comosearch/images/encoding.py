"""How a file stores its pixels, which says how much they may differ from their source's."""

from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin

from comosearch.images.pixel_limit import our_pixel_limit

_LOSSY_TIFF = ("jpeg", "tiff_jpeg", "webp")
_USUAL_QUALITY = 75


class Encoding(NamedTuple):
    lossless: bool = False
    steps: np.ndarray | None = None
    """A JPEG's quantisation tables for luma and chroma, of shape (2, 8, 8)."""
    subsampling: int = 2
    """Of a JPEG's chroma: 0 for 4:4:4, 1 for 4:2:2 and 2 for 4:2:0."""
    orientation: int = 1
    """The EXIF orientation that turns a JPEG's grid of blocks upright."""

    @property
    def is_known(self) -> bool:
        """Whether the error has a known bound. That of WebP, HEIC and AVIF has not."""
        return self.lossless or self.steps is not None

    @property
    def coarseness(self) -> float:
        return 0.0 if self.steps is None else float(self.steps[0].mean())

    @our_pixel_limit()
    def applied_to(self, rgb: np.ndarray) -> np.ndarray:
        """What a JPEG with these tables makes of a picture. Other formats leave it alone."""
        if self.steps is None:
            return rgb
        tables = self.steps.reshape(2, 64).astype(int).tolist()
        options = {"qtables": tables, "subsampling": self.subsampling}
        Image.fromarray(rgb).save(file := BytesIO(), "JPEG", **options)
        return _decoded(np.frombuffer(file.getbuffer(), np.uint8))

    def imitated(self, rgb: np.ndarray) -> np.ndarray:
        """As `applied_to`, with a usual JPEG standing in for an encoder that is not known."""
        return self.applied_to(rgb) if self.is_known else at_quality(rgb, _USUAL_QUALITY)


def at_quality(rgb: np.ndarray, quality: int) -> np.ndarray:
    """What a JPEG with libjpeg's usual tables makes of a picture."""
    import cv2

    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return _decoded(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])


def _decoded(jpeg: np.ndarray) -> np.ndarray:
    """OpenCV gives the pixels that Pillow does, and gives them as an array without a copy."""
    import cv2

    pixels = cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED)
    assert pixels is not None
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else pixels


def encoding_of(image: Image.Image, data: bytes, orientation: object) -> Encoding:
    """Of an opened file, whose bytes are `data`."""
    if image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L"):
        jpeg: Any = image
        tables = [jpeg.quantization[layer[3]] for layer in jpeg.layer]
        return Encoding(
            steps=np.array([tables[0], tables[-1]], np.float32).reshape(2, 8, 8),
            subsampling=JpegImagePlugin.get_sampling(image) % 3,
            orientation=orientation if isinstance(orientation, int) and 0 < orientation < 9 else 1,
        )
    if image.format == "TIFF":
        return Encoding(image.info.get("compression") not in _LOSSY_TIFF)
    if image.format == "WEBP":
        return Encoding(0 <= data.find(b"VP8L") < (data + b"VP8 ").find(b"VP8 "))
    return Encoding(image.format in ("PNG", "BMP", "PPM", "GIF"))
