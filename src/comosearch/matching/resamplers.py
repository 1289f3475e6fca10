"""The ways in which programs resize a picture, and which of them made a given one."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from PIL import Image

from comosearch.common.arrays import pixels_of
from comosearch.images.encoding import Encoding
from comosearch.matching.convolution import (
    CATMULL_ROM,
    LANCZOS,
    MITCHELL,
    TRIANGLE,
    Filter,
    convolved,
)
from comosearch.matching.windows import Window, trimmed

Resampler = Callable[[Window], np.ndarray]

_GAMMA = 2.2
_LIGHT = (np.arange(256, dtype=np.float32) / 255) ** _GAMMA


def _by_filter(filter: Filter, window: Window) -> np.ndarray:
    return convolved(window.source, window.target.shape[1::-1], filter, window.box)


def _by_pillow(method: Image.Resampling, window: Window) -> np.ndarray:
    size = window.target.shape[1::-1]
    return pixels_of(Image.fromarray(window.source).resize(size, method, window.box))


def _by_opencv(method: int, window: Window) -> np.ndarray:
    left, top, right, bottom = window.box
    height, width = window.target.shape[:2]
    if method == cv2.INTER_AREA or (left, top, bottom, right) == (0, 0, *window.source.shape[:2]):
        part = window.source[round(top) : round(bottom), round(left) : round(right)]
        return cv2.resize(
            part if part.size else window.source, (width, height), interpolation=method
        )
    across, down = (right - left) / width, (bottom - top) / height
    centre = -0.499 if method == cv2.INTER_NEAREST else np.array([across, down]) / 2 - 0.5
    mapping = np.column_stack([np.diag([across, down]), np.array([left, top]) + centre])
    return cv2.warpAffine(
        window.source, mapping, (width, height), flags=method | cv2.WARP_INVERSE_MAP
    )


def _in_linear_light(window: Window) -> np.ndarray:
    """As GIMP does it, which keeps fine bright detail brighter."""
    planes = (window._replace(source=cv2.LUT(each, _LIGHT)) for each in cv2.split(window.source))
    light = cv2.merge([_by_pillow(Image.Resampling.BICUBIC, plane) for plane in planes])
    return cv2.convertScaleAbs(cv2.pow(light.clip(0), 1 / _GAMMA), alpha=255)


_RESAMPLERS: list[Resampler] = [
    *(partial(_by_filter, filter) for filter in (LANCZOS, CATMULL_ROM, TRIANGLE, MITCHELL)),
    *(
        partial(_by_pillow, Image.Resampling[name])
        for name in ("HAMMING", "BOX", "NEAREST", "MKS2013")
    ),
    *(
        partial(_by_opencv, getattr(cv2, f"INTER_{name}"))
        for name in ("AREA", "LINEAR", "CUBIC", "LANCZOS4", "NEAREST")
    ),
    _in_linear_light,
]
USUAL = _RESAMPLERS[0]


def likeliest(window: Window, encoding: Encoding) -> Resampler:
    """The one that comes nearest to an RGB window's target, which has that encoding."""
    source, target = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in window[:2])
    grey = Window(source, target, window.box)

    def comparable(pixels: np.ndarray) -> np.ndarray:
        """An encoder that cannot be repeated takes detail away, and would favour the softest."""
        if encoding.is_known:
            return trimmed(pixels)
        return trimmed(cv2.GaussianBlur(pixels.astype(np.float32), (5, 5), 1))

    def miss(resample: Resampler) -> float:
        found = cv2.norm(comparable(encoding.applied_to(resample(grey))), wanted)
        return found * (1.05 if resample is _in_linear_light else 1)  # It is rare, and slow.

    wanted = comparable(target)
    return min(_RESAMPLERS, key=miss)
