"""The one path from a file to the picture that a good viewer would show."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from io import BytesIO
from typing import IO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from comosearch.common.arrays import as_rgb, resized, scaled_size
from comosearch.common.errors import ComoError, ImageError, ImageTooLargeError, InputError
from comosearch.common.files import PathLike
from comosearch.images.colours import to_srgb
from comosearch.images.formats import MAX_PIXELS, SUPPORTED, open_image, require_whole
from comosearch.images.metadata import Metadata, text_of

MAX_FRAMES = 1000

Source = PathLike | bytes | IO[bytes] | Image.Image | np.ndarray
Region = tuple[int, int, int, int]
"""x, y, width and height, in the pixels of the upright, full-size picture."""

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)


@dataclass(frozen=True)
class Picture:
    """Upright sRGB pixels, perhaps reduced, with the size that they have in full."""

    rgb: np.ndarray
    width: int
    height: int


@dataclass(frozen=True)
class Header:
    """What a file says about itself. The size is that of frame 0, upright."""

    format: str
    width: int
    height: int
    frame_count: int
    """All its pages, or all the frames of its animation."""
    taken: str | None
    """ISO 8601, in the camera's local time, with as much detail as the file has."""
    camera: str | None


def load_image(source: Source) -> np.ndarray:
    """Read a picture at full size, as upright sRGB: uint8 of shape (height, width, 3).

    `source` is a path, a file's bytes, an open binary file or a Pillow image. Raises
    `ImageError`, with the reason, if it cannot be read.
    """
    return np.array(load_picture(source).rgb)


def load_picture(
    source: Source,
    max_side: int | None = None,
    *,
    region: Region | None = None,
    frame: int = 0,
    max_pixels: int = MAX_PIXELS,
) -> Picture:
    """Read a picture, or a region of it, with its longer side reduced to at most `max_side`.

    Frame 0 is the first page or the primary picture.
    """
    with _opened(source) as (image, ours):
        if frame:
            places = _places(image)
            if not 0 <= frame < len(places):
                raise InputError(
                    f"There is no frame {frame}: they run from 0 to {len(places) - 1}."
                )
            image.seek(places[frame])
        return _decode(image, max_side, region, max_pixels, may_draft=ours and not frame)


