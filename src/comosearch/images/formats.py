"""Recognising picture files by their content, without decoding them."""

import os
import struct
from contextlib import suppress
from functools import cache
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError

MAX_PIXELS = 300_000_000

# Pillow's own guard would refuse a 200-megapixel phone photo, and has no setting for one call.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

# The C allocator keeps freed blocks of Pillow's usual 16 MB, a huge picture's worth for every
# thread. Blocks this large go straight back to the system.
Image.core.set_block_size(64 << 20)

# Pillow reads more, but some of its other plug-ins run outside programs on the file.
_COMMON = ("JPEG", "PNG", "BMP", "GIF", "PPM")
_RARER = ("TIFF", "WEBP", "AVIF", "HEIF")
SUPPORTED = "JPEG, PNG, TIFF, WebP, HEIC, AVIF, GIF, BMP or PNM"


def open_image(file: IO[bytes]) -> Image.Image:
    """Read a file's header. The pixels are decoded when the image is loaded."""
    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=_COMMON)
    _register_heif()
    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=_RARER)
    return _OpenCVImage(file)


def require_whole(image: Image.Image, file: IO[bytes]) -> None:
    """Refuse a cut-off HEIC. Phones store them in tiles, and libheif leaves missing ones blank."""
    if image.format != "HEIF":
        return
    start, end = 0, file.seek(0, os.SEEK_END)
    while start + 16 <= end:
        file.seek(start)
        size, kind, long_size = struct.unpack(">I4sQ", file.read(16))
        size = long_size if size == 1 else size
        if kind == b"mdat" and start + size > end:
            raise OSError(f"{start + size - end} bytes are missing")
        if size < 8:  # It runs to the end of the file.
            return
        start += size


def looks_like_image(path: str) -> bool:
    """Whether a file starts as a picture does."""
    try:
        with open(path, "rb") as file:
            open_image(file)
    except Image.DecompressionBombError:
        return True
    except Exception:  # Each plug-in has its own ways of failing on foreign bytes.
        return False
    return True


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


class _OpenCVImage(Image.Image):
    """A TIFF of float colour samples, or a PNG whose metadata fails its checksum.

    Pillow refuses both, and viewers show them.
    """

    def __init__(self, file: IO[bytes]) -> None:
        from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH

        super().__init__()
        file.seek(0)
        start = file.read(24)
        if start.startswith(b"\x89PNG") and start[12:16] == b"IHDR":
            self._size = struct.unpack(">II", start[16:])
        elif start.startswith((b"II*\0", b"MM\0*")):
            file.seek(0)
            tags = Image.Exif()
            tags.load_from_fp(file)
            self._size = (tags[IMAGEWIDTH], tags[IMAGELENGTH])
        else:
            raise UnidentifiedImageError
        self._mode = "RGB"
        self._file: IO[bytes] | None = file

    def load(self) -> "Image.core.PixelAccess | None":
        import cv2

        from comosearch.images.colours import to_8_bits, value_range

        if self._file:
            self._file.seek(0)
            data, self._file = np.frombuffer(self._file.read(), np.uint8), None
            pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
            if pixels is None:
                raise OSError("the pixels cannot be decoded")
            if pixels.dtype != np.uint8:
                pixels = to_8_bits(pixels, value_range([pixels]))
            if pixels.ndim == 3:
                pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
            decoded = Image.fromarray(pixels)
            self.im, self._mode, self._size = decoded.im, decoded.mode, decoded.size
        return super().load()
