"""Our limit on a picture's size, which rules our own calls to Pillow in place of its limit.

Pillow's refuses a 200-megapixel JPEG and a 48-megapixel AVIF, and can only be set for the whole
process, which belongs to the host program. So its check is wrapped, and stays as it was for all
other callers. A Pillow that lacks these private names goes by its own limit.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from PIL import Image

from comosearch.common.errors import ImageTooLargeError

MAX_PIXELS = 300_000_000

_is_our_call = ContextVar("is_our_call", default=False)


def refuse_above(size: tuple[int, int], max_pixels: int = MAX_PIXELS) -> None:
    width, height = size
    if width * height > max_pixels:
        limit = f"the limit of {max_pixels / 1e6:g} megapixels"
        raise ImageTooLargeError(f"{width} × {height} pixels is larger than {limit}", lasting=True)


@contextmanager
def our_pixel_limit() -> Iterator[None]:
    token = _is_our_call.set(True)
    try:
        yield
    finally:
        _is_our_call.reset(token)


def lift_avif_limit(image: Any) -> None:
    """Pillow hands its limit to libavif with each frame. Given 0, libavif keeps its own."""
    with suppress(AttributeError):
        get_frame = image._decoder.get_frame
        image._decoder = SimpleNamespace(
            get_frame=lambda frame, *limit: get_frame(frame, *[0] * len(limit))
        )


def _check(size: tuple[int, int], **options: bool) -> None:
    if _is_our_call.get():
        refuse_above(size)
    else:
        _pillows_check(size, **options)


with suppress(AttributeError):
    _pillows_check = Image._decompression_bomb_check
    Image._decompression_bomb_check = _check
