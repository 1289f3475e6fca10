"""A codebook of CoMo words."""

import numpy as np

from comosearch.bovw.kmeans import Clustering, kmeans
from comosearch.common.jit import aligned_zeros, kernel

# Centres are rounded to quarters. A dot product with 144 codes then fits 16 bits, so the nearest
# word is found in exact integer arithmetic: quickly, and the same on every processor.
_STEPS = 4


class Codebook:
    """Visual words over vectors of 144 codes from 0 to 7."""

    def __init__(self, quarters: np.ndarray) -> None:
        """`quarters` is uint8 (words, 144): four times each word's centre."""
        self.quarters = quarters
        self._by_bin = aligned_zeros(quarters.T.shape, np.int16)
        self._by_bin[:] = quarters.T
        self._squares = np.square(self._by_bin).sum(axis=0, dtype=np.int32)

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
        if codes.ndim != 2 or codes.shape[1] != len(self._by_bin):
            raise ValueError(f"Expected shape (n, {len(self._by_bin)}); got {codes.shape}.")
        words = np.empty(len(codes), np.uint16)
        used = np.zeros(codes.shape[1] + 4, np.int64)
        dots = aligned_zeros((len(self),), np.int16)
        _nearest(codes, self._by_bin, self._squares, used, dots, words)
        return words


@kernel
def _nearest(
    codes: np.ndarray,
    by_bin: np.ndarray,
    squares: np.ndarray,
    used: np.ndarray,
    dots: np.ndarray,
    words: np.ndarray,
) -> None:
    for patch in range(len(codes)):
        # Most codes are zero, so only the others' bins are visited, four at a time.
        row, count = codes[patch], 0
        for index in range(len(row)):
            used[count] = index
            count += row[index] != 0
        for word in range(len(dots)):
            dots[word] = 0
        for at in range(0, count, 4):
            a, b = by_bin[used[at]], by_bin[used[at + 1]]
            c, d = by_bin[used[at + 2]], by_bin[used[at + 3]]
            times_a, times_b = row[used[at]], row[used[at + 1]] * (at + 1 < count)
            times_c = row[used[at + 2]] * (at + 2 < count)
            times_d = row[used[at + 3]] * (at + 3 < count)
            for word in range(len(dots)):
                dots[word] += (
                    times_a * a[word] + times_b * b[word] + times_c * c[word] + times_d * d[word]
                )
        # With the word's number in the low bits, one minimum finds both distance and word.
        best = 1 << 62
        for word in range(len(dots)):
            best = min(best, (squares[word] - 2 * _STEPS * dots[word]) << 16 | word)
        words[patch] = best & 0xFFFF
