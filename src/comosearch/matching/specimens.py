"""A file that is open for comparing: its inventory, and its pixels at the sizes wanted."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Self

import numpy as np

from comosearch.common.arrays import halved
from comosearch.common.errors import ImageError
from comosearch.images import Picture, load_frames, load_picture
from comosearch.images.inventory import take_inventory
from comosearch.images.reading import explained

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
        self._managed = True
        self._pictures: dict[tuple[bool, int], Picture] = {}
        self._previews: dict[bool, np.ndarray] = {}
        with blamed_on(path):
            file.seek(0)
            self.size = len(data := file.read())
            self.inventory = take_inventory(file, data)
        self.header, self.encoding = self.inventory.header, self.inventory.encoding
        self.pixels = self.header.width * self.header.height
        self.is_raw = self.header.format == "RAW"
        self.is_from_a_camera = bool(self.header.camera or self.header.taken)

    def beside(self, other: "Specimen") -> Self:
        """Itself, in the colours in which it is best compared with the other.

        Converting a profile that they share would clip their colours and spread their errors.
        """
        view, profile = copy.copy(self), self.inventory.rgb_profile
        view._managed = profile is None or profile != other.inventory.rgb_profile
        return view

    def picture(self, at_least: int | None = None) -> Picture:
        """The first frame, with its opacity apart.

        If a longer side of `at_least` will do, a JPEG may come at a half, a quarter or an eighth.
        """
        side, reduction = max(self.header.width, self.header.height), 1
        if at_least and self.header.format == "JPEG":
            whole = math.gcd(self.header.width, self.header.height, 8)
            reduction = min(whole, 1 << max(side // at_least, 1).bit_length() - 1)
        if (key := (self._managed, reduction)) not in self._pictures:
            self._pictures[key] = self._loaded(side // reduction, alpha=True)
        return self._pictures[key]

    @property
    def preview(self) -> np.ndarray:
        """The first frame as a viewer shows it, with at most about a megapixel."""
        if self._managed not in self._previews:
            self._previews[self._managed] = self._preview()
        return self._previews[self._managed]

    def _preview(self) -> np.ndarray:
        side = max(self.header.width, self.header.height)
        wanted = round(side * min(1, (_PREVIEW_PIXELS / self.pixels) ** 0.5))
        for (managed, _), picture in self._pictures.items():
            if picture.alpha is None and managed == self._managed:
                return halved(picture.rgb, wanted)
        while side >= 1.5 * wanted:
            side = -(-side // 2)  # As a JPEG is decoded, which spares resizing it.
        return self._loaded(side, alpha=False).rgb

    def _loaded(self, side: int, *, alpha: bool) -> Picture:
        with blamed_on(self._path):
            return load_picture(self._file, side, alpha=alpha, managed=self._managed)

    def later_frames(self) -> Iterator[Picture]:
        if self.header.frame_count > 1:
            with blamed_on(self._path):
                frames = load_frames(self._file, every=True, alpha=True)
                yield from (picture for number, picture in frames if number)


Files = tuple[Specimen, Specimen]


def extras_of(files: Files) -> list[set[str]]:
    """The kinds of asset that each has and the other lacks."""
    return [own.inventory.kinds_beyond(other.inventory) for own, other in (files, files[::-1])]


@contextmanager
def blamed_on(path: str) -> Iterator[None]:
    try:
        with explained():
            yield
    except ImageError as error:
        raise Unreadable(path, error.reason) from error
