"""Running generations until they stop gaining, with a checkpoint after each."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from comosearch.common.errors import InputError
from comosearch.common.files import replacing
from comosearch.common.work import Progress
from comosearch.tuning.genetic import Evolution, Generation

Validation = Callable[[Sequence[float]], float]


class Search(NamedTuple):
    """A search so far."""

    generation: Generation
    best: list[float]
    """The best fitness in each generation, from generation 0."""
    mean: list[float]
    validation: list[float]
    """How each generation's fittest does on the groups that the search does not see, if any."""
    chosen: list[float]
    """The fittest chromosome of `chosen_generation`."""

    @property
    def chosen_generation(self) -> int:
        """The first that did best in validation, or without that in fitness."""
        scores = self.validation or self.best
        return scores.index(max(scores))

    def followed_by(self, generation: Generation, validate: Validation | None) -> "Search":
        """The search, one generation on."""
        fittest, fitnesses = generation.chromosomes[0], generation.fitnesses
        checked = self.validation[-1:]
        if validate and [fittest] != self.generation.chromosomes[:1]:
            checked = [validate(fittest)]
        history = [*self.best, fitnesses[0]], [*self.mean, fmean(fitnesses)]
        search = Search(generation, *history, self.validation + checked, self.chosen)
        is_chosen = search.chosen_generation == len(self.best)
        return search._replace(chosen=fittest) if is_chosen else search

    def is_over(self, generations: int, patience: int) -> bool:
        """Whether it has had its `generations`, or `patience` of them without a gain."""
        return len(self.best) > min(generations, self.chosen_generation + patience)


class Checkpoint(NamedTuple):
    """A JSON file that holds an unfinished search."""

    path: Path
    run: str
    """A digest of the images and options. Only the same run can go on from the file."""

    def load(self) -> Search | None:
        """The saved search, if there is one."""
        if not self.path.exists():
            return None
        try:
            saved = json.loads(self.path.read_bytes())
            if saved["run"] == self.run:
                return Search(
                    Generation(*saved["generation"]), *(saved[k] for k in Search._fields[1:])
                )
            fault = "is from a run with other images or options"
        except (ValueError, KeyError, TypeError):
            fault = "is not a checkpoint, or is damaged"
        raise InputError(f"{self.path} {fault}. Delete it to start again, or name another output.")

    def save(self, search: Search) -> None:
        """Replace the file in one step, so that an interruption leaves it whole."""
        with replacing(self.path) as file:
            file.write(json.dumps({"run": self.run, **search._asdict()}).encode())


def run_search(
    evolution: Evolution,
    validate: Validation | None,
    resumed: Search | None,
    generations: int,
    patience: int,
    checkpoint: Checkpoint | None,
    progress: Progress,
) -> Search:
    """Start a search, or go on with one, and return it when it is over."""
    search = resumed or Search(Generation([], []), [], [], [], []).followed_by(
        evolution.first(), validate
    )
    while True:
        if checkpoint:
            checkpoint.save(search)
        progress(f"Tuning, best MAP {search.best[-1]:.4f}", len(search.best) - 1, generations)
        if search.is_over(generations, patience):
            return search
        search = search.followed_by(evolution.after(search.generation, len(search.best)), validate)
