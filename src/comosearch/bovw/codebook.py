"""A codebook of CoMo words."""

import numpy as np

from comosearch.bovw.kmeans import Clustering, kmeans
from comosearch.common.jit import aligned_zeros, kernel
from comosearch.common.lanes import cast, greatest, lesser, load, repeat

# Centres are rounded to quarters. A dot product with 144 codes then fits 16 bits, so the nearest
# word is found in exact integer arithmetic: quickly, and the same on every processor.
_STEPS = 4
_GROUP = 128  # So many words' centres stay in the nearest cache, and their sums in registers.
_PATCHES = 128


class Codebook:
    """Visual words over vectors of 144 codes from 0 to 7."""

    def __init__(self, quarters: np.ndarray) -> None:
        """`quarters` is uint8 (words, 144): four times each word's centre."""
        self.quarters = quarters
        padded = np.pad(quarters, ((0, -len(quarters) % _GROUP), (0, 0)), "edge")
        self._by_bin = aligned_zeros((len(padded) // _GROUP, quarters.shape[1], _GROUP), np.int16)
        self._by_bin[:] = padded.reshape(-1, _GROUP, quarters.shape[1]).transpose(0, 2, 1)
        # With a word's place in its group in the low bits, one maximum finds both.
        squares = np.square(self._by_bin).sum(axis=1, dtype=np.int32)
        self._handicaps = squares * _GROUP + np.arange(_GROUP, dtype=np.int32) - (_GROUP - 1)

    def __len__(self) -> int:
        return len(self.quarters)

    @classmethod
    def learn(
        cls, codes: np.ndarray, words: int, seed: int = 0, cluster: Clustering = kmeans
    ) -> "Codebook":
        """Cluster patch codes of shape (n, 144)."""
        centres = cluster(codes, words, seed, 10)  # More iterations retrieve no better.
        return cls(np.rint(centres * _STEPS).clip(0, 7 * _STEPS).astype(np.uint8))

    @property
    def centres(self) -> np.ndarray:
        """Each word's centre, (words, 144)."""
        return self.quarters / _STEPS

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        """The nearest word to each row of `codes`, by Euclidean distance; the first on a tie."""
        codes = np.ascontiguousarray(codes, dtype=np.uint8)
        if codes.ndim != 2 or codes.shape[1] != self.quarters.shape[1]:
            raise ValueError(f"Expected shape (n, {self.quarters.shape[1]}); got {codes.shape}.")
        words = np.empty(len(codes), np.uint16)
        used = np.empty((_PATCHES, codes.shape[1] + 1, 2), np.int16)
        _nearest(
            codes, self._by_bin, self._handicaps, used, np.empty((2, _PATCHES), np.int64), words
        )
        return words


@kernel
def _nearest(
    codes: np.ndarray,
    by_bin: np.ndarray,
    handicaps: np.ndarray,
    used: np.ndarray,
    scratch: np.ndarray,
    words: np.ndarray,
) -> None:
    counts, best = scratch[0], scratch[1]
    for first in range(0, len(codes), _PATCHES):
        patches = lesser(_PATCHES, len(codes) - first)
        for patch in range(patches):  # Most codes are zero, so only the others' bins are visited.
            row, own, count = codes[first + patch], used[patch], np.uint64(0)
            for index in range(len(row)):
                own[count, 0], own[count, 1] = index * _GROUP, row[index]
                count += np.uint64(row[index] != 0)
            counts[patch], best[patch] = count, -(1 << 40)
        for group in range(len(by_bin)):
            centres = by_bin[group]
            for patch in range(patches):
                own, dots = used[patch], repeat(0, np.int16, _GROUP)
                for at in range(counts[patch]):
                    dots += load(centres, own[at, 0], _GROUP) * own[at, 1]
                merits = cast(dots, np.int32) * (2 * _STEPS * _GROUP)
                merit = greatest(merits - load(handicaps, group * _GROUP, _GROUP))
                if merit // _GROUP > best[patch]:
                    best[patch] = merit // _GROUP
                    words[first + patch] = group * _GROUP + _GROUP - 1 - merit % _GROUP
