"""The paper's Algorithm 2: a genetic algorithm over 20 chromosomes, in DEAP."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from deap import base, tools

from comosearch.common.work import map_threads
from comosearch.tuning.encoding import Encoding

KEPT = 10
_FIRST_PERTURBED = 9
_FIRST_RANDOM = 10


class Breeding(NamedTuple):
    """Where the ten new chromosomes of a generation come from."""

    crossed: int
    mutated: int
    random: int
    genes_mutated: int


PUBLISHED = Breeding(crossed=3, mutated=3, random=4, genes_mutated=1)
BOLDER = Breeding(crossed=3, mutated=7, random=0, genes_mutated=8)
"""Random chromosomes all but never survive, and one gene at a time is slow to move 55."""


class Generation(NamedTuple):
    """The population, the fittest first. With the seed, it is all that a search needs to go on."""

    chromosomes: list[list[float]]
    fitnesses: list[float]


class _Fitness(base.Fitness):
    weights = (1.0,)


class _Chromosome(list[float]):
    def __init__(self, genes: Sequence[float], *fitness: float) -> None:
        super().__init__(genes)
        self.fitness = _Fitness(fitness)


class Evolution:
    """Makes each generation from the last."""

    def __init__(
        self,
        encoding: Encoding,
        fitness: Callable[[Sequence[float]], float],
        breeding: Breeding,
        seed: int,
    ) -> None:
        self._encoding, self._fitness = encoding, fitness
        self._breeding, self._seed = breeding, seed

    def first(self) -> Generation:
        """Algorithm 1's chromosome, 9 that differ slightly from it, and 10 random ones."""
        start = self._encoding.first
        with self._seeded(0) as rng:
            perturbed = [self._mutated(start, len(start)) for _ in range(_FIRST_PERTURBED)]
            strangers = [self._encoding.random(rng) for _ in range(_FIRST_RANDOM)]
        return self._ranked([], [start, *perturbed, *strangers])

    def after(self, last: Generation, number: int) -> Generation:
        """Generation `number`: the best 10 of the last, and 10 new chromosomes."""
        kept = tools.selBest(list(map(_Chromosome, *last)), KEPT)
        crossed, mutated, strangers, genes = self._breeding
        with self._seeded(number) as rng:
            new = [
                tools.cxTwoPoint(list(kept[place]), list(kept[(place + 1) % crossed]))[0]
                for place in range(crossed)
            ]
            new += [self._mutated(parent, genes) for parent in kept[crossed : crossed + mutated]]
            new += [self._encoding.random(rng) for _ in range(strangers)]
        return self._ranked(kept, new)

    def _mutated(self, parent: Sequence[float], count: int) -> list[float]:
        child, places = list(parent), random.sample(range(len(parent)), count)
        steps = [self._encoding.steps[place] for place in places]
        [moved] = tools.mutGaussian([child[place] for place in places], 0, steps, indpb=1)
        for place, gene in zip(places, moved, strict=True):
            child[place] = gene
        return child

    def _ranked(self, kept: list[_Chromosome], new: list[list[float]]) -> Generation:
        everyone = [*kept, *map(_Chromosome, new, map_threads(self._fitness, new))]
        ranked = tools.selBest(everyone, len(everyone))
        return Generation([list(one) for one in ranked], [one.fitness.values[0] for one in ranked])

    @contextmanager
    def _seeded(self, number: int) -> Iterator[np.random.Generator]:
        """DEAP draws from `random`, which is borrowed here and handed back as it was.

        Each generation has a seed of its own, so a resumed search is the uninterrupted one.
        """
        with _BORROWING:
            state = random.getstate()
            random.seed(f"{self._seed} {number}")
            try:
                yield np.random.default_rng([self._seed, number])
            finally:
                random.setstate(state)


_BORROWING = threading.Lock()
