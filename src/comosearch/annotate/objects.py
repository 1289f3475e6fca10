"""Telling an object from the plain backdrop that it was photographed against."""

import cv2
import numpy as np

from comosearch.annotate.growing import grow_regions
from comosearch.annotate.regions import Regions
from comosearch.images import Source, pixels_of

_DEVIATIONS = 4
_MOST_SPREAD = 1.7  # Of a backdrop's colours, as a multiple of what light alone would cause.


def find_object(rgb: Source) -> np.ndarray | None:
    """The mask of the one object in a picture.

    The backdrop is the grown regions that have the colour of most of the picture's edge, and the
    object is the largest piece of what remains. Returns None if the edge has no one colour, or
    nothing stands out from it.
    """
    rgb = pixels_of(rgb)
    regions = Regions(rgb, grow_regions(rgb, merge=0.02, smallest=1 / 2000))
    colours = regions.pyramid[0]
    rim = np.ones(rgb.shape[:2], bool)
    margin = max(1, min(rim.shape) // 32)
    rim[margin:-margin, margin:-margin] = False
    edge = colours[rim].astype(float)

    centre = np.median(edge, axis=0)
    # Light and shade move a backdrop along its own tint, so a vivid one is known by hue alone.
    tint = np.array([0, *(centre[1:] - 128)])
    lighting = np.diag([7 + np.linalg.norm(tint) / 2, 2, 2]) ** 2 + np.outer(tint, tint) / 100
    # Start from the nearer half of the edge, since the object may reach into the rest.
    distances = _deviations(edge, centre, lighting)
    plain = distances <= np.median(distances)
    for _ in range(4):
        centre, spread = edge[plain].mean(axis=0), np.cov(edge[plain].T, bias=True) + lighting
        plain = _deviations(edge, centre, spread) <= 3
    excess = (np.linalg.det(spread) / np.linalg.det(lighting)) ** (1 / 6)
    if plain.mean() < 0.6 or excess > _MOST_SPREAD:
        return None

    stands_out = _deviations(regions.means(colours), centre, spread) > _DEVIATIONS
    pieces = stands_out[regions.labels - 1].view(np.uint8)
    closed = cv2.morphologyEx(pieces, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    mask = np.zeros_like(pieces)
    cv2.drawContours(mask, [max(outlines, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    # A gap as large as a cup's handle is part of the shape; smaller ones are markings.
    gaps = cv2.connectedComponents(mask & (closed == 0), connectivity=4)[1].astype(np.intp)
    mask[(gaps > 0) & (np.bincount(gaps.reshape(-1))[gaps] > 0.005 * mask.sum())] = 0
    return mask.view(bool) if mask.mean() > 0.01 and mask[rim].mean() < 0.4 else None


def _deviations(colours: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    offsets = colours - centre
    return np.sqrt(np.vecdot(offsets @ np.linalg.inv(spread), offsets))
