"""Word histograms under the eight SMART weightings.

A picture is held as its sorted list of words, which is smaller than its histogram.
"""

import numpy as np

from comosearch.common.errors import InputError

WEIGHTINGS = ("nnn", "nnc", "ntn", "ntc", "lnn", "lnc", "ltn", "ltc")


def check_weighting(name: str) -> None:
    """Refuse a name that is not one of the eight."""
    if name not in WEIGHTINGS:
        raise InputError(f"The weighting must be one of {', '.join(WEIGHTINGS)}, not {name!r}.")


class Weighting:
    """Term frequency (n: count, l: 1 + log10 count), document frequency (n: none,
    t: log10 N/df) and normalisation (n: none, c: unit length), named by their three letters.
    """

    def __init__(self, name: str, idf: np.ndarray) -> None:
        """`idf` is each word's log10 N/df, from `inverse_document_frequency`."""
        check_weighting(name)
        self._logarithmic, self._normalised = name[0] == "l", name[2] == "c"
        self._of_word = np.array(idf if name[1] == "t" else np.ones(len(idf)), np.float64)

    def histograms(self, words: np.ndarray) -> np.ndarray:
        """Weighted histograms, float32 (n, codebook size), of word lists (n, patches)."""
        size = len(self._of_word)
        places = np.minimum(words, size - 1) + size * np.arange(len(words))[:, None]
        counts = np.bincount(places.ravel(), minlength=size * len(words)).reshape(-1, size)
        weights = self._of_count(words.shape[1])[counts] * self._of_word
        if self._normalised:
            weights /= np.linalg.norm(weights, axis=1, keepdims=True).clip(1e-30)
        return weights.astype(np.float32)

    def _of_count(self, most: int) -> np.ndarray:
        counts = np.arange(most + 1.0)
        return (counts > 0) + np.log10(counts.clip(1)) if self._logarithmic else counts


def inverse_document_frequency(words: list[np.ndarray], size: int) -> np.ndarray:
    """log10 N/df for each of `size` words. A word that no picture has counts as seen once."""
    pictures_with = np.bincount(np.concatenate([np.unique(row) for row in words]), minlength=size)
    return np.log10(len(words) / pictures_with.clip(1)).astype(np.float32)
