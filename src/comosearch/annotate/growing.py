"""Automatic seeded region growing, after Shih and Cheng (2005)."""

import cv2
import numpy as np

from comosearch.common.jit import fast_kernel, kernel
from comosearch.images import Source, pixels_of

_QUEUES = 512  # Waiting pixels are sorted into this many steps of distance,
_STEPS_PER_UNIT = 1024  # so that taking the nearest one costs no search.
_FREE, _WAITING, _OUTSIDE = 0, -1, -2
_CELL = 16


def grow_regions(
    rgb: Source, *, seed: float = 0.02, merge: float = 0.03, smallest: float = 1 / 150
) -> np.ndarray:
    """Split a picture into connected regions of like colour.

    Returns int32 (height, width), numbered from 1. Distances are in YCbCr, relative to the
    colour's own length. A seed pixel is within `seed` of all its neighbours, neighbouring regions
    within `merge` of each other are joined, and so is any under the share `smallest` of the
    picture. Shih and Cheng use 0.05, 0.1 and 1/150, which gives fewer and less pure regions.
    """
    colours = cv2.cvtColor(pixels_of(rgb), cv2.COLOR_RGB2YCrCb)
    colours = cv2.copyMakeBorder(colours, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    count, seeds = cv2.connectedComponents(_seeds(colours, seed), connectivity=4)
    labels = np.pad(seeds.astype(np.int32), 1, constant_values=_OUTSIDE)
    sums = np.zeros((count, 4))
    _grow(colours.reshape(-1, 3), labels.reshape(-1), labels.shape[1], sums)
    labels = labels[1:-1, 1:-1]
    owners = _merged(sums, neighbour_pairs(labels)[0], merge, smallest * labels.size)
    return np.unique(owners, return_inverse=True)[1].astype(np.int32)[labels]


def neighbour_pairs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of labels that touch, (n, 2) with the lower first, and each border's length."""
    base = int(labels.max()) + 1
    keys = np.empty(2 * labels.size, np.int64)
    found = _border_keys(np.ascontiguousarray(labels), base, keys)
    keys, lengths = np.unique(keys[:found], return_counts=True)
    return np.column_stack(np.divmod(keys, base)), lengths


@kernel
def _border_keys(labels: np.ndarray, base: int, keys: np.ndarray) -> int:
    height, width = labels.shape
    found = 0
    for y in range(height):
        for x in range(width):
            here = labels[y, x]
            for other in (labels[y, min(x + 1, width - 1)], labels[min(y + 1, height - 1), x]):
                if other != here:
                    keys[found] = min(here, other) * base + max(here, other)
                    found += 1
    return found


def _seeds(padded: np.ndarray, limit: float) -> np.ndarray:
    planes = np.ascontiguousarray(padded.transpose(2, 0, 1), dtype=np.float32)
    spread, farthest = np.empty((2, len(padded) - 2, padded.shape[1] - 2), np.float32)
    _compare_with_neighbours(planes, spread, farthest)
    levels = cv2.convertScaleAbs(spread, alpha=255 / max(float(spread.max()), 1))
    otsu, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    seeds = ((levels <= otsu) & (farthest < limit * limit)).view(np.uint8)
    _seed_bare_cells(seeds, spread)
    return seeds


@fast_kernel
def _compare_with_neighbours(planes: np.ndarray, spread: np.ndarray, farthest: np.ndarray) -> None:
    """Each 3 × 3 neighbourhood's summed deviations, and its largest squared relative distance."""
    height, width = spread.shape
    sums, squares = np.empty((3, width), np.float32), np.empty((3, width), np.float32)
    apart = np.empty(width, np.float32)
    ninth, zero = np.float32(1 / 9), np.float32(0)
    for y in range(height):
        sums[:], squares[:], farthest[y], spread[y] = 0, 0, 0, 0
        for neighbour in range(9):
            apart[:] = 0
            for channel in range(3):
                here = planes[channel, y + 1, 1:]
                there = planes[channel, y + neighbour // 3, neighbour % 3 :]
                for x in range(width):
                    step = there[x] - here[x]
                    sums[channel, x] += step
                    squares[channel, x] += step * step
                    apart[x] += step * step
            for x in range(width):
                farthest[y, x] = max(farthest[y, x], apart[x])
        apart[:] = 1
        for channel in range(3):
            here = planes[channel, y + 1, 1:]
            for x in range(width):
                mean = sums[channel, x] * ninth
                spread[y, x] += np.sqrt(max(squares[channel, x] * ninth - mean * mean, zero))
                apart[x] += here[x] * here[x]
        for x in range(width):
            farthest[y, x] /= apart[x]


@kernel
def _seed_bare_cells(seeds: np.ndarray, spread: np.ndarray) -> None:
    """Foliage has no smooth pixel. With no seed of its own, it would go to the sky beside it."""
    height, width = seeds.shape
    for top in range(0, height, _CELL):
        for left in range(0, width, _CELL):
            seeded, best_y, best_x = False, top, left
            for y in range(top, min(top + _CELL, height)):
                for x in range(left, min(left + _CELL, width)):
                    seeded |= seeds[y, x] > 0
                    if spread[y, x] < spread[best_y, best_x]:
                        best_y, best_x = y, x
            if not seeded:
                seeds[best_y, best_x] = 1


@kernel
def _grow(colours: np.ndarray, labels: np.ndarray, pitch: int, sums: np.ndarray) -> None:
    """Label every free pixel, nearest first. `sums` gets each region's Y, Cr, Cb and area."""
    first, last = np.full(_QUEUES, -1, np.int32), np.empty(_QUEUES, np.int32)
    following = np.empty(len(labels), np.int32)
    steps = (-1, 1, -pitch, pitch)
    seeds = np.flatnonzero(labels > 0)
    for pixel in seeds:
        _add_pixel(sums, labels[pixel], colours, pixel)

    nearest, turn = 0, 0
    while True:
        if turn < len(seeds):
            pixel = seeds[turn]
            turn += 1
        else:
            while nearest < _QUEUES and first[nearest] < 0:
                nearest += 1
            if nearest == _QUEUES:
                return
            pixel = first[nearest]
            first[nearest] = following[pixel]
            best, least = 0, np.inf
            for step in steps:
                region = labels[pixel + step]
                if region > 0 and region != best:
                    distance = _to_region(sums, region, colours, pixel) if best else -1.0
                    if best and least < 0:  # Most pixels touch one region, and need no measure.
                        least = _to_region(sums, best, colours, pixel)
                    if distance < least:
                        best, least = region, distance
            labels[pixel] = best
            _add_pixel(sums, best, colours, pixel)
        for step in steps:
            other = pixel + step
            if labels[other] == _FREE:
                labels[other], following[other] = _WAITING, -1
                distance = np.sqrt(_to_region(sums, labels[pixel], colours, other))
                queue = min(int(distance * _STEPS_PER_UNIT), _QUEUES - 1)
                if first[queue] < 0:
                    first[queue] = other
                else:
                    following[last[queue]] = other
                last[queue], nearest = other, min(nearest, queue)


@kernel
def _add_pixel(sums: np.ndarray, region: int, colours: np.ndarray, pixel: int) -> None:
    for channel in range(3):
        sums[region, channel] += colours[pixel, channel]
    sums[region, 3] += 1


@kernel
def _to_region(sums: np.ndarray, region: int, colours: np.ndarray, pixel: int) -> float:
    apart = length = 0.0
    for channel in range(3):
        scaled = colours[pixel, channel] * sums[region, 3]
        apart += (scaled - sums[region, channel]) ** 2
        length += scaled * scaled
    return apart / length


@kernel
def _between_regions(sums: np.ndarray, a: int, b: int) -> float:
    apart = length_a = length_b = 0.0
    for channel in range(3):
        mean_a, mean_b = sums[a, channel] / sums[a, 3], sums[b, channel] / sums[b, 3]
        apart += (mean_a - mean_b) ** 2
        length_a += mean_a * mean_a
        length_b += mean_b * mean_b
    return np.sqrt(apart / min(length_a, length_b))


def _merged(sums: np.ndarray, pairs: np.ndarray, limit: float, least_area: float) -> np.ndarray:
    """The region that each one ends up in."""
    owners = np.arange(len(sums))
    distances = np.empty(len(pairs))
    # Specks go first: a region's colour means little until it has some size.
    for area in (least_area / 16, least_area / 4, least_area):
        joined = True
        while joined:
            pairs = pairs[: _measure_pairs(sums, owners, pairs, distances)]
            order = np.argsort(distances[: len(pairs)].astype(np.float32), kind="stable")
            joined = _join_pairs(sums, owners, pairs[order], limit, area)
    return owners


@kernel
def _measure_pairs(
    sums: np.ndarray, owners: np.ndarray, pairs: np.ndarray, distances: np.ndarray
) -> int:
    """Move the pairs that are still apart to the front, and return how many they are."""
    for region in range(len(owners)):
        owners[region] = owners[owners[region]]  # An owner's number is never the higher.
    kept = 0
    for index in range(len(pairs)):
        a, b = owners[pairs[index, 0]], owners[pairs[index, 1]]
        if a != b:
            pairs[kept, 0], pairs[kept, 1] = a, b
            distances[kept] = _between_regions(sums, a, b)
            kept += 1
    return kept


@kernel
def _join_pairs(
    sums: np.ndarray, owners: np.ndarray, pairs: np.ndarray, limit: float, least_area: float
) -> bool:
    joined = False
    for index in range(len(pairs)):
        a, b = pairs[index, 0], pairs[index, 1]
        while owners[a] != a:
            a = owners[a]
        while owners[b] != b:
            b = owners[b]
        if a != b and (
            min(sums[a, 3], sums[b, 3]) < least_area or _between_regions(sums, a, b) < limit
        ):
            a, b = min(a, b), max(a, b)
            owners[b], joined = a, True
            for column in range(4):
                sums[a, column] += sums[b, column]
    return joined
