"""What every decoder offers."""

from abc import ABC, abstractmethod
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from PIL import Image

from comosearch.common.errors import ImageError
from comosearch.images.metadata import Metadata


class Decoder(ABC):
    """An open file, at one of its frames. Making one reads the header, and no pixels."""

    format: str
    stored_size: tuple[int, int]
    orientation = 1
    """How to set the decoded pixels upright, as EXIF numbers it."""
    animated = False
    """Its frames are moments of one scene, not pages."""
    partial = False
    """The file holds more than its frames show."""
    broken = False
    """Counting its frames ended at a break."""
    _spare = 1.0

    @property
    def size(self) -> tuple[int, int]:
        """The frame's width and height, upright."""
        return turned(self.stored_size, self.orientation)

    @property
    def revised_in(self) -> int:
        """The earliest `READER` that is sure to have given frame 0 the pixels that it has now."""
        return 1

    @property
    def pixels_held(self) -> int:
        """The memory that decoding takes, in pixels of four bytes."""
        return self.stored_size[0] * self.stored_size[1]

    def count_frames(self) -> int:
        return 1

    def seek(self, frame: int) -> None:  # noqa: B027
        """Go to a later frame."""

    def draft(self, spare: float) -> None:
        """Allow the frame to be decoded up to `spare` times smaller, if that is quicker."""
        self._spare = spare

    @abstractmethod
    def decode(self) -> Image.Image:
        """The frame's pixels, with any "icc_profile" or "colour_space" in their `info`."""

    @abstractmethod
    def metadata(self) -> Metadata: ...

    def close(self) -> None:
        """Let go of the pixels, and of all else. The file stays open: it is the caller's."""
        vars(self).clear()


class MissingExtraError(ImageError):
    """The file's decoder is optional, and is not installed."""


def turned(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return size[::-1] if orientation in (5, 6, 7, 8) else size


def library(name: str) -> ModuleType:
    """Import a decoding library. However that fails, the file is not to blame."""
    try:
        return import_module(name)
    except Exception as error:
        raise ImportError(f"{name}: {error}") from error


def require_formats_extra(module: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError("needs the 'formats' extra: pip install \".[formats]\"")
