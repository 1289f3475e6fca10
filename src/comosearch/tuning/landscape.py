"""What each chromosome means, and how fit it is."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from comosearch.bovw.codebook import Codebook
from comosearch.como import Parameters, quantise
from comosearch.como.codes import shares
from comosearch.eval import Dataset
from comosearch.eval.configurations import PAPER_WORDS
from comosearch.matching.flat_index import one_faiss_thread
from comosearch.model import Model
from comosearch.model.extractors import WorkingImage
from comosearch.model.extractors.words import Words
from comosearch.model.presets import preset_settings
from comosearch.tuning.encoding import Encoding
from comosearch.tuning.fitness import (
    MeanAveragePrecision,
    votes,
    with_every_match_as_a_query,
    with_levels,
)
from comosearch.tuning.pictures import Measured

_BLOCKS_FOR_CENTRES = 12_000
_BLOCKS_FOR_THRESHOLDS = 3000
_PATCHES_A_WORD = 10  # A model's codebook has 120, but this one is learned for each chromosome.

Genes = Sequence[float]


class Landscape:
    """Fitness is the MAP of global CoMo. A subclass measures something else."""

    searches_thresholds = True

    def __init__(self, seen: Measured, unseen: Measured | None, encoding: str, seed: int) -> None:
        self.seen, self._unseen, self._seed = seen, unseen, seed
        self.asked = self._queries(seen.dataset)
        self._map = self._measure(self.asked)
        if unseen:
            self._validation = self._measure(_among(self._queries(unseen.dataset), seen.dataset))
        blocks = seen.blocks.sample(_BLOCKS_FOR_CENTRES, np.random.default_rng(seed))
        self.encoding = Encoding(
            encoding,
            seen.patches if len(seen.patches) else blocks,
            blocks[:_BLOCKS_FOR_THRESHOLDS],
            seed,
            thresholds=self.searches_thresholds,
        )

    def parameters(self, genes: Genes) -> Parameters:
        return self._with_levels(genes)[0]

    def fitness(self, genes: Genes) -> float:
        return self._map(self._with_levels(genes)[1])

    def validation(self, genes: Genes) -> float:
        """The same measure for the unseen groups' queries, among the seen pictures too."""
        assert self._unseen
        parameters, keys = self._with_levels(genes)
        unseen = shares(quantise(self._unseen.blocks.histograms(parameters), parameters))
        return self._validation(np.vstack([unseen, keys]))

    def model(self, parameters: Parameters) -> Model:
        """The model by which parameters are judged in the end."""
        return Model(preset_settings("global") | {"parameters": parameters.to_dict()}, {})

    _queries: Callable[[Dataset], Dataset] = staticmethod(with_every_match_as_a_query)
    _measure: Callable[[Dataset], MeanAveragePrecision] = MeanAveragePrecision

    def _with_levels(self, genes: Genes) -> tuple[Parameters, np.ndarray]:
        classes = replace(
            Parameters.published(),
            texture_centres=self.encoding.centres(genes),
            texture_thresholds=self.encoding.thresholds(genes),
            moment_weights=self.encoding.weights(genes),
        )
        return with_levels(self.seen.blocks, classes)


class Votes(Landscape):
    """The paper's fitness: the MAP of a 6-bin histogram, on the set's own queries."""

    searches_thresholds = False

    @staticmethod
    def _queries(dataset: Dataset) -> Dataset:
        return dataset

    def fitness(self, genes: Genes) -> float:
        centres, weights = self.encoding.centres(genes), self.encoding.weights(genes)
        return self._map(votes(self.seen.voters, centres, weights))


class Bags(Landscape):
    """The MAP of the paper preset's bag of words, with a codebook learned for each chromosome."""

    @staticmethod
    def _measure(dataset: Dataset) -> MeanAveragePrecision:
        return MeanAveragePrecision(dataset, Model.shipped("paper"))

    def fitness(self, genes: Genes) -> float:
        return self._map(self._keys(genes, self.seen.pixels))

    def validation(self, genes: Genes) -> float:
        assert self._unseen
        return self._validation(self._keys(genes, self._unseen.pixels + self.seen.pixels))

    def model(self, parameters: Parameters) -> Model:
        return self._learned(parameters, _patch_codes(self.seen.pixels, parameters))

    def _keys(self, genes: Genes, pictures: list[np.ndarray]) -> np.ndarray:
        """Of pictures that end with the seen ones."""
        codes = _patch_codes(pictures, parameters := self.parameters(genes))
        words = self._learned(parameters, codes[-len(self.seen.pixels) :]).descriptors["words"]
        assert isinstance(words, Words)
        return words.keys(words.stack(list(map(words.record, codes))))

    def _learned(self, parameters: Parameters, codes: list[np.ndarray]) -> Model:
        patches = np.concatenate(codes)
        size = min(PAPER_WORDS["words"], len(patches) // 5)
        chosen = np.random.default_rng(self._seed).permutation(len(patches))[
            : _PATCHES_A_WORD * size
        ]
        with one_faiss_thread():
            codebook = Codebook.learn(patches[chosen], size, self._seed)
        settings = preset_settings("paper") | {"parameters": parameters.to_dict()}
        settings["extractors"]["words"]["words"] = size
        arrays = {"words/codebook": codebook.quarters, "words/idf": np.ones(size, np.float32)}
        return Model(settings, arrays)


LANDSCAPES = {"map": Landscape, "words": Bags, "paper": Votes}


def _patch_codes(pictures: list[np.ndarray], parameters: Parameters) -> list[np.ndarray]:
    return [WorkingImage(rgb, parameters).patch_codes for rgb in pictures]


def _among(dataset: Dataset, distractors: Dataset) -> Dataset:
    return replace(dataset, images=dataset.images + distractors.images)
