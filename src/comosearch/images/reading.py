"""The one path from a file to the picture that a good viewer would show."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from io import BytesIO, FileIO, TextIOBase
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError

from comosearch.common.errors import ComoError, ImageError, ImageTooLargeError, InputError
from comosearch.common.files import PathLike
from comosearch.images.decoders.base import Decoder
from comosearch.images.decoders.memory import InMemory
from comosearch.images.formats import SUPPORTED, open_decoder, require_within_limit
from comosearch.images.metadata import text_of
from comosearch.images.pixel_limit import MAX_PIXELS
from comosearch.images.rendering import Picture, Region, render
from comosearch.images.suffixes import DATABASE_SUFFIXES

Source = PathLike | bytes | IO[bytes] | Image.Image | np.ndarray

READER = 1
"""Rises when some file comes to be read differently, so that what was stored can catch up."""

_MOST_HELD = 128 << 20  # Bytes of one file.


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
    animated: bool = False
    """It has several frames, and they are not pages."""
    partial: bool = False
    """The file holds more than its frames show: sensor data, layers, or frames past a break."""
    broken: bool = False
    """Further frames were meant to follow, and cannot be reached."""
    revised_in: int = field(default=0, compare=False)
    """A `READER` before this one may have given frame 0 other pixels."""


def load_image(source: Source) -> np.ndarray:
    """Read a picture at full size, as upright sRGB: uint8 of shape (height, width, 3).

    `source` is a path, a file's bytes, an open binary file, a Pillow image or an array. Raises
    `ImageError`, with the reason, if it cannot be read.
    """
    return np.array(load_picture(source).rgb)


def load_picture(
    source: Source,
    max_side: int | None = None,
    *,
    region: Region | None = None,
    frame: int = 0,
    alpha: bool = False,
    managed: bool = True,
    max_pixels: int = MAX_PIXELS,
) -> Picture:
    """Read a picture, or a region of it, with its longer side reduced to at most `max_side`.

    Frame 0 is the first page or the primary picture. What is transparent lies on a plain
    background, unless `alpha` asks for the opacity to be kept apart. Unless `managed`, the
    colours stay in the space of the file's profile.
    """
    if isinstance(source, os.PathLike):  # An index's entry is a path that knows its frame.
        frame = frame or getattr(source, "frame", 0)
    with opened(source) as decoder:
        require_within_limit(decoder, max_pixels)
        if frame:
            if not 0 <= frame < (count := count_frames(decoder)):
                raise InputError(f"There is no frame {frame}: they run from 0 to {count - 1}.")
            decoder.seek(frame)
            require_within_limit(decoder, max_pixels)
        return render(decoder, max_side, region, alpha=alpha, managed=managed, last=True)


def read_header(source: Source) -> Header:
    """What a file says about itself, without decoding its pixels."""
    with opened(source) as decoder:
        metadata, count = decoder.metadata(), count_frames(decoder)
        return Header(
            decoder.format,
            *decoder.size,
            count,
            metadata.taken,
            metadata.camera,
            animated=decoder.animated and count > 1,
            partial=decoder.partial or decoder.broken,
            broken=decoder.broken,
            revised_in=decoder.revised_in,
        )


def count_frames(decoder: Decoder) -> int:
    """A file that breaks off among its frames still has its first."""
    if decoder.animated:  # Counting may take decoding.
        require_within_limit(decoder)
    try:
        return decoder.count_frames()
    except Exception as error:
        if not _explanation(error).lasting:
            raise
        decoder.broken = True
        return 1


@contextmanager
def opened(source: Source) -> Iterator[Decoder]:
    """The source's decoder. Whatever it raises within becomes an `ImageError`."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    with explained(name), ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            decoder = open_decoder(stack.enter_context(open_file(name)))
        elif isinstance(source, bytes | bytearray | memoryview):
            decoder = open_decoder(BytesIO(source))
        elif isinstance(source, np.ndarray):
            decoder = InMemory.of_array(source)
        elif isinstance(source, Image.Image):
            decoder = InMemory(source)
        elif hasattr(source, "read") and not isinstance(source, TextIOBase):
            decoder = open_decoder(_plain(source))
        else:
            raise InputError(
                "Expected one picture: a path, a file's bytes, a file open in binary mode, "
                f"a Pillow image or an array; got {type(source).__name__}."
            )
        yield stack.enter_context(closing(decoder))


def open_file(path: str) -> IO[bytes]:
    """Open an ordinary file for reading. A pipe or a device could block for ever."""
    path = os.path.expanduser(path)
    if not stat.S_ISREG(mode := os.stat(path).st_mode):
        raise ImageError("a folder, not a picture" if stat.S_ISDIR(mode) else "not a regular file")
    if path.lower().endswith(DATABASE_SUFFIXES):
        raise ImageError("a database, not a picture")
    return open(path, "rb")


class _Content(BytesIO):
    """A file's bytes. Its name may be all that shows it to be a camera's raw file."""

    name: str


def _plain(file: IO[bytes]) -> IO[bytes]:
    """Pillow takes a file's length from its descriptor.

    That is wrong for one in an archive, and asking for it moves a spooled upload to the disk.
    """
    if not hasattr(file, "seekable") or file.seekable():
        if isinstance(getattr(file, "raw", file), BytesIO | FileIO):
            return file
        file.seek(0)
    return _held(file)


def _held(file: IO[bytes]) -> IO[bytes]:
    content = _Content(file.read())
    content.name = getattr(file, "name", "")
    return content


def read_file(path: str) -> IO[bytes]:
    """For going through a file several times: a slow disk is read only once, unless it is huge."""
    file = open_file(path)
    if os.fstat(file.fileno()).st_size > _MOST_HELD:
        return file
    with file:
        return _held(file)


@contextmanager
def explained(name: str = "") -> Iterator[None]:
    """Turn whatever a decoder raises into an `ImageError` that gives the reason."""
    try:
        yield
    except ImageError as error:
        raise type(error)(error.reason, name, lasting=error.lasting) from error.__cause__
    except ComoError:
        raise
    except Exception as error:
        raise _explanation(error, name) from error


def _explanation(error: Exception, name: str = "") -> ImageError:
    if isinstance(error, ImageError):
        return error
    if isinstance(error, UnidentifiedImageError):
        return ImageError(f"not a readable {SUPPORTED} picture", name, lasting=True)
    if isinstance(error, Image.DecompressionBombError):  # WebP and GIF still ask Pillow.
        return ImageTooLargeError("larger than Pillow's MAX_IMAGE_PIXELS allows", name)
    if isinstance(error, MemoryError):
        return ImageError("not enough memory to decode it", name)
    if isinstance(error, ImportError | AttributeError):
        return ImageError(f"its decoder is not installed properly ({error})", name)
    if isinstance(error, OSError) and error.errno is not None:
        return ImageError(error.strerror or str(error), name)
    detail = error.args[0] if error.args and isinstance(error.args[0], bytes) else str(error)
    return ImageError(f"damaged or cut off ({text_of(detail)})", name, lasting=True)
