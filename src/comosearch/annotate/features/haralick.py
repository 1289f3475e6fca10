"""Haralick's 14 texture indices of the six colour co-occurrence matrices."""

import numpy as np

from comosearch.annotate.regions import Regions
from comosearch.common.jit import aligned_zeros, fast_kernel, kernel, step
from comosearch.common.lanes import lane_numbers, load, repeat, store, where

_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
_LANES = 16  # The tallies of this many levels travel together in one integer, four bits each.


def haralick(regions: Regions, levels: int = 16, distance: int = 1) -> np.ndarray:
    """The 14 indices, in Haralick's order, for RR, GG, BB, RG, RB and GB: (regions, 84).

    Entropies are in bits. Unchanged by shifting, mirroring and quarter turns.
    """
    counts = cooccurrences(regions, levels, distance).reshape(-1, levels, levels)
    indices, whitened = np.empty((len(counts), 14)), np.zeros(counts.shape)
    _indices(counts, indices, whitened)
    # The eigenvalues of this product are those of Haralick's Q, and it is symmetric.
    second = np.linalg.eigvalsh(whitened @ whitened.transpose(0, 2, 1))[:, -2]
    indices[:, 13] = np.sqrt(second.clip(0, 1))
    return indices.reshape(regions.count, -1)


def cooccurrences(regions: Regions, levels: int = 16, distance: int = 1) -> np.ndarray:
    """Counts, (regions, 6, levels, levels), of a pixel's level against a neighbour's.

    The neighbours are the eight at `distance` along the axes and diagonals that lie in the same
    region. A region with no such pair, such as a single pixel, is paired with itself.
    """
    if not (2 <= levels <= 256 and distance >= 1):
        raise ValueError(f"Expected 2 to 256 levels and a distance; got {levels} and {distance}.")
    height, width = regions.labels.shape
    distance = min(distance, max(height, width))
    labels = np.zeros((height + 2 * distance, width + 2 * distance), np.int32)
    labels[distance:-distance, distance:-distance] = regions.labels
    planes = np.zeros((3, *labels.shape), np.uint8)
    _quantise(regions.rgb.reshape(height, -1), levels, distance, planes)
    counts = aligned_zeros((regions.count, 6, levels, -(-levels // _LANES) * _LANES), np.int32)
    _count_pairs(planes, labels, regions.runs, distance, counts)
    for region in np.flatnonzero(~counts[:, 0].any(axis=(1, 2))):
        own = planes[:, labels == region + 1]
        for pair, (a, b) in enumerate(_PAIRS):
            np.add.at(counts[region, pair], (own[a], own[b]), 1)
    return np.ascontiguousarray(counts[..., :levels])


@kernel
def _quantise(rows: np.ndarray, levels: int, margin: int, planes: np.ndarray) -> None:
    for y in range(len(rows)):
        row = rows[y]
        for channel in range(3):
            plane = planes[channel, y + margin, margin:]
            for x in range(len(row) // 3):
                plane[x] = row[3 * x + channel] * levels >> 8


@kernel
def _count_pairs(
    planes: np.ndarray, labels: np.ndarray, runs: np.ndarray, margin: int, counts: np.ndarray
) -> None:
    """Tally each pixel's neighbours first, so that a matrix takes a whole row of them at once."""
    levels, pitch = counts.shape[2:]
    tallies = np.empty((3, labels.shape[1]), np.uint64)
    for run in range(len(runs)):
        region, y, start = runs[run, 0], runs[run, 1] + margin, runs[run, 2] + margin
        length = runs[run, 3] - runs[run, 2]
        for first in range(0, pitch, _LANES):
            for channel in range(3):
                tally = tallies[channel]
                for x in range(length):
                    tally[x] = 0
                for row in (y - margin, y, y + margin):
                    owners, values = labels[row, start - margin :], planes[channel, row]
                    values = values[start - margin :]
                    middle, gap = np.uint64(row != y), np.uint64(margin)
                    for x in range(np.uint64(length)):
                        tally[x] += (
                            _vote(owners, values, x, region, first)
                            + _vote(owners, values, x + gap, region, first) * middle
                            + _vote(owners, values, x + gap + gap, region, first)
                        )
            reds, greens, blues = planes[0, y, start:], planes[1, y, start:], planes[2, y, start:]
            corner, size = region * 6 * levels * pitch + first, levels * pitch
            for x in range(length):
                red, green = corner + reds[x] * pitch, corner + greens[x] * pitch
                near_red, near_green, near_blue = tallies[0, x], tallies[1, x], tallies[2, x]
                _add_nibbles(counts, red, near_red)
                _add_nibbles(counts, green + size, near_green)
                _add_nibbles(counts, corner + blues[x] * pitch + 2 * size, near_blue)
                _add_nibbles(counts, red + 3 * size, near_green)
                _add_nibbles(counts, red + 4 * size, near_blue)
                _add_nibbles(counts, green + 5 * size, near_blue)


@kernel
def _vote(owners: np.ndarray, values: np.ndarray, x: int, region: int, first: int) -> np.uint64:
    lane = np.uint64(values[x] - first)
    counted = (owners[x] == region + 1) & (lane < np.uint64(_LANES))
    return np.uint64(counted) << (lane * np.uint64(4) & np.uint64(63))


@step
def _add_nibbles(array: np.ndarray, start: int, nibbles: int) -> None:
    """`array.flat[start + i] += nibbles >> 4 * i & 15` for 16 lanes."""
    numbers = lane_numbers(np.int32, _LANES)
    halves = where(numbers < 8, repeat(nibbles, np.int32, _LANES), nibbles >> np.uint64(32))
    store(array, start, load(array, start, _LANES) + (halves >> (numbers & 7) * 4 & 15))


@fast_kernel
def _indices(counts: np.ndarray, indices: np.ndarray, whitened: np.ndarray) -> None:
    """Fill in the first 13 indices, and p(i, j) / √(p(i) p(j)) for the last."""
    levels = counts.shape[1]
    for matrix in range(len(counts)):
        rows, columns = np.zeros(levels), np.zeros(levels)
        sums, differences = np.zeros(2 * levels), np.zeros(levels)
        total = counts[matrix].sum()
        energy = entropy = product = 0.0
        for i in range(levels):
            for j in range(levels):
                if counts[matrix, i, j]:
                    p = counts[matrix, i, j] / total
                    rows[i] += p
                    columns[j] += p
                    sums[i + j] += p
                    differences[abs(i - j)] += p
                    energy += p * p
                    entropy -= p * np.log2(p)
                    product += i * j * p
        for i in range(levels):
            for j in range(levels):
                if counts[matrix, i, j]:
                    p = counts[matrix, i, j] / total
                    whitened[matrix, i, j] = p / np.sqrt(rows[i] * columns[j])
        row_mean, row_variance, row_entropy = _summary(rows)
        column_mean, column_variance, column_entropy = _summary(columns)
        sum_mean, sum_variance, sum_entropy = _summary(sums)
        difference_mean, difference_variance, difference_entropy = _summary(differences)
        homogeneity = 0.0
        for gap in range(levels):
            homogeneity += differences[gap] / (1 + gap * gap)
        varies = min(row_variance, column_variance) > 1e-12
        covariance = product - row_mean * column_mean
        # Haralick's HXY1 and HXY2 both equal the sum of the two marginal entropies.
        information = max(row_entropy + column_entropy - entropy, 0.0) if varies else 0.0
        for index, value in enumerate(
            (
                energy,
                difference_variance + difference_mean * difference_mean,
                covariance / np.sqrt(row_variance * column_variance) if varies else 1.0,
                column_variance,
                homogeneity,
                sum_mean,
                sum_variance,
                sum_entropy,
                entropy,
                difference_variance,
                difference_entropy,
                -information / max(row_entropy, column_entropy, 1e-12),
                np.sqrt(1 - np.exp(-2 * information)),
            )
        ):
            indices[matrix, index] = value


@fast_kernel
def _summary(shares: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and entropy of a distribution over 0, 1, 2 …"""
    mean = variance = entropy = 0.0
    for value in range(len(shares)):
        mean += value * shares[value]
    for value in range(len(shares)):
        if shares[value] > 0:
            variance += (value - mean) ** 2 * shares[value]
            entropy -= shares[value] * np.log2(shares[value])
    return mean, variance, entropy
