"""The two measures of a chromosome: the paper's proxy, and the MAP of the real descriptor."""

from dataclasses import replace

import numpy as np

from comosearch.common.jit import fast_kernel, kernel
from comosearch.como import Parameters, quantise
from comosearch.como.codes import shares
from comosearch.como.measured import MeasuredBlocks
from comosearch.como.parameters import CLASSES, HU_MOMENTS
from comosearch.eval import Dataset
from comosearch.eval.ranking import merits
from comosearch.tuning.levels import learn_levels

FITNESSES = ("map", "paper")

_VOTERS_A_SIDE = 8


class MeanAveragePrecision:
    """A set's MAP under any keys. It finds only the matches' ranks, so nothing else is sorted."""

    def __init__(self, dataset: Dataset) -> None:
        self._queries = np.array(list(dataset.matches))
        self._matches = np.concatenate([list(found) for found in dataset.matches.values()])
        self._starts = np.cumsum([0, *map(len, dataset.matches.values())])

    def __call__(self, keys: np.ndarray) -> float:
        total, done = 0.0, 0
        for some in merits(keys, self._queries):
            total += _summed_precisions(some, self._matches, self._starts[done:])
            done += len(some)
        return total / done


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


@kernel
def _summed_precisions(merit: np.ndarray, matches: np.ndarray, starts: np.ndarray) -> float:
    total = 0.0
    for query in range(len(merit)):
        row, found = merit[query], matches[starts[query] : starts[query + 1]]
        for match in found:
            own, rank, among_matches = row[match], 0, 0
            for image in range(len(row)):
                rank += row[image] >= own
            for other in found:
                among_matches += row[other] >= own
            total += among_matches / rank / len(found)
    return total
