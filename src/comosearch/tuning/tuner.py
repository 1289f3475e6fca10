"""`tune`: from a benchmark set to new parameters, and a fair measure of what they gained."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from comosearch import __version__
from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded
from comosearch.common.work import Progress, no_progress
from comosearch.como import Parameters
from comosearch.eval import Dataset, Evaluation, load_dataset
from comosearch.eval.ranking import rank
from comosearch.eval.statistics import Difference, Estimate, difference, estimate
from comosearch.index import Problem
from comosearch.model import Model
from comosearch.model.extractors import WorkingImage
from comosearch.tuning import genetic
from comosearch.tuning.encoding import ENCODINGS
from comosearch.tuning.landscape import LANDSCAPES
from comosearch.tuning.pictures import Measured, measure_part
from comosearch.tuning.search import Checkpoint, Search, run_search
from comosearch.tuning.split import MOST_IMAGES, split_by_group
from comosearch.tuning.views import VIEWS, Views, unlabelled

GENERATIONS = 100
PATIENCE = 20

_MOST_IMAGES_FOR_WORDS = 180  # Each chromosome describes them all anew.


@dataclass(frozen=True)
class Tuning:
    """New parameters, and their MAP on the held-out queries, among all the images."""

    parameters: Parameters
    before: Estimate
    """With the published parameters."""
    after: Estimate
    gain: Difference
    search: Search
    facts: dict[str, Any]
    """The options, and how many images and queries took part."""
    skipped: list[Problem]

    @property
    def method(self) -> str:
        """What `before` and `after` are the MAP of."""
        return "CoMo words" if self.facts["fitness"] == "words" else "global CoMo"

    @property
    def helped(self) -> bool:
        """Whether the gain is more than chance explains."""
        return self.gain.low > 0 and self.gain.p < 0.05

    @property
    def verdict(self) -> str:
        """The outcome, in a sentence."""
        gain = self.gain
        change = f"{gain.mean:+.4f} (95% interval {gain.interval('+.4f')}, p = {gain.p:.2g})"
        if self.helped:
            return f"Tuning helped: held-out MAP changed by {change}."
        if gain.mean > 0:
            return (
                f"Tuning did not clearly help: held-out MAP rose by {change}, which may be chance."
            )
        return f"Tuning did not help: held-out MAP changed by {change}."

    def summary(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        figures: dict[str, Any] = {}
        for name, found in {"before": self.before, "after": self.after, "gain": self.gain}.items():
            figures |= {name: found.mean, f"{name}_interval": [found.low, found.high]}
        history = {
            "best_by_generation": self.search.best,
            "validation_by_generation": self.search.validation,
        }
        outcome = {"p": self.gain.p, "helped": self.helped}
        return figures | outcome | self.facts | history | {"skipped": list(map(vars, self.skipped))}

    def save(self, path: PathLike) -> None:
        """Write the parameters file, with a note on how it was made."""
        note = (
            "Tuned by como-search {version} on {seen_images} of {images} {set} images: fitness "
            "{fitness}, encoding {encoding}, seed {seed}, generation {chosen_generation} of "
            "{generations}. The MAP of {method} on {held_out_queries} held-out queries went from "
            "{before:.4f} to {after:.4f}. "
        ).format(**self.summary(), method=self.method)
        self.parameters.save(path, note + self.verdict)


def tune(
    dataset: Dataset | PathLike,
    *,
    views: bool = False,
    fitness: str = "map",
    encoding: str | None = None,
    generations: int = GENERATIONS,
    patience: int = PATIENCE,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: Progress = no_progress,
) -> Tuning:
    """Search for texture classes on half of a set's groups, and judge them on the other half.

    With `views`, every picture gives altered views that match each other, so `dataset` may be a
    folder of any photos. `fitness` is the MAP of global CoMo (`map`) or of the paper preset
    (`words`), or is `paper`, the published proxy with the published operators. `encoding` is `raw`
    for that and otherwise `balanced`, unless given. The search stops after `generations`, or
    `patience` of them without a gain on groups that it does not see. It is saved in the file
    `checkpoint` as it goes, and goes on from there if that exists.
    """
    as_published = fitness == "paper"
    encoding = encoding or ("raw" if as_published else "balanced")
    if fitness not in LANDSCAPES or encoding not in ENCODINGS:
        raise InputError(
            f"The fitness must be one of {', '.join(LANDSCAPES)}, "
            f"and the encoding one of {', '.join(ENCODINGS)}."
        )
    if generations < 0 or patience < 1:
        raise InputError("generations must be at least 0, and patience at least 1.")
    if not isinstance(dataset, Dataset):
        dataset = unlabelled(dataset, seed) if views else load_dataset(None, dataset)
    if dataset.outside or dataset.ignored:
        raise InputError(
            "Tuning has no place for query boxes or junk. Give the folder and --views."
        )
    widening = Views(VIEWS if views else 1, seed)
    most = (_MOST_IMAGES_FOR_WORDS if fitness == "words" else MOST_IMAGES) // widening.each
    split = split_by_group(
        dataset, seed, validation=generations > 0 and not as_published, most=most
    )
    measure = partial(
        measure_part,
        views=widening,
        fitness=fitness,
        balanced=encoding == "balanced",
        progress=progress,
    )
    seen, unseen = measure(split.seen), measure(split.validation) if split.validation else None
    if seen is None or not seen.blocks.counts.any():
        raise InputError(f"{dataset.folder} has too few readable pictures with texture to tune on.")

    landscape = LANDSCAPES[fitness](seen, unseen, encoding, seed)
    breeding = genetic.PUBLISHED if as_published else genetic.BOLDER
    evolution = genetic.Evolution(landscape.encoding, landscape.fitness, breeding, seed)
    options = {"version": __version__, "fitness": fitness, "encoding": encoding, "seed": seed}
    options["views"] = views
    saved = Checkpoint(expanded(checkpoint), _digest(options, seen, unseen)) if checkpoint else None
    resumed = saved.load() if saved else None
    validate = landscape.validation if unseen else None
    search = run_search(evolution, validate, resumed, generations, patience, saved, progress)
    tuned = landscape.parameters(search.chosen)

    # A set that has matches of its own is judged by those, and not by imitations.
    judging = Views(1, seed) if any(dataset.matches.values()) else widening
    models = list(map(landscape.model, (Parameters.published(), tuned)))
    judged, (before, after), skipped = _judge(dataset, split.held_out, judging, models, progress)
    groups = judged.query_groups
    facts = options | {
        "set": dataset.kind,
        "images": len(judged.images),
        "seen_images": len(seen.dataset.images),
        "seen_queries": len(landscape.asked.matches),
        "validation_queries": len(unseen.dataset.matches) if unseen else 0,
        "held_out_queries": len(judged.matches),
        "held_out_groups": len(set(groups.tolist())),
        "generations": len(search.best) - 1,
        "chosen_generation": search.chosen_generation,
        "resumed_at": len(resumed.best) - 1 if resumed else None,
    }
    figures = (estimate(before, groups, seed), estimate(after, groups, seed))
    return Tuning(tuned, *figures, difference(after, before, groups, seed), search, facts, skipped)


def _digest(options: dict[str, Any], *parts: Measured | None) -> str:
    digest = hashlib.sha256(repr(options).encode())
    for part in filter(None, parts):
        digest.update(
            repr([(q, sorted(found)) for q, found in part.dataset.matches.items()]).encode()
        )
        digest.update(part.blocks.colours.sum(axis=1).tobytes())
    return digest.hexdigest()


def _judge(
    dataset: Dataset,
    held_out: frozenset[str],
    views: Views,
    models: list[Model],
    progress: Progress,
) -> tuple[Dataset, list[np.ndarray], list[Problem]]:
    """Each model's average precision for each held-out query, among all the images."""
    [name] = models[0].descriptors

    def described(_: int, rgb: np.ndarray) -> list[bytes]:
        return [one.descriptors[name].describe(WorkingImage(rgb, one.parameters)) for one in models]

    judged, records, skipped = views.measure(dataset, described, "Checking", progress)
    if views.each == 1:  # As in an evaluation, a query needs all of its matches.
        judged = dataset.without({problem.path for problem in skipped})
    matches = {q: found for q, found in judged.matches.items() if judged.images[q] in held_out}
    if not matches:
        raise InputError("No held-out query is usable, because its images cannot be read.")
    judged = replace(judged, matches=matches)
    precisions = []
    for model, own in zip(models, zip(*records, strict=True), strict=True):
        rankings = rank(model, model.keys(name, own, compressed=False), judged)
        precisions.append(Evaluation(judged, model, rankings).by_query["map"])
    return judged, precisions, skipped
