"""What a chromosome is measured by: the paper's proxy, and the MAP of the real descriptor."""

from dataclasses import replace

import numpy as np

from comosearch.common.jit import fast_kernel
from comosearch.como import Parameters, quantise
from comosearch.como.codes import shares
from comosearch.como.measured import MeasuredBlocks
from comosearch.como.parameters import CLASSES, HU_MOMENTS
from comosearch.eval import Dataset
from comosearch.eval.metrics import average_precisions
from comosearch.eval.ranking import find_ranks, score_rows
from comosearch.model import Model
from comosearch.tuning.levels import learn_levels

_VOTERS_A_SIDE = 8


class MeanAveragePrecision:
    """A set's MAP under any keys. It finds only the matches' ranks, so nothing else is sorted."""

    def __init__(self, dataset: Dataset, model: Model | None = None) -> None:
        """Keys are compared as `model` compares them, or else by Tanimoto distance."""
        self._model = model or Model.shipped("global")
        self._queries = np.array(list(dataset.matches))
        self._counts = np.array([len(found) for found in dataset.matches.values()])
        self._matches = np.full((len(self._counts), self._counts.max()), -1)
        for row, found in zip(self._matches, dataset.matches.values(), strict=True):
            row[: len(found)] = list(found)

    def __call__(self, keys: np.ndarray) -> float:
        return float(self.by_query(keys).mean())

    def by_query(self, keys: np.ndarray) -> np.ndarray:
        """Each query's average precision."""
        ranks, at = np.full(self._matches.shape, np.inf), 0
        for scores in score_rows(self._model, keys, self._queries):
            find_ranks(scores, self._queries[at:], self._matches[at:], ranks[at:])
            at += len(scores)
        return average_precisions(np.sort(ranks), self._counts)


def with_every_match_as_a_query(dataset: Dataset) -> Dataset:
    """More queries from the same judgements, which leaves a search less luck to fit."""
    matches = dict(dataset.matches)
    for query, found in dataset.matches.items():
        for image in found - matches.keys():
            matches[image] = found - {image} | {query}
    return replace(dataset, matches=matches)


def voter_boxes(width: int, height: int) -> np.ndarray:
    """The 64 blocks of the paper's fitness, as x, y, width, height."""
    size = np.array([width, height]) // _VOTERS_A_SIDE
    corners = np.indices((_VOTERS_A_SIDE, _VOTERS_A_SIDE)).reshape(2, -1).T * size
    return np.hstack([corners, np.broadcast_to(size, corners.shape)])


def votes(voters: np.ndarray, centres: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The paper's histograms, (images, 6): how many of `voters`, (images, 7, blocks) of Hu
    invariants, are nearest to each centre.
    """
    counts = np.zeros((len(voters), CLASSES))
    _vote(voters, centres, np.ones(HU_MOMENTS) if weights is None else weights**2, counts)
    return counts


def with_levels(blocks: MeasuredBlocks, parameters: Parameters) -> tuple[Parameters, np.ndarray]:
    """`parameters` with levels learned from `blocks`, and each picture's key under them."""
    histograms = blocks.histograms(parameters)
    parameters = replace(parameters, quantisation_levels=learn_levels(histograms))
    return parameters, shares(quantise(histograms, parameters))


@fast_kernel
def _vote(voters: np.ndarray, centres: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    distances = np.empty((CLASSES, voters.shape[2]))
    for image in range(len(voters)):
        for centre in range(CLASSES):
            for block in range(voters.shape[2]):
                total = 0.0
                for moment in range(HU_MOMENTS):
                    gap = voters[image, moment, block] - centres[centre, moment]
                    total += weights[moment] * gap * gap
                distances[centre, block] = total
        for block in range(voters.shape[2]):
            nearest = 0
            for centre in range(1, CLASSES):
                if distances[centre, block] < distances[nearest, block]:
                    nearest = centre
            counts[image, nearest] += 1
