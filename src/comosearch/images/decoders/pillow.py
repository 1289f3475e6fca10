"""The formats that Pillow reads with no help, and the base of those that need some.

Its plug-ins are called directly, since `Image.open` would apply the host program's pixel limit.
"""

import os
from contextlib import suppress
from io import BytesIO
from typing import IO

from PIL import ExifTags, Image, features
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PpmImagePlugin import PpmImageFile

from comosearch.images.colours import colours_revised_in
from comosearch.images.decoders.base import Decoder
from comosearch.images.metadata import Metadata, exif_tags, text_of
from comosearch.images.pixel_limit import our_pixel_limit

# The C allocator keeps freed blocks of Pillow's usual 16 MB, a huge picture's worth for every
# thread. Blocks this large go straight back to the system. Pillow does not promise the call.
with suppress(Exception):
    Image.core.set_block_size(64 << 20)

_WORTH_THINNING = range(1 << 20, 64 << 20)  # Bytes.


class PillowDecoder(Decoder):
    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self.stored_size = image.size
        self.orientation = orientation_of(image)

    @property
    def revised_in(self) -> int:
        return colours_revised_in(self.image)

    @property
    def pixels_held(self) -> int:
        # A progressive JPEG is held whole while it is decoded, whatever size is asked of it.
        whole = self.image.info.get("progressive")
        return super().pixels_held if whole else self.image.width * self.image.height

    def count_frames(self) -> int:
        return getattr(self.image, "n_frames", 1)

    def seek(self, frame: int) -> None:
        self.image.seek(frame)
        self.stored_size = self.image.size

    def draft(self, spare: float) -> None:
        # JPEG decodes at 1/2, 1/4 or 1/8; HEIC may hold a small copy.
        width, height = self.stored_size
        self.image.draft(None, (max(1, int(width / spare)), max(1, int(height / spare))))

    def decode(self) -> Image.Image:
        self.image.load()
        return self.image

    def metadata(self) -> Metadata:
        return Metadata(exif_tags(lambda: _exif(self.image)), text_of(self.image.info.get("xmp")))


class Jpeg(PillowDecoder):
    """The further pictures of an MPO are depth maps, gain maps or the other eye: not frames."""

    format = "JPEG"

    @our_pixel_limit()
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(JpegImageFile(file))
        self._file = file

    @our_pixel_limit()
    def decode(self) -> Image.Image:
        is_an_eighth = self.image.width == -(-self.stored_size[0] // 8) < self.stored_size[0]
        if is_an_eighth and self._file.seek(0, os.SEEK_END) in _WORTH_THINNING:
            from comosearch.images.decoders.jpeg_thinning import thinned

            self._file.seek(0)
            if shorter := thinned(self._file.read()):
                self._file = BytesIO(shorter)
                self.image = JpegImageFile(self._file)
                self.image.decodermaxblock = len(shorter)
                self.draft(8)
        return super().decode()


class Gif(PillowDecoder):
    format, animated = "GIF", True

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(GifImageFile(file))


class WebP(PillowDecoder):
    format, animated = "WEBP", True

    def __init__(self, file: IO[bytes]) -> None:
        from PIL.WebPImagePlugin import WebPImageFile

        require_feature("webp")
        super().__init__(WebPImageFile(file))


class Bmp(PillowDecoder):
    format = "BMP"

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(BmpImageFile(file))


class Pnm(PillowDecoder):
    format = "PNM"

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(PpmImageFile(file))


def require_feature(name: str) -> None:
    if not features.check(name):
        raise ImportError(f"this build of Pillow lacks {name}")


def orientation_of(image: Image.Image) -> int:
    try:
        return int(_exif(image).get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged EXIF must not lose the picture.
        return 1


def _exif(image: Image.Image) -> Image.Exif:
    return Image.Image.getexif(image)  # PNG's own method decodes the pixels first.
