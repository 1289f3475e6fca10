"""Comparing configurations on the same queries, with intervals and paired tests."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from comosearch.bovw.weighting import WEIGHTINGS
from comosearch.common.errors import InputError
from comosearch.common.work import Progress, no_progress
from comosearch.como import Parameters
from comosearch.eval.configurations import PAPER_WORDS, Configurations
from comosearch.eval.evaluation import Evaluation, evaluate
from comosearch.eval.statistics import Difference, Estimate, difference, estimates, holm
from comosearch.model import Model, training
from comosearch.model.presets import preset_parameters, preset_settings

COMPARISONS = ("presets", "weightings", "codebooks", "parameters")
CODEBOOK_SIZES = (32, 128, 512, 2048)

_PRESETS = "Global CoMo and the presets"


@dataclass(frozen=True)
class Outcome:
    """One model's figures, without the bulk of its rankings."""

    model: str
    """Its digest."""
    by_query: dict[str, np.ndarray]
    means: dict[str, Estimate]
    precision_by_recall: np.ndarray

    @classmethod
    def of(cls, result: Evaluation, seed: int = 0) -> "Outcome":
        """Summarise an evaluation. `seed` is the bootstrap's."""
        values = np.array(list(result.by_query.values()))
        means = estimates(values, result.dataset.query_groups, seed)
        named = dict(zip(result.by_query, means, strict=True))
        return cls(result.model.digest, result.by_query, named, result.precision_by_recall())


class Row(NamedTuple):
    """A configuration, and how its MAP differs from the reference's, unless it is that one."""

    name: str
    outcome: Outcome
    difference: Difference | None = None
    p_holm: float | None = None
    """The p-value, adjusted for the number of tests in its table."""


@dataclass(frozen=True)
class Comparison:
    """A table of configurations. With no rows, `note` says why it could not be made."""

    name: str
    title: str
    note: str
    rows: list[Row] = field(default_factory=list)
    results: list[Evaluation] = field(default_factory=list)
    """Those whose worst queries a report shows."""


def compare_methods(reference: Evaluation, *others: Evaluation, seed: int = 0) -> Comparison:
    """A table of evaluations of one set, each tested against the first.

    A picture that one of them could not read is left out of all.
    """
    skipped = [*dict.fromkeys(p for one in (reference, *others) for p in one.skipped)]
    results = [one.without(skipped) for one in (reference, *others)]
    sets = [(one.dataset.pictures, one.dataset.matches, one.dataset.ignored) for one in results]
    if sets.count(sets[0]) < len(sets):
        raise InputError("Methods can be compared only on the same images and queries.")
    outcomes: dict[str, Outcome] = {}
    for number, one in enumerate(results, 1):
        label = f"{one.name} ({number})" if one.name in outcomes else one.name
        outcomes[label] = Outcome.of(one, seed)
    rows = _rows(outcomes, reference.name, results[0].dataset.query_groups, seed)
    return Comparison("methods", "Methods", "On the same images and queries.", rows, results)


def _rows(outcomes: dict[str, Outcome], reference: str, groups: np.ndarray, seed: int) -> list[Row]:
    tests = {
        label: difference(
            outcome.by_query["map"], outcomes[reference].by_query["map"], groups, seed
        )
        for label, outcome in outcomes.items()
        if label != reference
    }
    adjusted = dict(zip(tests, holm([test.p for test in tests.values()]), strict=True))
    return [Row(k, outcome, tests.get(k), adjusted.get(k)) for k, outcome in outcomes.items()]


