"""Hu, Zernike and Legendre moments of each colour channel of a region.

All three are combinations of geometric moments, so one pass over the pixels serves any of them
and no polynomial is evaluated at a pixel.
"""

from functools import cache
from math import comb

import numpy as np
from numpy.polynomial.legendre import leg2poly

from comosearch.annotate.regions import Regions
from comosearch.common.jit import fast_kernel
from comosearch.como.texture import RUN, hu_invariants

MAX_ORDER = 20
"""Beyond this, the combinations cancel more digits than a float has."""

_HU_POWERS = ((0, 1, 0, 2, 1, 0, 3, 2, 1, 0), (0, 0, 1, 0, 1, 2, 0, 1, 2, 3))


def hu(regions: Regions) -> np.ndarray:
    """Hu's seven invariants for each of R, G and B: (regions, 21).

    Unchanged by shifting, scaling and turning. Mirroring changes the sign of the seventh.
    """
    moments = _geometric_moments(regions, regions.centres, np.ones((regions.count, 2)), 3)
    moments = moments[:, :, *_HU_POWERS].reshape(-1, 10)
    invariants = np.empty((len(moments), 7))
    given, found = np.zeros((10, RUN)), np.empty((7, RUN))
    for start in range(0, len(moments), RUN):
        count = min(RUN, len(moments) - start)
        given[:, :count] = moments[start : start + RUN].T
        hu_invariants(given.reshape(-1), count, found.reshape(-1))
        invariants[start : start + RUN] = found[:, :count].T
    return invariants.reshape(regions.count, -1)


def zernike(regions: Regions, order: int = 4) -> np.ndarray:
    """Magnitudes Z00, Z11, Z20, Z22 … for each of R, G and B: (regions, 27) at order 4.

    The unit disc is the smallest about the centroid that holds the region. Sums are divided by
    the region's area, so that Z00 is a channel's mean over π, with white at 1. Unchanged by
    shifting, scaling, turning and mirroring.
    """
    region, y, start, end = regions.runs.T
    centre_x, centre_y = regions.centres[region].T
    reach = np.maximum(centre_x - start, end - 1 - centre_x) ** 2 + (y - centre_y) ** 2
    radii = np.zeros(regions.count)
    np.maximum.at(radii, region, reach)
    radii = np.repeat(np.sqrt(radii)[:, None] + 0.5, 2, axis=1)
    moments = _geometric_moments(regions, regions.centres, radii, order)
    magnitudes = np.abs(moments.reshape(3 * regions.count, -1) @ _zernike_weights(order))
    return magnitudes.reshape(regions.count, -1) / (255 * regions.areas[:, None])


def legendre(regions: Regions, order: int = 3) -> np.ndarray:
    """L00, L01 … with p + q ≤ `order` for each of R, G and B: (regions, 30) at order 3.

    The bounding box is mapped to [−1, 1]², p goes with x, and white is 1. Unchanged by shifting
    and scaling.
    """
    corners, sizes = regions.boxes[:, :2], regions.boxes[:, 2:] - regions.boxes[:, :2]
    half = (sizes - 1) / 2
    moments = _geometric_moments(regions, corners + half, np.maximum(half, 0.5), order)
    weights = _legendre_weights(order)
    wanted = np.add.outer(np.arange(order + 1), np.arange(order + 1)) <= order
    values = (weights @ moments @ weights.T)[:, :, wanted].reshape(regions.count, -1)
    return values / (255.0 * sizes.prod(axis=1, keepdims=True))


@cache
def _legendre_weights(order: int) -> np.ndarray:
    """Row p holds the coefficients of (2p + 1) P_p(x)."""
    weights = np.zeros((order + 1, order + 1))
    for p in range(order + 1):
        weights[p, : p + 1] = leg2poly([0] * p + [2 * p + 1])
    return weights


@cache
def _zernike_weights(order: int) -> np.ndarray:
    """A column for each (n, m): the coefficients of x^p y^q in (n + 1) / π × V*_nm."""
    columns = []
    for n in range(order + 1):
        for m in range(n % 2, n + 1, 2):
            weights = np.zeros((order + 1, order + 1), complex)
            # Each radial term is (x² + y²)^k (x − iy)^m, and both factors expand binomially.
            for s in range((n - m) // 2 + 1):
                k = (n - m) // 2 - s
                radial = (-1) ** s * comb(n - s, s) * comb(n - 2 * s, k)
                for a, b in np.ndindex(k + 1, m + 1):
                    q = 2 * a + b
                    weights[2 * k + m - q, q] += radial * comb(k, a) * comb(m, b) * (-1j) ** b
            columns.append(weights.reshape(-1) * (n + 1) / np.pi)
    return np.column_stack(columns)


def _geometric_moments(
    regions: Regions, origins: np.ndarray, units: np.ndarray, order: int
) -> np.ndarray:
    """Σ value x^p y^q as (regions, 3, p, q), for p + q ≤ `order`, in each region's own frame."""
    if not 0 <= order <= MAX_ORDER:
        raise ValueError(f"Expected an order from 0 to {MAX_ORDER}; got {order}.")
    moments = np.zeros((regions.count, 3, order + 1, order + 1))
    _add_runs(regions.rgb.reshape(len(regions.rgb), -1), regions.runs, origins, 1 / units, moments)
    return moments


@fast_kernel
def _add_runs(
    rows: np.ndarray, runs: np.ndarray, origins: np.ndarray, scales: np.ndarray, moments: np.ndarray
) -> None:
    terms, width = moments.shape[2], rows.shape[1] // 3
    reds, greens, blues, xs = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
    for run in range(len(runs)):
        region, row, start = runs[run, 0], runs[run, 1], runs[run, 2]
        length = runs[run, 3] - start
        pixels = rows[row, 3 * start :]
        left, scale = start - origins[region, 0], scales[region, 0]
        for i in range(length):
            reds[i], greens[i], blues[i] = pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]
            xs[i] = (left + i) * scale
        y = (row - origins[region, 1]) * scales[region, 1]
        for p in range(terms):
            red = green = blue = 0.0
            for i in range(length):
                red, green, blue = red + reds[i], green + greens[i], blue + blues[i]
                reds[i], greens[i], blues[i] = reds[i] * xs[i], greens[i] * xs[i], blues[i] * xs[i]
            for q in range(terms - p):
                moments[region, 0, p, q] += red
                moments[region, 1, p, q] += green
                moments[region, 2, p, q] += blue
                red, green, blue = red * y, green * y, blue * y
