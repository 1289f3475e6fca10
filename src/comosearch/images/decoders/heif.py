"""HEIC and AVIF, which share a container."""

import os
from contextlib import suppress
from importlib.util import find_spec
from io import BytesIO
from typing import IO

from PIL import Image

from comosearch.images.colour_spaces import ColourSpace
from comosearch.images.decoders.base import library
from comosearch.images.decoders.boxes import boxes, boxes_by_kind
from comosearch.images.decoders.pillow import PillowDecoder, require_feature
from comosearch.images.pixel_limit import lift_avif_limit

_MOST_PIXELS_KEPT = 50_000_000


class Heic(PillowDecoder):
    format = "HEIF"

    def __init__(self, file: IO[bytes]) -> None:
        _require_whole(file)
        self._file = file
        super().__init__(self._open())
        self._primary = self.image.tell()

    def seek(self, frame: int) -> None:
        if self._pixels_kept > _MOST_PIXELS_KEPT:  # The plug-in keeps all that it has decoded.
            self.image = self._open()
        super().seek(frame - 1 if frame <= self._primary else frame)

    def decode(self) -> Image.Image:
        self._pixels_kept += self.pixels_held
        return super().decode()

    def _open(self) -> Image.Image:
        # Those who ship a program may put pi_heif, the decode-only build, in its place.
        swapped = not find_spec("pillow_heif") and find_spec("pi_heif")
        plugin = library("pi_heif" if swapped else "pillow_heif")
        self._pixels_kept = 0
        self._file.seek(0)
        return plugin.HeifImageFile(self._file)


class Avif(PillowDecoder):
    format, animated = "AVIF", True

    def __init__(self, file: IO[bytes]) -> None:
        from PIL.AvifImagePlugin import AvifImageFile

        require_feature("avif")
        super().__init__(AvifImageFile(file))
        lift_avif_limit(self.image)
        with suppress(LookupError):
            self.image.info["colour_space"] = _primary_colour_space(file)


def _require_whole(file: IO[bytes]) -> None:
    """Refuse a cut-off HEIC. Phones store them in tiles, and libheif leaves missing ones blank."""
    length = file.seek(0, os.SEEK_END)
    for box in boxes(file):
        if box.kind == b"mdat" and box.end > length:
            raise OSError(f"{box.end - length} bytes are missing")


def _primary_colour_space(file: IO[bytes]) -> ColourSpace | None:
    """Pillow does not report it. A gain map in the same file has another."""
    meta = boxes_by_kind(file, boxes_by_kind(file)[b"meta"], skip=4)
    tables = boxes_by_kind(file, meta[b"iprp"])
    properties = list(boxes(file, tables[b"ipco"]))
    primary = int.from_bytes(meta[b"pitm"].read(file)[4:])
    for number in _property_numbers(tables[b"ipma"].read(file), primary):
        if number and (box := properties[number - 1]).kind == b"colr":
            colour = box.read(file, 8)
            if colour.startswith(b"nclx"):
                return ColourSpace.coded(colour[5], colour[7])
    return None


def _property_numbers(associations: bytes, item: int) -> list[int]:
    id_bytes, number_bytes = 4 if associations[0] else 2, 1 + (associations[3] & 1)
    essential = 1 << (8 * number_bytes - 1)
    entries = BytesIO(associations[8:])
    while entry := entries.read(id_bytes + 1):
        numbers = [int.from_bytes(entries.read(number_bytes)) for _ in range(entry[-1])]
        if int.from_bytes(entry[:-1]) == item:
            return [number & ~essential for number in numbers]
    return []
