"""A picture divided into regions, with the measurements that several features share."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from comosearch.common.arrays import as_rgb
from comosearch.common.jit import fast_kernel, kernel
from comosearch.model.siglip import embed_regions


class Regions:
    """A uint8 (height, width, 3) picture and a map of its regions.

    `labels` is a mask, or numbers the regions from 1 with no gaps; 0 belongs to none. Without
    it, the whole picture is one region. Whatever is measured has a row for each region.
    """

    def __init__(self, rgb: np.ndarray, labels: np.ndarray | None = None) -> None:
        self.rgb = as_rgb(rgb)
        labels = np.ones(rgb.shape[:2], bool) if labels is None else np.asarray(labels)
        if labels.shape != rgb.shape[:2] or labels.dtype.kind not in "biu":
            raise ValueError(
                f"Expected a mask or integer labels of shape {rgb.shape[:2]}; "
                f"got {labels.dtype} of shape {labels.shape}."
            )
        if labels.min() < 0 or not 0 < int(labels.max()) <= labels.size:
            raise ValueError("Expected at least one region, and labels from 0 up with no gaps.")
        self.labels = np.array(labels, np.int32, order="C")
        self.count = int(labels.max())
        self.runs = _runs(self.labels)
        """Each stretch of one region along a row, (n, 4): region from 0, y, first x, end x."""
        self.areas = np.bincount(self.runs[:, 0], self.runs[:, 3] - self.runs[:, 2])
        if not self.areas.all():
            raise ValueError(f"Expected labels with no gaps; {self.areas.argmin() + 1} is unused.")

    @cached_property
    def boxes(self) -> np.ndarray:
        """Left, top, right and bottom, where the last two are just outside the region."""
        region, y, start, end = self.runs.T
        boxes = np.tile(np.array([self.labels.size] * 2 + [0, 0], np.int32), (self.count, 1))
        for side, values in enumerate((start, y, end, y + 1)):
            (np.minimum if side < 2 else np.maximum).at(boxes[:, side], region, values)
        return boxes

    @cached_property
    def centres(self) -> np.ndarray:
        """Centroids, as x, y."""
        region, y, start, end = self.runs.T
        sums = [np.bincount(region, at * (end - start)) for at in ((start + end - 1) / 2, y * 1.0)]
        return np.column_stack(sums) / self.areas[:, None]

    @cached_property
    def pyramid(self) -> list[np.ndarray]:
        """The picture as uint8 Y, Cr, Cb: at full size, then halved once, twice and three times."""
        levels = [cv2.cvtColor(self.rgb, cv2.COLOR_RGB2YCrCb)]
        for _ in range(3):
            levels.append(cv2.pyrDown(levels[-1]))
        return levels

    @cached_property
    def greys(self) -> list[np.ndarray]:
        """The brightness of each level of the pyramid."""
        return [cv2.extractChannel(level, 0) for level in self.pyramid]

    @cached_property
    def appearance(self) -> np.ndarray:
        """Maps at a quarter of the size: Y, Cr, Cb, then three log strengths for each scale."""
        colours = self.pyramid[2]
        maps = []
        for shift, grey in enumerate(self.greys[:3]):
            for across, down in ((1, 0), (0, 1), (1, 1)):
                strength = np.abs(cv2.Sobel(grey, cv2.CV_32F, across, down))
                for _ in range(2 - shift):
                    strength = cv2.pyrDown(strength)
                maps.append(strength)
        return np.dstack([colours.astype(np.float32), np.log(np.dstack(maps) + 2)])

    @cached_property
    def embeddings(self) -> np.ndarray:
        """SigLIP's embedding of the whole picture, and then of each region."""
        return embed_regions(self.rgb, self.labels)

    def crops(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each region's bounding box: its pixels, and the mask of those that belong to it."""
        for number, (left, top, right, bottom) in enumerate(self.boxes, 1):
            box = np.s_[top:bottom, left:right]
            yield self.rgb[box], self.labels[box] == number

    def histograms(self, codes: np.ndarray, bins: int, shift: int = 0) -> np.ndarray:
        """The share of each region's pixels with each of the uint8 `codes`.

        `codes` covers the picture at a size that has been halved `shift` times.
        """
        counts = np.zeros((self.count, bins), np.int32)
        _count_codes(self.runs, np.ascontiguousarray(codes), shift, counts)
        return counts / self.areas[:, None]

    def means(self, values: np.ndarray, shift: int = 0) -> np.ndarray:
        """Each region's mean of (height, width, n) `values`, halved in size `shift` times."""
        sums = np.zeros((self.count, values.shape[2]))
        _sum_values(self.runs, np.ascontiguousarray(values, dtype=np.float32), shift, sums)
        return sums / self.areas[:, None]


@kernel
def _runs(labels: np.ndarray) -> np.ndarray:
    height, width = labels.shape
    runs = np.empty((labels.size, 4), np.int32)
    count = 0
    for y in range(height):
        start = 0
        for x in range(1, width + 1):
            if x == width or labels[y, x] != labels[y, start]:
                if labels[y, start]:
                    runs[count, 0], runs[count, 1] = labels[y, start] - 1, y
                    runs[count, 2], runs[count, 3] = start, x
                    count += 1
                start = x
    return runs[:count].copy()


@kernel
def _count_codes(runs: np.ndarray, codes: np.ndarray, shift: int, counts: np.ndarray) -> None:
    for run in range(len(runs)):
        region, y = np.uint64(runs[run, 0]), np.uint64(runs[run, 1] >> shift)
        for x in range(runs[run, 2], runs[run, 3]):
            counts[region, codes[y, np.uint64(x >> shift)]] += 1


@fast_kernel
def _sum_values(runs: np.ndarray, values: np.ndarray, shift: int, sums: np.ndarray) -> None:
    for run in range(len(runs)):
        region, y = np.uint64(runs[run, 0]), np.uint64(runs[run, 1] >> shift)
        start, end = runs[run, 2], runs[run, 3]
        for x in range(start >> shift, ((end - 1) >> shift) + 1):
            covered = min(end, (x + 1) << shift) - max(start, x << shift)
            for index in range(values.shape[2]):
                sums[region, index] += covered * values[y, np.uint64(x), index]