def load_frames(source: Source, max_side: int | None = None) -> Iterator[tuple[int, Picture]]:
    """The frames worth searching, with their numbers: pages, or a few of an animation."""
    yield 0, load_picture(source, max_side)
    with _opened(source) as (image, ours):
        places = _places(image) if ours else [0]
        paged = image.format in ("TIFF", "HEIF")
        for frame in range(0, len(places), 1 if paged else -(-len(places) // 8))[1:MAX_FRAMES]:
            image.seek(places[frame])
            yield frame, _decode(image, max_side, None, MAX_PIXELS, may_draft=False)


def read_header(source: Source) -> Header:
    """What a file says about itself, without decoding its pixels."""
    with _opened(source) as (image, ours):
        tags: dict = {}
        with suppress(Exception):  # Damaged EXIF must not lose the picture.
            exif = Image.Image.getexif(image)
            tags.update(exif)
            tags.update(exif.get_ifd(ExifTags.IFD.Exif))
        metadata = Metadata(tags, text_of(image.info.get("xmp")))
        sideways = image.format != "TIFF" and tags.get(ExifTags.Base.Orientation) in _SIDEWAYS
        width, height = image.size[::-1] if sideways else image.size
        format = "JPEG" if image.format == "MPO" else image.format or ""
        frame_count = len(_places(image)) if ours else 1
        return Header(format, width, height, frame_count, metadata.taken, metadata.camera)


def _places(image: Image.Image) -> list[int]:
    first = image.tell()
    count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    return [first, *(place for place in range(count) if place != first)]


@contextmanager
def _opened(source: Source) -> Iterator[tuple[Image.Image, bool]]:
    if isinstance(source, np.ndarray):
        source = Image.fromarray(as_rgb(source))
    if isinstance(source, Image.Image):
        with explained():
            yield source, False
        return
    if isinstance(source, bytes):
        source = BytesIO(source)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    with (
        explained(name),
        open_file(name) if isinstance(source, str | os.PathLike) else nullcontext(source) as file,
    ):
        if file.seek(0, os.SEEK_END) == 0:
            raise ImageError("the file is empty", lasting=True)
        require_whole(image := open_image(file), file)
        yield image, True


def open_file(path: str) -> IO[bytes]:
    """Open an ordinary file for reading. A pipe or a device could block for ever."""
    path = os.path.expanduser(path)
    if not stat.S_ISREG(mode := os.stat(path).st_mode):
        raise ImageError("a folder, not a picture" if stat.S_ISDIR(mode) else "not a regular file")
    return open(path, "rb")


@contextmanager
def explained(name: str = "") -> Iterator[None]:
    """Turn whatever a decoder raises into an `ImageError` that gives the reason."""
    try:
        yield
    except ImageError as error:
        raise type(error)(error.reason, name, lasting=error.lasting) from error.__cause__
    except ComoError:
        raise
    except UnidentifiedImageError as error:
        raise ImageError(f"not a readable {SUPPORTED} picture", name, lasting=True) from error
    except Image.DecompressionBombError as error:
        raise ImageTooLargeError(_over_limit(MAX_PIXELS), name, lasting=True) from error
    except ImportError as error:
        raise ImageError(f"its decoder is not installed properly ({error})", name) from error
    except MemoryError as error:
        raise ImageError("not enough memory to decode it", name) from error
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"damaged or cut off ({str(error).strip()})"
        raise ImageError(reason, name, lasting=getattr(error, "errno", None) is None) from error


def _over_limit(max_pixels: int) -> str:
    return f"larger than the limit of {max_pixels / 1e6:g} megapixels"


def _decode(
    image: Image.Image,
    max_side: int | None,
    region: Region | None,
    max_pixels: int,
    *,
    may_draft: bool,
) -> Picture:
    width, height = image.size
    if width * height > max_pixels:
        raise ImageTooLargeError(
            f"{width} × {height} pixels is {_over_limit(max_pixels)}", lasting=True
        )
    if width * height == 0:
        raise ImageError("the picture has no pixels", lasting=True)
    wanted_side = min(max(region[2:]), max(image.size)) if region else max(image.size)
    spare = wanted_side / max_side if max_side else 1
    if may_draft and spare >= 2:  # JPEG decodes at 1/2, 1/4 or 1/8; HEIC may hold a small copy.
        image.draft(None, (max(1, int(width / spare)), max(1, int(height / spare))))
        spare *= max(image.size) / max(width, height)
    # Powers of two, as JPEG has them, so that every format reduces alike.
    reduction = 1 << (max(1, int(spare)).bit_length() - 1)

    # A progressive JPEG is held whole while it is decoded, whatever size is asked of it.
    held = width * height if image.info.get("progressive") else image.width * image.height
    with _DECODING.room_for(held):
        image.load()
        orientation = _orientation(image)
        shown = to_srgb(image, reduction)
        if may_draft and shown is not image:
            image.im = Image.new("1", (1, 1)).im  # Frees the pixels before others take the room.
    if orientation in _UPRIGHT:
        shown = shown.transpose(_UPRIGHT[orientation])
    if orientation in _SIDEWAYS:
        width, height = height, width

    if region:
        left, top, right, bottom = _clipped(region, width, height)
        scale = max(shown.size) / max(width, height)
        width, height = right - left, bottom - top
        size = scaled_size(width, height, scale)
        left = min(round(left * scale), shown.width - size[0])
        top = min(round(top * scale), shown.height - size[1])
        shown = shown.crop((left, top, left + size[0], top + size[1]))
    rgb = np.asarray(shown)
    if max_side and max(width, height) > max_side:
        rgb = resized(rgb, scaled_size(width, height, max_side / max(width, height)))
    return Picture(rgb, width, height)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged EXIF must not lose the picture.
        return 1


def _clipped(region: Region, width: int, height: int) -> tuple[int, int, int, int]:
    x, y, region_width, region_height = region
    left, top = max(x, 0), max(y, 0)
    right, bottom = min(x + region_width, width), min(y + region_height, height)
    if left >= right or top >= bottom:
        raise InputError(
            f"The region {x},{y},{region_width},{region_height} (x, y, width, height) "
            f"covers no part of the {width} × {height} picture."
        )
    return left, top, right, bottom


class _PixelBudget:
    """Bounds the pixels that all threads hold at once. A larger picture is decoded alone."""

    def __init__(self, pixels: int) -> None:
        self._capacity = self._free = pixels
        self._changed = threading.Condition()

    @contextmanager
    def room_for(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self._capacity)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._changed:
                self._free += pixels
                self._changed.notify_all()


_DECODING = _PixelBudget(120_000_000)
