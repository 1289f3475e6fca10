"""From a decoder's frame to upright sRGB pixels of the size wanted, in bounded memory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import Image

from comosearch.common.arrays import pixels_of, resized, scaled_size
from comosearch.common.errors import InputError
from comosearch.images.colours import to_srgb
from comosearch.images.decoders.base import Decoder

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


@dataclass(frozen=True)
class Picture:
    """Upright sRGB pixels, perhaps reduced, with the size that they have in full."""

    rgb: np.ndarray
    width: int
    height: int
    alpha: np.ndarray | None = None
    """Opacity, if it was asked for and the picture is not opaque. `rgb` then has no background."""


def render(
    decoder: Decoder,
    max_side: int | None,
    region: Region | None = None,
    *,
    alpha: bool = False,
    managed: bool = True,
    last: bool = False,
) -> Picture:
    """Decode the current frame. After the `last` that is wanted, the decoder is closed."""
    (width, height), orientation = decoder.size, decoder.orientation
    full_side = max(width, height)
    wanted_side = min(max(region[2:]), full_side) if region else full_side
    spare = wanted_side / max_side if max_side else 1
    if spare >= 2:
        decoder.draft(spare)
    with _DECODING.room_for(decoder.pixels_held):
        shown = decoder.decode()
        spare *= max(shown.size) / full_side
        # Powers of two, as JPEG has them, so that every format reduces alike.
        reduction = 1 << (max(1, int(spare)).bit_length() - 1)
        shown = to_srgb(shown, reduction, keep_alpha=alpha, managed=managed)
        if last:
            decoder.close()  # Frees the pixels before others take the room.
    if orientation in _UPRIGHT:
        shown = shown.transpose(_UPRIGHT[orientation])

    pixels = pixels_of(shown)
    if region:
        left, top, right, bottom = _clipped(region, width, height)
        scale = max(shown.size) / full_side
        width, height = right - left, bottom - top
        size = scaled_size(width, height, scale)
        left = max(0, min(round(left * scale), shown.width - size[0]))
        top = max(0, min(round(top * scale), shown.height - size[1]))
        pixels = pixels[top : top + size[1], left : left + size[0]].copy()
    scale = min(1, max_side / max(width, height)) if max_side else 1
    pixels = resized(pixels, scaled_size(width, height, scale))
    if pixels.shape[2] == 3:
        return Picture(pixels, width, height)
    opacity = pixels[..., 3].copy()
    return Picture(pixels[..., :3].copy(), width, height, opacity if opacity.min() < 255 else None)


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


class PixelBudget:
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


_DECODING = PixelBudget(120_000_000)
