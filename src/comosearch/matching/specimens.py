"""A file that is open for comparing: its inventory, and its pixels at the sizes wanted."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

import numpy as np

from comosearch.common.arrays import resized, scaled_size
from comosearch.common.errors import ImageError
from comosearch.images import Picture, load_frames, load_picture
from comosearch.images.inventory import take_inventory
from comosearch.images.reading import explained

_PREVIEW_SIDE = 1000


class Unreadable(ImageError):
    """Says which of two files is at fault."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(reason, path)
        self.path = path


class Specimen:
    """Whatever fails to be read raises `Unreadable`."""

    def __init__(self, file: IO[bytes], path: str = "") -> None:
        self._file, self._path = file, path
        with blamed_on(path):
            file.seek(0)
            self.size = len(data := file.read())
            self.inventory = take_inventory(file, data)
        self.header, self.encoding = self.inventory.header, self.inventory.encoding
        self.pixels = self.header.width * self.header.height
        self.is_raw = self.header.format == "RAW"
        self.is_from_a_camera = bool(self.header.camera or self.header.taken)

    @cached_property
    def picture(self) -> Picture:
        """The first frame at full size, with its opacity apart."""
        with blamed_on(self._path):
            return load_picture(self._file, alpha=True)

    @cached_property
    def preview(self) -> np.ndarray:
        """The first frame as a viewer shows it, about a megapixel large."""
        width, height = self.header.width, self.header.height
        side = max(
            _PREVIEW_SIDE, round(0.7 * _PREVIEW_SIDE * max(width, height) / self.pixels**0.5)
        )
        if "picture" not in vars(self) or self.picture.alpha is not None:
            with blamed_on(self._path):
                return load_picture(self._file, side).rgb
        return resized(
            self.picture.rgb, scaled_size(width, height, min(1, side / max(width, height)))
        )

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
