"""CoMo written straight from its definition, one block at a time, to check the kernels."""

import cv2
import numpy as np

HUES = [
    (0, 0, 5, 10),
    (5, 10, 35, 50),
    (35, 50, 70, 85),
    (70, 85, 150, 165),
    (150, 165, 195, 205),
    (195, 205, 265, 280),
    (265, 280, 315, 330),
    (315, 330, 360, 360),
]
PALE, VIVID = (0, 0, 10, 75), (10, 75, 255, 255)
DIM, MIDDLE, BRIGHT = (0, 0, 10, 75), (10, 75, 180, 220), (180, 220, 255, 255)
LOW, HIGH = (0, 0, 68, 188), (68, 188, 255, 255)


def member(x, trapezoid):
    a, b, c, d = trapezoid
    if b <= x <= c:
        return 1.0
    if a <= x < b:
        return (x - a) / (b - a)
    return (d - x) / (d - c) if c < x <= d else 0.0


def hsv(r, g, b):
    high, low = max(r, g, b), min(r, g, b)
    d = high - low
    if d == 0:
        h = 0
    elif high == r:
        h = 60 * (g - b) / d + (359 if g < b else 0)
    elif high == g:
        h = 119 + 60 * (b - r) / d
    else:
        h = 239 + 60 * (r - g) / d
    return int(h), int(255 - 255 * (low / high)) if high else 0, high


def colour_bins(r, g, b):
    h, s, v = hsv(r, g, b)
    ten = np.zeros(10)
    for number, hue in enumerate(HUES):
        for saturation in (PALE, VIVID):
            for value in (DIM, MIDDLE, BRIGHT):
                if value == DIM:
                    colour = 2
                elif saturation == PALE:
                    colour = 1 if value == MIDDLE else 0
                else:
                    colour = 3 + number % 7
                ten[colour] += min(member(h, hue), member(s, saturation), member(v, value))
    light = min(member(s, LOW), member(v, HIGH))
    normal = min(member(s, HIGH), member(v, HIGH))
    dark = min(member(s, LOW), member(v, LOW)) + min(member(s, HIGH), member(v, LOW))
    return np.concatenate([ten[:3], np.outer(ten[3:], [light, normal, dark]).ravel()])


def blocks(rgb):
    height, width = rgb.shape[:2]
    if min(height, width) < 40:
        rows, columns, h, w = height // 2, width // 2, 2, 2
    else:
        rows = columns = 40 if min(height, width) >= 80 else 20
        h, w = height // rows // 2 * 2, width // columns // 2 * 2
    for row, column in np.ndindex(rows, columns):
        yield rgb[row * h : (row + 1) * h, column * w : (column + 1) * w].astype(float)


def hu_invariants(grey, balanced):
    hu = cv2.HuMoments(cv2.moments(grey.astype(np.uint8))).ravel()
    if not balanced or hu[0] < 1e-9:
        return hu
    relative = hu / hu[0] ** np.array([0, 2, 3, 3, 6, 4, 6])
    return np.sign(relative) * np.abs(relative) ** (1 / 8)


def grey_values(rgb):
    return np.floor(0.114 * rgb[..., 2] + 0.587 * rgb[..., 1] + 0.299 * rgb[..., 0] + 0.5)


def histogram(rgb, parameters):
    bins = np.zeros((6, 24))
    for block in blocks(rgb):
        grey = grey_values(block)
        shares = np.unique(grey, return_counts=True)[1] / grey.size
        if -(shares * np.log2(shares)).sum() < parameters.min_entropy_bits:
            continue
        weights = parameters.moment_weights
        gaps = parameters.texture_centres - hu_invariants(grey, balanced=weights is not None)
        distances = np.linalg.norm(gaps if weights is None else gaps * weights, axis=1)
        classes = distances / distances.max() < parameters.texture_thresholds
        bins[classes] += colour_bins(*(int(mean) for mean in block.mean(axis=(0, 1))))
    return bins.ravel() / (bins.sum() or 1)


def quantise(bins, parameters):
    gaps = np.abs(bins.reshape(6, 24, 1) - parameters.quantisation_levels[:, None])
    return gaps.argmin(axis=2).ravel() * bins.any()