def compare(
    result: Evaluation,
    comparisons: Collection[str] = COMPARISONS,
    *,
    tuned: Parameters | None = None,
    train: bool = False,
    depth: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> list[Comparison]:
    """Evaluate other configurations on the images and queries of `result`.

    If its model has other parameters than its preset's, every table is made with those. `tuned`
    parameters, by default the model's, are compared with the published ones. `train` says that the
    model was learned on the set; the presets then are too, as the tables' codebooks always are.
    """
    if unknown := set(comparisons) - set(COMPARISONS):
        raise InputError(f"The comparisons are {', '.join(COMPARISONS)}, not {min(unknown)!r}.")
    if not comparisons:
        return []
    model, published = result.model, Parameters.published()
    if not isinstance(model, Model):
        raise InputError("These tables vary a model. For your own method, use compare_methods.")
    is_varied = model.parameters == tuned or model.parameters != preset_parameters(model.preset)
    own, tuned = model.parameters if is_varied else None, tuned or model.parameters
    needed = [own or published]
    if "parameters" in comparisons and tuned != published:
        needed += [one for one in (published, tuned) if one not in needed]
    made = Configurations(result.dataset, needed, depth, seed, progress)
    if train:
        made.adopt(model)
    recipe = preset_settings("default")["extractors"]
    is_default = model.settings["extractors"] == recipe
    default = model if train and is_default else None
    bench = _Bench(result, made, own, depth, seed, progress)
    tables = {
        "presets": lambda: [
            bench.learned_presets(default) if train or own else bench.shipped_presets()
        ],
        "weightings": lambda: [bench.weightings()],
        "codebooks": lambda: [bench.codebooks()],
        "parameters": lambda: bench.parameters(tuned),
    }
    return [table for name in COMPARISONS if name in comparisons for table in tables[name]()]


class _Bench:
    """Makes the tables. A model that is in several of them is evaluated once."""

    def __init__(
        self,
        result: Evaluation,
        made: Configurations,
        own: Parameters | None,
        depth: int | None,
        seed: int,
        progress: Progress,
    ) -> None:
        self._dataset, self._made = result.dataset, made
        self._depth, self._seed, self._progress = depth, seed, progress
        self._published, self._own = Parameters.published(), own
        self._parameters = own or self._published
        self._whose = "the published" if self._parameters == self._published else "this model's"
        self._outcomes: dict[str, Outcome] = {}
        # Other presets are ranked again, in memory, so that all their rows are ranked alike.
        if isinstance(result.model, Model) and result.model.verifies:
            self._outcomes[result.model.digest] = Outcome.of(result, seed)
        self._can_learn = made.can_learn(PAPER_WORDS["words"])

    def shipped_presets(self) -> Comparison:
        note = "The shipped models, with the published parameters in global and paper."
        return self._presets(Model.shipped("paper"), Model.shipped(), note)

    def learned_presets(self, default: Model | None) -> Comparison:
        if self._can_learn:
            images, paper = self._dataset.images, self._made.words_model(self._parameters)
            with suppress(InputError):  # The default may need more images than the paper preset.
                default = default or training.train(
                    images, parameters=self._own, seed=self._seed, progress=self._progress
                )
            if default:
                rows = "every row" if self._own else "global and paper"
                note = f"Vocabularies learned on this set, with {self._whose} parameters in {rows}."
                return self._presets(paper, default, note)
        # The shipped vocabularies do not fit other parameters.
        return _too_small("presets", _PRESETS) if self._own else self.shipped_presets()

    def _presets(self, paper: Model, default: Model, note: str) -> Comparison:
        whole = self._made.global_model(self._parameters)
        models = {"global": whole, "paper": paper, "default": default}
        return self._table("presets", _PRESETS, note, models, "paper")

    def weightings(self) -> Comparison:
        title = "The eight SMART weightings"
        if not self._can_learn:
            return _too_small("weightings", title)
        models = {w: self._made.words_model(self._parameters, weighting=w) for w in WEIGHTINGS}
        note = f"One codebook of {PAPER_WORDS['words']} CoMo words, learned on this set"
        note += f" with {self._whose} parameters."
        return self._table("weightings", title, note, models, PAPER_WORDS["weighting"])

    def codebooks(self) -> Comparison:
        models = {
            f"{size} words": self._made.words_model(self._parameters, words=size)
            for size in filter(self._made.can_learn, CODEBOOK_SIZES)
        }
        note = f"CoMo words learned on this set with {self._whose} parameters, "
        note += f"weighted {PAPER_WORDS['weighting']}."
        if len(models) < len(CODEBOOK_SIZES):
            note += " The set has too few images for larger codebooks."
        return self._table("codebooks", "Codebook sizes", note, models, list(models)[-1])

    def parameters(self, tuned: Parameters) -> list[Comparison]:
        title = "Tuned against published parameters"
        if tuned == self._published:
            return [Comparison("parameters", title, "Not compared: give --parameters FILE.")]
        both = {"published": self._published, "tuned": tuned}
        note = "If they were tuned on this set, these queries include the ones tuned on."
        models = {name: self._made.global_model(one) for name, one in both.items()}
        whole = self._table("parameters_global", f"{title}: global CoMo", note, models, "published")
        name, title = "parameters_words", f"{title}: CoMo words"
        if not self._can_learn:
            return [whole, _too_small(name, title)]
        models = {name: self._made.words_model(one) for name, one in both.items()}
        note = f"The paper preset, with each codebook learned on this set. {note}"
        return [whole, self._table(name, title, note, models, "published")]

    def _table(
        self, name: str, title: str, note: str, models: dict[str, Model], reference: str
    ) -> Comparison:
        outcomes = {label: self._outcome(model) for label, model in models.items()}
        rows = _rows(outcomes, reference, self._dataset.query_groups, self._seed)
        return Comparison(name, title, note, rows)

    def _outcome(self, model: Model) -> Outcome:
        if model.digest not in self._outcomes:
            if model.verifies:  # It has features of its own, which only an index holds.
                result = evaluate(self._dataset, model, depth=self._depth, progress=self._progress)
            else:
                result = self._made.evaluate(model)
            self._outcomes[model.digest] = Outcome.of(result, self._seed)
        return self._outcomes[model.digest]


def _too_small(name: str, title: str) -> Comparison:
    return Comparison(name, title, "Not compared: the set has too few images for the codebook.")
