"""Doing again what may have been done to a picture: resizing it, and saving it as a JPEG."""

from collections.abc import Callable
from functools import partial
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from comosearch.images.encoding import Encoding

Size = tuple[int, int]
_QUALITIES = (*range(10, 95, 5), 72, 78, 82, 87, 88, 92)  # What programs offer or default to.


def _by_pillow(method: Image.Resampling, pixels: np.ndarray, size: Size) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).resize(size, method))


def _by_opencv(method: int, pixels: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(pixels, size, interpolation=method)


lanczos = partial(_by_pillow, Image.Resampling.LANCZOS)
_RESAMPLERS: list[Callable[[np.ndarray, Size], np.ndarray]] = [
    lanczos,
    *(partial(_by_pillow, Image.Resampling[name]) for name in ("BICUBIC", "BILINEAR", "BOX")),
    partial(_by_pillow, Image.Resampling.NEAREST),
    *(partial(_by_opencv, method) for method in (cv2.INTER_AREA, cv2.INTER_LINEAR)),
    *(partial(_by_opencv, method) for method in (cv2.INTER_CUBIC, cv2.INTER_NEAREST)),
]


def resized_like(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`source` at the size of `target`, by the resampler and the sharpening that come closest."""
    size = target.shape[1], target.shape[0]
    grey, wanted = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (source, target))
    # Smoothed, because encoding takes fine detail away and would favour the softest.
    wanted = _smoothed(wanted)

    def miss(resample: Callable[[np.ndarray, Size], np.ndarray]) -> tuple[float, float]:
        made = _smoothed(resample(grey, size))
        detail, error = made - _smoothed(made), wanted - made
        along, energy = _dot(detail, error), _dot(detail, detail) + 1
        amount = float(np.clip(along / energy, -0.6, 0.8))
        return _dot(error, error) - amount * (2 * along - amount * energy), amount

    (_, amount), best = min((miss(resample), at) for at, resample in enumerate(_RESAMPLERS))
    made = _RESAMPLERS[best](source, size)
    if abs(amount) < 0.05:
        return made
    return cv2.addWeighted(made, 1 + amount, cv2.GaussianBlur(made, (5, 5), 1), -amount, 0)


def _smoothed(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey.astype(np.float32, copy=False), (5, 5), 1)


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.einsum("ij,ij->i", first, second).sum(dtype=np.float64))


def encoded_like(rgb: np.ndarray, encoding: Encoding) -> np.ndarray:
    """What a JPEG with these tables makes of a picture."""
    assert encoding.steps is not None
    tables = encoding.steps.reshape(2, 64).astype(int).tolist()
    return _through_jpeg(rgb, qtables=tables, subsampling=encoding.subsampling)


def with_earlier_generation(rgb: np.ndarray, target: np.ndarray, encoding: Encoding) -> np.ndarray:
    """`rgb` as the JPEG that it was on its way to `target`, or itself if it was none."""
    source, wanted = _busiest_windows(rgb, target, 48)
    misses = {q: _miss(_through_jpeg(source, quality=q), wanted, encoding) for q in _QUALITIES}
    quality = min(misses, key=misses.__getitem__)
    is_found = misses[quality] < 0.5 * _miss(source, wanted, encoding)
    return _through_jpeg(rgb, quality=quality) if is_found else rgb


def miss_of_encoding(source: np.ndarray, target: np.ndarray, encoding: Encoding) -> float:
    """How far encoding `source` falls from `target`: not at all, if that is how it was made."""
    source, target = _busiest_windows(source, target, 384)
    return _miss(source, target, encoding)


def _miss(source: np.ndarray, target: np.ndarray, encoding: Encoding) -> float:
    made = source if encoding.steps is None else encoded_like(source, encoding)
    inner = np.s_[2:-2, 2:-2] if min(target.shape[:2]) > 8 else np.s_[:]  # Chroma spreads.
    return float(cv2.absdiff(made, target)[inner].mean())


def _busiest_windows(source: np.ndarray, target: np.ndarray, side: int) -> list[np.ndarray]:
    """The same whole blocks of each."""
    cells = np.abs(cv2.Laplacian(source[::16, ::16, 1].copy(), cv2.CV_32F))
    busy = cv2.blur(cells, (side // 16,) * 2, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    top, left = (16 * int(at) for at in np.unravel_index(busy.argmax(), busy.shape))
    return [rgb[top : top + side, left : left + side].copy() for rgb in (source, target)]


def _through_jpeg(rgb: np.ndarray, **options: object) -> np.ndarray:
    Image.fromarray(rgb).save(file := BytesIO(), "JPEG", **options)
    return np.asarray(Image.open(file, formats=["JPEG"]))
