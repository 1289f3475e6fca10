"""When a picture was taken and with what, from its EXIF or XMP."""

import html
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from io import BytesIO
from typing import IO, Any

from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

# The time, its fraction of a second and its offset. Plain DateTime is when it was last edited.
_EXIF_TIMES = (
    (Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal),
    (Base.DateTimeDigitized, Base.SubsecTimeDigitized, Base.OffsetTimeDigitized),
)
_MAIN_TAGS = (
    *(Base.Make, Base.Model, Base.Orientation, Base.DateTime, Base.XMLPacket),
    *_EXIF_TIMES[0],
)
_XMP_TIMES = ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate", "xap:CreateDate")
_TIME = re.compile(
    r"(\d{4})[-:/.](\d\d?)[-:/.](\d\d?)"
    r"(?:[T ]+(\d\d?)[:.](\d\d?)(?:[:.](\d\d?)(?:[.,](\d+))?)?)? ?(.*)",
    re.ASCII,
)
_OFFSET = re.compile(r"([-+](?:0\d|1[0-4])):?([0-5]\d)", re.ASCII)
_FIRST_PHOTOGRAPH = 1826


@dataclass(frozen=True)
class Metadata:
    """A frame's EXIF tags, with those of the EXIF directory merged in, and its XMP packet."""

    exif: Mapping[int, Any] = field(default_factory=dict)
    xmp: str = ""

    @property
    def taken(self) -> str | None:
        original, digitised = (
            _iso_8601(*(text_of(self.exif.get(tag)) for tag in tags)) for tags in _EXIF_TIMES
        )
        in_xmp = [_iso_8601(self._property(name)) for name in _XMP_TIMES]
        # A scan is digitised long after it was taken, and only its XMP may know that.
        return next(filter(None, (original, *in_xmp[:2], digitised, *in_xmp[2:])), None)

    @property
    def camera(self) -> str | None:
        make = text_of(self.exif.get(Base.Make)) or self._property("tiff:Make")
        model = text_of(self.exif.get(Base.Model)) or self._property("tiff:Model")
        if make and model.lower().startswith(make.split()[0].lower()):  # NIKON CORPORATION
            return model
        return f"{make} {model}".strip() or None

    @property
    def orientation(self) -> int:
        value = str(self.exif.get(Base.Orientation) or self._property("tiff:Orientation"))
        return int(value) if value in tuple("12345678") else 1

    def _property(self, name: str) -> str:
        """A simple XMP property, which may be written as an attribute or as an element."""
        found = re.search(rf"""{name}(?:\s*=\s*["']|>)([^<"']*)""", self.xmp)
        return text_of(html.unescape(found[1])) if found else ""


def exif_tags(read: Callable[[], Image.Exif]) -> dict[int, Any]:
    """As many of the tags as can be read: damaged EXIF must not lose the picture."""
    tags: dict[int, Any] = {}
    with suppress(Exception):
        exif = read()
        tags.update({tag: exif[tag] for tag in _MAIN_TAGS if tag in exif})
        tags.update(exif.get_ifd(IFD.Exif))
    return tags


def tiff_metadata(file: IO[bytes]) -> Metadata:
    """That of a file laid out as a TIFF."""

    def read() -> Image.Exif:
        file.seek(0)
        exif = Image.Exif()
        exif.bigtiff = (start := file.read(16))[2] == 43
        exif.endian = "<" if start.startswith(b"II") else ">"
        exif.load_from_fp(file, ImageFileDirectory_v2(start[: 16 if exif.bigtiff else 8]).next)
        return exif

    tags = exif_tags(read)
    return Metadata(tags, text_of(tags.get(Base.XMLPacket)))


def block_metadata(exif: bytes, xmp: bytes = b"") -> Metadata:
    """That of an EXIF block and an XMP packet, either of which may be empty."""
    return Metadata(tiff_metadata(BytesIO(exif.removeprefix(b"Exif\0\0"))).exif, text_of(xmp))


def text_of(value: object) -> str:
    """A tag's text, without the padding that cameras add."""
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return " ".join(value.partition("\0")[0].split()) if isinstance(value, str) else ""


def _iso_8601(written: str, fraction: str = "", offset: str = "") -> str | None:
    if not (parts := _TIME.fullmatch(written)):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in parts.groups()[:6])
    try:
        time = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    if year < _FIRST_PHOTOGRAPH:
        return None
    if parts[4] is None:
        return time.date().isoformat()
    fraction = parts[7] or fraction
    fraction = f".{fraction[:6]}" if fraction.isascii() and fraction.isdigit() else ""
    zone = _OFFSET.fullmatch((parts[8] or offset).replace("Z", "+00:00"))
    return time.isoformat() + fraction + (f"{zone[1]}:{zone[2]}" if zone else "")
