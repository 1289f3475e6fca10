"""Word histograms under the eight SMART weightings.

A picture is held as its sorted list of words, which is smaller than its histogram.
"""

import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.jit import kernel

WEIGHTINGS = ("nnn", "nnc", "ntn", "ntc", "lnn", "lnc", "ltn", "ltc")


def check_weighting(name: str) -> None:
    """Refuse a name that is not one of the eight."""
    if name not in WEIGHTINGS:
        raise InputError(f"The weighting must be one of {', '.join(WEIGHTINGS)}, not {name!r}.")


class Weighting:
    """Term frequency (n: count, l: 1 + log10 count), document frequency (n: none,
    t: log10 N/df) and normalisation (n: none, c: unit length), named by their three letters.
    """

    def __init__(self, name: str, rarity: np.ndarray) -> None:
        """`rarity` is each word's log10 N/df, from `inverse_document_frequency`."""
        check_weighting(name)
        self._logarithmic, self._normalised = name[0] == "l", name[2] == "c"
        self._of_word = np.array(rarity if name[1] == "t" else np.ones(len(rarity)), np.float64)

    def histograms(self, words: np.ndarray) -> np.ndarray:
        """Weighted histograms, float32 (n, codebook size), of word lists (n, patches)."""
        size = len(self._of_word)
        places = words + size * np.arange(len(words))[:, None]
        counts = np.bincount(places.ravel(), minlength=size * len(words)).reshape(-1, size)
        weights = self._of_count(words.shape[1])[counts] * self._of_word
        if self._normalised:
            weights /= np.linalg.norm(weights, axis=1, keepdims=True).clip(1e-30)
        return weights.astype(np.float32)

    def similarities(self, query: np.ndarray, words: np.ndarray) -> np.ndarray:
        """2 a·b / (a·a + b·b) between the histograms of one sorted word list and many.

        For normalised histograms this is the cosine. For the others it also counts a
        difference in length, and ranks as the Tanimoto distance does.
        """
        histogram = self.histograms(query[None])[0].astype(np.float64)
        dots, squares = np.zeros((2, len(words)))
        lists = np.array(words, np.uint16, order="C")
        _products(histogram, lists, self._of_count(words.shape[1]), self._of_word, dots, squares)
        if self._normalised:
            return dots / np.sqrt(squares * (histogram @ histogram)).clip(1e-30)
        return 2 * dots / (squares + histogram @ histogram).clip(1e-30)

    def _of_count(self, most: int) -> np.ndarray:
        counts = np.arange(most + 1.0)
        return (counts > 0) + np.log10(counts.clip(1)) if self._logarithmic else counts


def inverse_document_frequency(words: list[np.ndarray], size: int) -> np.ndarray:
    """log10 N/df for each of `size` words. A word that no picture has counts as seen once."""
    pictures_with = np.bincount(np.concatenate([np.unique(row) for row in words]), minlength=size)
    return np.log10(len(words) / pictures_with.clip(1)).astype(np.float32)


@kernel
def _products(
    histogram: np.ndarray,
    lists: np.ndarray,
    of_count: np.ndarray,
    of_word: np.ndarray,
    dots: np.ndarray,
    squares: np.ndarray,
) -> None:
    last = lists.shape[1] - 1
    for row in range(len(lists)):
        words, repeats = lists[row], 0
        dot = square = 0.0
        for at in range(last + 1):
            word = min(words[at], len(of_word) - 1)
            repeats += 1
            goes_on = (at < last) & (words[min(at + 1, last)] == word)
            weight = of_count[repeats * (1 - goes_on)] * of_word[word]
            dot += weight * histogram[word]
            square += weight * weight
            repeats *= goes_on
        dots[row], squares[row] = dot, square
