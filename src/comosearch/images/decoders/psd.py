"""The merged picture in a Photoshop document, PSD or PSB.

Pillow's plug-in reads only 8 bits, and takes a saved selection for transparency.
"""

import os
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image, ImageChops

from comosearch.common.errors import ImageError
from comosearch.images.colour_spaces import ColourSpace
from comosearch.images.colours import to_8_bits
from comosearch.images.decoders.base import Decoder
from comosearch.images.metadata import Metadata, block_metadata

_MODES = {0: "1", 1: "L", 2: "P", 3: "RGB", 4: "CMYK", 7: "L", 8: "L", 9: "LAB"}
_PROFILE, _VERSION_INFO, _EXIF, _XMP = 1039, 1057, 1058, 1060
_LONGEST_SIDE = 300_000
_STRIP_BYTES = 4 << 20


class Psd(Decoder):
    format, partial = "PSD", True

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        version, self._channels, height, width, self._depth, mode = struct.unpack(
            ">4xH6xHIIHH", file.read(26)
        )
        if version not in (1, 2) or mode not in _MODES or self._depth not in (1, 8, 16, 32):
            raise SyntaxError("not a known kind of Photoshop document")
        if max(width, height) > _LONGEST_SIDE:
            raise SyntaxError("larger than Photoshop allows")
        self.stored_size, self._mode = (width, height), _MODES[mode]
        self._wide = version  # A PSB's lengths take twice the bytes.
        self._palette = file.read(min(length := self._number(4), 768))
        file.seek(length - len(self._palette), os.SEEK_CUR)
        self._resources = dict(self._read_resources())
        self._pixels_at = self._number(4 * self._wide) + file.tell()
        self._transparent = self._has_transparency()

    @property
    def pixels_held(self) -> int:
        return 3 * super().pixels_held

    def decode(self) -> Image.Image:
        if self._resources.get(_VERSION_INFO, b"")[4:5] == b"\0":
            reason = "it has only layers: save it with 'Maximize Compatibility'"
            raise ImageError(reason, lasting=True)
        count = Image.getmodebands(self._mode)
        if count > self._channels:
            raise OSError("too few channels")
        if self._transparent and self._mode in ("L", "RGB") and self._channels > count:
            *colours, alpha = self._planes(count + 1)
            image = _off_white(colours, alpha)
        elif self._mode in ("CMYK", "1"):
            image = Image.merge("CMYK" if count > 1 else "L", list(self._planes(count)))
            image = ImageChops.invert(image)
        else:
            image = Image.merge(self._mode.replace("P", "L"), list(self._planes(count)))
        if self._mode == "P":
            image.putpalette(np.frombuffer(self._palette, np.uint8).reshape(3, -1).T.tobytes())
        if self._depth == 32:
            image.info["colour_space"] = ColourSpace(transfer=1.0)
        else:
            image.info["icc_profile"] = self._resources.get(_PROFILE)
        return image

    def metadata(self) -> Metadata:
        return block_metadata(self._resources.get(_EXIF, b""), self._resources.get(_XMP, b""))

    def _number(self, length: int, signed: bool = False) -> int:
        return int.from_bytes(self._file.read(length), signed=signed)

    def _read_resources(self) -> Iterator[tuple[int, bytes]]:
        file = self._file
        end = self._number(4) + file.tell()
        while file.tell() < end and file.read(4).isalnum():
            kind = self._number(2)
            file.seek(self._number(1) | 1, os.SEEK_CUR)  # Its name, padded.
            length = self._number(4)
            after = file.tell() + length + length % 2
            if kind in (_PROFILE, _VERSION_INFO, _EXIF, _XMP):
                yield kind, file.read(min(length, 16 << 20))
            file.seek(after)
        file.seek(end)

    def _has_transparency(self) -> bool:
        """A negative count of layers says that the first spare channel is the transparency."""
        file = self._file
        if file.tell() >= self._pixels_at:
            return False
        if self._number(4 * self._wide):
            return self._number(2, signed=True) < 0
        # Deeper documents keep their layers in tagged blocks, after the global mask.
        file.seek(self._number(4), os.SEEK_CUR)
        return file.read(8)[4:] in (b"Mt16", b"Mt32", b"Mtrn")

    def _planes(self, count: int) -> Iterator[Image.Image]:
        file, (width, height) = self._file, self.stored_size
        row_bytes = -(-width * self._depth // 8)
        file.seek(self._pixels_at)
        if (packed := self._number(2)) > 1:
            raise OSError("an unknown compression")
        lengths = np.full(count * height, row_bytes)
        if packed:
            table = file.read(2 * self._wide * height * count)
            lengths = np.frombuffer(table, f">u{2 * self._wide}").clip(0, 2 * row_bytes + 2)
            file.seek(2 * self._wide * height * (self._channels - count), os.SEEK_CUR)
        rows = max(1, _STRIP_BYTES // row_bytes)
        for of_plane in lengths.reshape(count, height):
            plane = Image.new("L", (width, height))
            for top in range(0, height, rows):
                strip = of_plane[top : top + rows]
                data, size = file.read(int(strip.sum())), (row_bytes, len(strip))
                stored = Image.frombytes("L", size, data, "packbits" if packed else "raw", "L")
                plane.paste(Image.fromarray(self._to_bytes(np.asarray(stored))), (0, top))
            yield plane

    def _to_bytes(self, stored: np.ndarray) -> np.ndarray:
        if self._depth == 1:
            return np.unpackbits(stored, axis=1, count=self.stored_size[0]) * np.uint8(255)
        if self._depth == 32:
            return to_8_bits(stored.view(">f4"), (0, 1))
        return stored[:, :: self._depth // 8]


def _off_white(colours: list[Image.Image], alpha: Image.Image) -> Image.Image:
    """Photoshop stores colours already blended with white, so their negative is premultiplied."""
    mode = "RGB" if len(colours) == 3 else "L"
    negative = Image.merge(mode + "a", [*map(ImageChops.invert, colours), alpha])
    image = ImageChops.invert(negative.convert(mode + "A"))
    image.putalpha(alpha)
    return image
