"""How a file stores its pixels, which says how much they may differ from their source's."""

from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin

from comosearch.images.pixel_limit import our_pixel_limit

_LOSSY_TIFF = ("jpeg", "tiff_jpeg", "webp")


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

    def applied_to(self, rgb: np.ndarray) -> np.ndarray:
        """What a JPEG with these tables makes of a picture. Other formats leave it alone."""
        if self.steps is None:
            return rgb
        tables = self.steps.reshape(2, 64).astype(int).tolist()
        return through_jpeg(rgb, qtables=tables, subsampling=self.subsampling)


@our_pixel_limit()
def through_jpeg(rgb: np.ndarray, **options: object) -> np.ndarray:
    Image.fromarray(rgb).save(file := BytesIO(), "JPEG", **options)
    file.seek(0)
    return np.asarray(JpegImagePlugin.JpegImageFile(file))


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
