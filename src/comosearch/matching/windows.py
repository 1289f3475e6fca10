"""The same part of two whole frames, on which an idea can be tried at little cost."""

from typing import NamedTuple

import cv2
import numpy as np

Box = tuple[float, float, float, float]

_MARGIN = 16  # Where a window's own edge changes what resampling gives.


class Window(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    box: Box
    """The left, top, right and bottom of `target`, in the pixels of `source`."""

    @classmethod
    def whole(cls, source: np.ndarray, target: np.ndarray) -> "Window":
        return cls(source, target, (0, 0, source.shape[1], source.shape[0]))

    @classmethod
    def busiest(cls, source: np.ndarray, target: np.ndarray, side: int) -> "Window":
        return cls.whole(source, target).busiest_part(side)

    def busiest_part(self, side: int) -> "Window":
        """About `side` pixels square in `target`, and starting where one of its blocks does."""
        source, target, box = self
        # Corners say more than edges, such as a table's rules.
        corners = cv2.Sobel(target[::4, ::4, 1].copy(), cv2.CV_32F, 1, 1)
        cells = cv2.boxFilter(np.abs(corners), -1, (4, 4), anchor=(0, 0))[::4, ::4].copy()
        busy = cv2.blur(cells, (side // 16,) * 2, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
        corner = np.unravel_index(busy.argmax(), busy.shape)
        own, theirs, ends = [], [], []
        for axis in (0, 1):
            origin = box[1 - axis]
            scale = (box[3 - axis] - origin) / target.shape[axis]
            start, end = _span(16 * int(corner[axis]), side, target.shape[axis], scale)
            near, far = origin + start * scale, origin + end * scale
            first, last = int(near), min(int(np.ceil(far)), source.shape[axis])
            own.append(slice(start, end))
            theirs.append(slice(first, last))
            ends.append((near - first, min(far, last) - first))
        (top, bottom), (left, right) = ends
        return Window(source[*theirs].copy(), target[*own].copy(), (left, top, right, bottom))


def trimmed(pixels: np.ndarray) -> np.ndarray:
    """A window without its margin, in whole blocks."""
    down, across = (
        slice(_MARGIN, (side - 6) // 16 * 16) if side > 4 * _MARGIN else slice(None)
        for side in pixels.shape[:2]
    )
    return pixels[down, across]


def _span(start: int, side: int, length: int, scale: float) -> tuple[int, int]:
    """Ends near those wanted, which fall as nearly as they can between the source's pixels."""
    if length <= 1.25 * side:
        return 0, length

    def nearest(places: np.ndarray, wanted: int) -> int:
        miss = np.abs(places * scale - (places * scale).round())
        return int(places[(miss + np.abs(places - wanted) / 2000).argmin()])

    start = nearest(np.arange(0, length - side + 1, 16), start)
    return start, nearest(np.arange(start + side * 3 // 4, length + 1), start + side)
