"""Recognising picture files by their content, without decoding them."""

import os
import re
from collections.abc import Callable
from typing import IO

from PIL import Image, UnidentifiedImageError

from comosearch.common.errors import ImageError
from comosearch.images.decoders.base import Decoder
from comosearch.images.decoders.heif import Avif, Heic
from comosearch.images.decoders.jpeg_2000 import Jpeg2000
from comosearch.images.decoders.jpeg_xl import JpegXl
from comosearch.images.decoders.pillow import Bmp, Gif, Jpeg, Pnm, WebP
from comosearch.images.decoders.png import open_png
from comosearch.images.decoders.psd import Psd
from comosearch.images.decoders.raw import Raw, holds_sensor_data
from comosearch.images.decoders.tiff import Tiff
from comosearch.images.pixel_limit import MAX_PIXELS, refuse_above
from comosearch.images.suffixes import RAW_SUFFIXES

SUPPORTED = "JPEG, PNG, TIFF, WebP, HEIC, AVIF, RAW, JPEG XL, JPEG 2000, PSD, GIF, BMP or PNM"


def _open_tiff(file: IO[bytes]) -> Decoder:
    raw = _named_as_raw(file) or holds_sensor_data(file)
    file.seek(0)
    return Raw(file) if raw else Tiff(file)


_SIGNATURES: dict[bytes, Callable[[IO[bytes]], Decoder]] = {
    rb"\xff\xd8\xff": Jpeg,
    rb"\x89PNG\r\n\x1a\n": open_png,
    rb"RIFF....WEBP": WebP,
    rb"GIF8[79]a": Gif,
    rb"....ftyp(avi[fs]|(mif1|msf1)(....)+avi[fs])": Avif,
    rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)": Heic,
    rb"....ftypcrx |II\*\0....CR\x02|II\x1a\0\0\0HEAPCCDR": Raw,  # Canon
    rb"FUJIFILMCCD|IIR[OS]\x08\0|MMOR\0\0|IIU\0|\0MRM|FOVb|II\*\0....IIII": Raw,
    rb"(II|MM)([*+]\0|\0[*+])": _open_tiff,
    rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n": JpegXl,
    rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n": Jpeg2000,
    rb"8BPS\0": Psd,
    rb"BM": Bmp,
    rb"P[0-6fy]": Pnm,
}


def open_decoder(file: IO[bytes]) -> Decoder:
    """Read a file's header, with the decoder that its first bytes call for."""
    if file.seek(0, os.SEEK_END) == 0:
        raise ImageError("the file is empty", lasting=True)
    if not (kind := _kind_of(file)):
        raise UnidentifiedImageError
    try:
        return kind(file)
    except SyntaxError as error:  # Pillow's way of saying that the header is not this format's.
        raise UnidentifiedImageError from error


def require_within_limit(decoder: Decoder, max_pixels: int = MAX_PIXELS) -> None:
    refuse_above(decoder.size, max_pixels)
    if 0 in decoder.size:
        raise ImageError("the picture has no pixels", lasting=True)


def open_image(file: IO[bytes]) -> Image.Image:
    """A file's first frame with its samples as they are stored, as a label map needs them."""
    require_within_limit(decoder := open_decoder(file))
    return decoder.decode()


def looks_like_image(path: str) -> bool:
    """Whether a file starts as a picture does. No decoding library sees it, so none can crash."""
    try:
        with open(path, "rb") as file:
            if (kind := _kind_of(file)) in (Bmp, Pnm):  # Many a text starts with their two letters.
                open_decoder(file)
    except Exception:  # Each plug-in has its own ways of failing on foreign bytes.
        return False
    return kind is not None


def _kind_of(file: IO[bytes]) -> Callable[[IO[bytes]], Decoder] | None:
    file.seek(0)
    start = file.read(48)
    file.seek(0)
    matching = (kind for mark, kind in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
    return next(matching, Raw if _named_as_raw(file) else None)


def _named_as_raw(file: IO[bytes]) -> bool:
    """LibRaw knows more makers' layouts than the marks here do."""
    return str(getattr(file, "name", "")).lower().endswith(RAW_SUFFIXES)
