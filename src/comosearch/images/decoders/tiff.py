"""TIFF, page by page."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import IO

from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory
from PIL.TiffImagePlugin import TiffImageFile

from comosearch.images.colours import colours_revised_in
from comosearch.images.decoders.base import Decoder, turned
from comosearch.images.decoders.opencv import decode_with_opencv
from comosearch.images.decoders.pillow import orientation_of
from comosearch.images.metadata import Metadata, tiff_metadata
from comosearch.images.pixel_limit import our_pixel_limit

_MOST_DIRECTORIES = 20_000
_PHOTOSHOP_LAYERS = 37724
_PREVIEW_OR_MASK = 0b101


class Tiff(Decoder):
    """Both libraries set a TIFF upright themselves, so `orientation` stays 1."""

    format = "TIFF"

    @our_pixel_limit()
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._image: TiffImageFile | None = None
        with suppress(SyntaxError):
            self._image = TiffImageFile(file)
        if self._image and _is_page(self._image.tag_v2):
            self._go_to(0, self._image.tag_v2.offset)
        else:
            self.seek(0)

    @property
    def revised_in(self) -> int:
        page = self._page
        if not page or self._place or self.stored_size != page.size:
            return 1
        return colours_revised_in(page)

    @property
    def image(self) -> TiffImageFile | None:
        """The present page, unless Pillow has no mode for its samples."""
        return self._page

    def count_frames(self) -> int:
        return len(self._pages)

    def seek(self, frame: int) -> None:
        self._go_to(*self._pages[frame])

    @our_pixel_limit()
    def decode(self) -> Image.Image:
        if not self._page:
            return decode_with_opencv(self._content, self._place)
        profile = self._page.tag_v2.get(Base.InterColorProfile)
        self._page.load()
        self._page.info["icc_profile"] = profile  # Not that of an earlier page.
        return self._page

    def metadata(self) -> Metadata:
        return tiff_metadata(self._file)

    @our_pixel_limit()
    def _go_to(self, place: int, offset: int | None) -> None:
        self._place, self._page = place, None
        if self._image:
            with suppress(SyntaxError):  # Pillow has no mode for this page's samples.
                self._image.seek(place)
                self._page = self._image
        if self._page:
            tags, orientation = self._page.tag_v2, orientation_of(self._page)
        else:
            tags = next(directories(self._file, offset))
            orientation = tags.get(Base.Orientation, 1)
        self.partial |= _PHOTOSHOP_LAYERS in tags
        self.stored_size = turned((tags[Base.ImageWidth], tags[Base.ImageLength]), orientation)

    @cached_property
    def _pages(self) -> list[tuple[int, int | None]]:
        """The place in the file's chain, and the offset, of each page."""
        pages = []
        for place, tags in enumerate(islice(directories(self._file), _MOST_DIRECTORIES)):
            if _is_page(tags):
                pages.append((place, tags.offset))
            self.broken = bool(tags.next)  # The chain is cut off, or too long to follow.
        return pages or [(0, None)]

    @cached_property
    def _content(self) -> bytes:
        self._file.seek(0)
        return self._file.read()


def directories(file: IO[bytes], offset: int | None = None) -> Iterator[Directory]:
    """The chain of image file directories that starts at `offset`, or else the file's own."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(16)
    start = start if start[2] == 43 else start[:8]  # 43 marks a BigTIFF.
    offset, seen = offset or Directory(start).next, set()
    while offset and offset < end and offset not in seen:
        seen.add(offset)
        file.seek(offset)
        tags = Directory(start)
        tags.next = 0
        tags.load(file)
        if not tags:
            return
        yield tags
        offset = tags.next


def _is_page(tags: Directory) -> bool:
    kind = tags.get(Base.NewSubfileType, 0)
    return Base.ImageWidth in tags and not (isinstance(kind, int) and kind & _PREVIEW_OR_MASK)
