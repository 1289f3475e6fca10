"""Colour features of a region."""

import cv2
import numpy as np

from comosearch import como as descriptor
from comosearch.annotate.regions import Regions
from comosearch.common.jit import fast_kernel

_HUES = 12
_CHROMAS = np.array([0, 5, 14, 34, 80], np.float32)
_SHADES = 4


def histogram(regions: Regions, bins: int = 16) -> np.ndarray:
    """The share of pixels in each bin of R, then G, then B: (regions, 48) with 16 bins.

    Unchanged by any rearrangement of the pixels, and by scaling.
    """
    if not 1 <= bins <= 256:
        raise ValueError(f"Expected 1 to 256 bins; got {bins}.")
    codes = cv2.LUT(regions.rgb, (np.arange(256) * bins >> 8).astype(np.uint8))
    return np.hstack([regions.histograms(plane, bins) for plane in cv2.split(codes)])


def como(regions: Regions) -> np.ndarray:
    """CoMo's 144 bins, before quantisation, for the bounding box with all else made black.

    CoMo leaves out flat blocks, so the black counts only along the region's edge.
    """
    return np.array([descriptor.histogram(rgb * mask[..., None]) for rgb, mask in regions.crops()])


def palette(regions: Regions) -> np.ndarray:
    """A joint histogram of hue, chroma and brightness, in which a pixel is shared between bins.

    The sharing makes it change smoothly with the light, as separate R, G and B bins do not.
    """
    return _palettes(regions, regions.runs, regions.count)


def layers(regions: Regions) -> np.ndarray:
    """The `palette` of a region's top, middle and bottom third, which a turntable leaves alone."""
    runs = regions.runs.copy()
    _, top, _, bottom = regions.boxes[runs[:, 0]].T
    runs[:, 0] = 3 * runs[:, 0] + 3 * (runs[:, 1] - top) // (bottom - top)
    return _palettes(regions, runs, 3 * regions.count).reshape(regions.count, -1)


def _palettes(regions: Regions, runs: np.ndarray, count: int) -> np.ndarray:
    counts = np.zeros((count, _SHADES, len(_CHROMAS), _HUES))
    _share_pixels(regions.pyramid[1], runs, counts)
    shares = np.hstack([counts[:, :, 0].sum(axis=2), counts[:, :, 1:].reshape(count, -1)])
    return shares / shares.sum(axis=1, keepdims=True).clip(1)


def _polar_table() -> np.ndarray:
    """For each Cr and Cb, its place among the chroma bins and among the hue bins."""
    red, blue = np.mgrid[-128:128, -128:128]
    chroma = np.interp(np.hypot(red, blue), _CHROMAS, np.arange(len(_CHROMAS)) * 0.9999)
    hue = (np.arctan2(red, blue) / (2 * np.pi) * _HUES + _HUES) % _HUES
    return np.dstack([chroma, hue]).astype(np.float32)


_POLAR = _polar_table()


@fast_kernel
def _share_pixels(halved: np.ndarray, runs: np.ndarray, counts: np.ndarray) -> None:
    for run in range(len(runs)):
        region, y, start, end = runs[run, 0], runs[run, 1] >> 1, runs[run, 2], runs[run, 3]
        for x in range(start >> 1, (end + 1) >> 1):
            weight = min(end, 2 * x + 2) - max(start, 2 * x)
            shade = halved[y, x, 0] * ((_SHADES - 1) / 255.001)
            chroma = _POLAR[halved[y, x, 1], halved[y, x, 2], 0]
            hue = _POLAR[halved[y, x, 1], halved[y, x, 2], 1]
            s, c, h = np.uint32(shade), np.uint32(chroma), np.uint32(hue)
            next_hue = np.uint32(h + 1 if h + 1 < _HUES else 0)
            for i in range(2):
                for j in range(2):
                    share = weight * abs(1 - i - (shade - s)) * abs(1 - j - (chroma - c))
                    counts[region, s + i, c + j, h] += share * (1 - (hue - h))
                    counts[region, s + i, c + j, next_hue] += share * (hue - h)
