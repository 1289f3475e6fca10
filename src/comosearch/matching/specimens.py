"""A file that is open for comparing: its inventory, and its pixels at the sizes wanted."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

import numpy as np

from comosearch.common.errors import ImageError
from comosearch.images import Picture, load_frames, load_picture
from comosearch.images.inventory import take_inventory
from comosearch.images.reading import explained
from comosearch.matching.alignment import halved

_PREVIEW_PIXELS = 760_000


class Unreadable(ImageError):
    """Says which of two files is at fault."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(reason, path)
        self.path = path


class Specimen:
    """Whatever fails to be read raises `Unreadable`."""

    def __init__(self, file: IO[bytes], path: str = "") -> None:
        self._file, self._path = file, path
        self._pictures: dict[int, Picture] = {}
        with blamed_on(path):
            file.seek(0)
            self.size = len(data := file.read())
            self.inventory = take_inventory(file, data)
        self.header, self.encoding = self.inventory.header, self.inventory.encoding
        self.pixels = self.header.width * self.header.height
        self.is_raw = self.header.format == "RAW"
        self.is_from_a_camera = bool(self.header.camera or self.header.taken)

    def picture(self, at_least: int | None = None) -> Picture:
        """The first frame, with its opacity apart.

        If a longer side of `at_least` will do, a JPEG may come at a half, a quarter or an eighth.
        """
        side, reduction = max(self.header.width, self.header.height), 1
        if at_least and self.header.format == "JPEG":
            whole = math.gcd(self.header.width, self.header.height, 8)
            reduction = min(whole, 1 << max(side // at_least, 1).bit_length() - 1)
        if reduction not in self._pictures:
            with blamed_on(self._path):
                self._pictures[reduction] = load_picture(self._file, side // reduction, alpha=True)
        return self._pictures[reduction]

    @cached_property
    def preview(self) -> np.ndarray:
        """The first frame as a viewer shows it, with at most about a megapixel."""
        side = max(self.header.width, self.header.height)
        wanted = round(side * min(1, (_PREVIEW_PIXELS / self.pixels) ** 0.5))
        for picture in self._pictures.values():
            if picture.alpha is None:
                return halved(picture.rgb, wanted)
        with blamed_on(self._path):
            return load_picture(self._file, wanted).rgb

    def later_frames(self) -> Iterator[Picture]:
        if self.header.frame_count > 1:
            with blamed_on(self._path):
                frames = load_frames(self._file, every=True, alpha=True)
                yield from (picture for number, picture in frames if number)


@contextmanager
def blamed_on(path: str) -> Iterator[None]:
    try:
        with explained():
            yield
    except ImageError as error:
        raise Unreadable(path, error.reason) from error
