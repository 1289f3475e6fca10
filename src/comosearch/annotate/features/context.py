"""Where a region lies in its picture, and what lies around it."""

import cv2
import numpy as np

from comosearch.annotate.regions import Regions

_BANDS = 6


def position(regions: Regions) -> np.ndarray:
    """How a region's pixels spread from top to bottom, and its extent as shares of the picture."""
    height, width = regions.labels.shape
    region, y, start, end = regions.runs.T
    bands = np.zeros((regions.count, _BANDS))
    np.add.at(bands, (region, y * _BANDS // height), (end - start) / regions.areas[region])
    left, top, right, bottom = (regions.boxes / (width, height, width, height)).T
    share = regions.areas / (width * height)
    filled = share / ((right - left) * (bottom - top))
    middle = regions.centres[:, 1] / height
    return np.column_stack(
        [np.sqrt(bands), top, bottom, middle, right - left, np.sqrt(share), filled]
    )


def energies(regions: Regions) -> np.ndarray:
    """The mean and deviation of colour, and of edge and line strength at three scales."""
    maps = regions.appearance
    means, squares = np.hsplit(regions.means(np.dstack([maps, maps * maps]), 2), 2)
    return np.hstack([means, np.sqrt((squares - means * means).clip(0))])


def surroundings(regions: Regions) -> np.ndarray:
    """Mean colour and texture near a region, above it, below it, beside it and everywhere."""
    maps = regions.appearance
    height, width = maps.shape[:2]
    sums = cv2.integral(maps, sdepth=cv2.CV_64F).reshape(height + 1, width + 1, -1)
    left, top, right, bottom = regions.boxes.T / 4
    reach = max(height, width) / 8
    zero = np.zeros(regions.count)
    windows = (
        np.array(
            [
                (left - reach / 2, top - reach / 2, right + reach / 2, bottom + reach / 2),
                (left - reach, top - 2 * reach, right + reach, top),
                (left - reach, bottom, right + reach, bottom + 2 * reach),
                (zero, top, zero + width, bottom),
                (zero, zero, zero + width, zero + height),
            ]
        )
        .round()
        .astype(int)
        .transpose(1, 2, 0)
    )
    x0, y0 = windows[0].clip(0, width - 1), windows[1].clip(0, height - 1)
    x1, y1 = windows[2].clip(x0 + 1, width), windows[3].clip(y0 + 1, height)
    totals = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
    return (totals / ((x1 - x0) * (y1 - y0))[..., None]).reshape(regions.count, -1)
