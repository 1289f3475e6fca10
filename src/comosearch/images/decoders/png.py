"""PNG, still or animated."""

import struct
from contextlib import suppress
from typing import IO

from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngStream

from comosearch.images.colour_spaces import ColourSpace
from comosearch.images.decoders.base import Decoder
from comosearch.images.decoders.opencv import decode_with_opencv
from comosearch.images.decoders.pillow import PillowDecoder
from comosearch.images.metadata import Metadata


def open_png(file: IO[bytes]) -> Decoder:
    try:
        return _Png(file)
    except SyntaxError:
        return _PngWithBadChecksum(file)


class _Png(PillowDecoder):
    format, animated = "PNG", True

    def __init__(self, file: IO[bytes]) -> None:
        notes = _notes(file)
        file.seek(0)
        image = PngImageFile(file)
        image.info.update(notes)
        super().__init__(image)
        self._notes = notes

    def decode(self) -> Image.Image:
        image = super().decode()
        image.info.update(self._notes)
        return image


class _PngWithBadChecksum(Decoder):
    format, partial = "PNG", True

    def __init__(self, file: IO[bytes]) -> None:
        file.seek(12)
        kind, width, height = struct.unpack(">4sII", file.read(12))
        if kind != b"IHDR":
            raise SyntaxError("no header")
        self._file, self.stored_size = file, (width, height)

    def decode(self) -> Image.Image:
        self._file.seek(0)
        return decode_with_opencv(self._file.read())

    def metadata(self) -> Metadata:
        return Metadata()


def _notes(file: IO[bytes]) -> dict:
    """Metadata and colour space. Pillow finds those that follow the pixels only by decoding."""
    notes: dict = {}
    stream, place = PngStream(file), 8
    with suppress(Exception):  # Damaged metadata must not lose the picture.
        while True:
            file.seek(place)
            length, kind = struct.unpack(">I4s", file.read(8))
            if kind == b"IEND" or not kind.isalpha():
                break
            if kind == b"cICP":
                notes["colour_space"] = ColourSpace.coded(*file.read(2))
            elif kind in (b"eXIf", b"iTXt", b"tEXt", b"zTXt"):
                stream.call(kind, place + 8, length)
                wanted = stream.im_info.keys() & {"exif", "xmp", "Raw profile type exif"}
                notes.update({key: stream.im_info[key] for key in wanted})
            place += length + 12
    return notes
