"""CoMo as scikit-learn transformers.

Nothing here may import FAISS: on macOS, its OpenMP runtime and scikit-learn's crash together.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from comosearch.bovw.weighting import check_weighting
from comosearch.common.errors import InputError
from comosearch.common.files import PathLike
from comosearch.common.work import map_threads
from comosearch.como import Parameters, describe
from comosearch.como.parameters import BINS
from comosearch.images import Source, load_picture, several_pictures
from comosearch.model.extractors import WorkingImage
from comosearch.model.extractors.words import MOST_WORDS, Words
from comosearch.model.presets import preset_settings

_MAX_SIDE = preset_settings("paper")["max_side"]
_MOST_TO_LEARN_FROM = 3000


class _OfPictures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    parameters: Parameters | PathLike | None
    max_side: int | None

    def _each(self, work: Callable[[WorkingImage], Any], pictures: Iterable[Source]) -> list[Any]:
        parameters = self.parameters or Parameters.published()
        if isinstance(parameters, str | os.PathLike):
            parameters = Parameters.load(parameters)
        if self.max_side is not None and self.max_side < 1:
            raise InputError(f"max_side is a number of pixels, or None; got {self.max_side}.")

        def done(picture: Source) -> Any:
            return work(WorkingImage(load_picture(picture, self.max_side).rgb, parameters))

        return list(map_threads(done, pictures))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class GlobalCoMo(_OfPictures):
    """One CoMo descriptor for each picture: float32 (n, 144), of codes from 0 to 7.

    `parameters` are the published ones, unless they or their file are given. A picture is first
    reduced to `max_side` pixels, as in an index. There is nothing to fit.
    """

    _n_features_out = BINS

    def __init__(
        self, *, parameters: Parameters | PathLike | None = None, max_side: int | None = _MAX_SIDE
    ) -> None:
        self.parameters, self.max_side = parameters, max_side

    def fit(self, X: Iterable[Source], y: object = None) -> Self:
        return self

    def transform(self, X: Iterable[Source]) -> np.ndarray:
        codes = self._each(lambda one: describe(one.rgb, one.parameters), several_pictures(X))
        return np.array(codes, np.float32).reshape(-1, BINS)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class BagOfWords(_OfPictures):
    """The paper's histogram of CoMo words for each picture: sparse float32 (n, words).

    `fit` learns `codebook_`, (words, 144), and `idf_`. `weighting` is a SMART name, and the other
    arguments are as for `GlobalCoMo`.
    """

    def __init__(
        self,
        words: int = 2048,
        *,
        weighting: str = "lnc",
        parameters: Parameters | PathLike | None = None,
        max_side: int | None = _MAX_SIDE,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.words, self.weighting, self.random_state = words, weighting, random_state
        self.parameters, self.max_side = parameters, max_side

    def fit(self, X: Iterable[Source], y: object = None) -> Self:
        self._fit(several_pictures(X))
        return self

    def fit_transform(self, X: Iterable[Source], y: object = None) -> sparse.csr_matrix:
        codes = self._fit(pictures := several_pictures(X))
        if len(codes) < len(pictures):
            return self.transform(pictures)
        words = self._extractor()
        return self._histograms(words, map_threads(words.record, codes))

    def transform(self, X: Iterable[Source]) -> sparse.csr_matrix:
        check_is_fitted(self)
        words = self._extractor()
        return self._histograms(words, self._each(words.describe, several_pictures(X)))

    @property
    def codebook_(self) -> np.ndarray:
        return self._extractor().codebook.centres

    def _fit(self, pictures: list[Source]) -> list[np.ndarray]:
        """Returns the patch codes that it learned from."""
        check_weighting(self.weighting)
        if not isinstance(self.words, int | np.integer) or not 2 <= self.words <= MOST_WORDS:
            raise InputError(f"A codebook has from 2 to {MOST_WORDS} words, not {self.words}.")
        settings = {"words": int(self.words)}
        if len(pictures) < (needed := Words.images_needed(settings)):
            raise InputError(
                f"{self.words} words need at least {needed} pictures, and there are "
                f"{len(pictures)}. Ask for fewer words."
            )
        chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), _MOST_TO_LEARN_FROM))
        codes = self._each(Words.sample, (pictures[round(at)] for at in chosen))
        learned = Words.learn(codes, settings, 0, self._cluster)
        self._quarters, self.idf_ = learned["codebook"], learned["idf"]
        self._n_features_out = len(self.idf_)
        return codes

    def _cluster(self, points: np.ndarray, count: int, seed: int, iterations: int) -> np.ndarray:
        options = {"init": "random", "n_init": 1, "random_state": self.random_state}
        return (
            KMeans(count, max_iter=iterations, **options)
            .fit(points.astype(np.float32))
            .cluster_centers_
        )

    def _extractor(self) -> Words:
        settings = {"words": len(self.idf_), "weighting": self.weighting}
        return Words(settings, {"codebook": self._quarters, "idf": self.idf_})

    def _histograms(self, words: Words, records: Iterable[bytes]) -> sparse.csr_matrix:
        none = sparse.csr_matrix((0, len(self.idf_)), dtype=np.float32)
        rows = (sparse.csr_matrix(words.keys(words.stack([record]))) for record in records)
        return sparse.vstack([none, *rows], format="csr")
