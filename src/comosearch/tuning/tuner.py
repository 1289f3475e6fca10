"""`tune`: from a benchmark set to new parameters, and a fair measure of what they gained."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from comosearch import __version__
from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded
from comosearch.common.work import Progress, no_progress
from comosearch.como import Parameters, quantise
from comosearch.como.codes import shares
from comosearch.eval import Dataset, Evaluation
from comosearch.eval.ranking import rank
from comosearch.eval.statistics import Difference, Estimate, difference, estimate
from comosearch.index import Problem
from comosearch.model import Model
from comosearch.tuning import genetic
from comosearch.tuning.encoding import ENCODINGS, Encoding
from comosearch.tuning.fitness import (
    FITNESSES,
    MeanAveragePrecision,
    votes,
    with_every_match_as_a_query,
    with_levels,
)
from comosearch.tuning.pictures import Seen, describe_unseen, measure_seen
from comosearch.tuning.search import Checkpoint, Search, run_search
from comosearch.tuning.split import split_by_group

GENERATIONS = 100
PATIENCE = 20

_BLOCKS_FOR_CENTRES = 12_000
_BLOCKS_FOR_THRESHOLDS = 3000


@dataclass(frozen=True)
class Tuning:
    """New parameters, and global CoMo's MAP on the held-out queries, among all the images."""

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
        history = {"best_by_generation": self.search.best}
        outcome = {"p": self.gain.p, "helped": self.helped}
        return figures | outcome | self.facts | history | {"skipped": list(map(vars, self.skipped))}

    def save(self, path: PathLike) -> None:
        """Write the parameters file, with a note on how it was made."""
        note = (
            "Tuned by como-search {version} on {seen_images} of {images} {set} images: fitness "
            "{fitness}, encoding {encoding}, seed {seed}, {generations} generations. Global "
            "CoMo's MAP on {held_out_queries} held-out queries went from {before:.4f} to "
            "{after:.4f}. "
        ).format(**self.summary())
        self.parameters.save(path, note + self.verdict)


def tune(
    dataset: Dataset,
    *,
    fitness: str = "map",
    encoding: str | None = None,
    generations: int = GENERATIONS,
    patience: int = PATIENCE,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    progress: Progress = no_progress,
) -> Tuning:
    """Search for texture classes on half of a set's groups, and judge them on the other half.

    `fitness` is `map`, that of the real descriptor, or `paper`, the published proxy with the
    published operators. `encoding` is `balanced` for the first and `raw` for the second, unless
    given. The search stops after `generations`, or `patience` of them without a gain. It is saved
    in the file `checkpoint` as it goes, and goes on from there if that exists.
    """
    as_published = fitness == "paper"
    encoding = encoding or ("raw" if as_published else "balanced")
    if fitness not in FITNESSES or encoding not in ENCODINGS:
        raise InputError(
            f"The fitness must be one of {', '.join(FITNESSES)}, "
            f"and the encoding one of {', '.join(ENCODINGS)}."
        )
    if generations < 0 or patience < 1:
        raise InputError("generations must be at least 0, and patience at least 1.")
    part, held_out = split_by_group(dataset, seed)
    seen, skipped = measure_seen(
        part.images,
        balanced=encoding == "balanced",
        for_paper=as_published,
        seed=seed,
        progress=progress,
    )
    if seen is None or not seen.blocks.counts.any():
        raise InputError(f"{dataset.folder} has too few readable pictures with texture to tune on.")
    unseen = sorted(set(dataset.images) - set(part.images))
    part = part.without({problem.path for problem in skipped})
    part = part if as_published else with_every_match_as_a_query(part)

    landscape = _Landscape(seen, part, encoding, seed, as_published=as_published)
    evolution = genetic.Evolution(
        landscape.encoding,
        landscape.paper_fitness if as_published else landscape.real_fitness,
        genetic.PUBLISHED if as_published else genetic.BOLDER,
        seed,
    )
    options = {"version": __version__, "fitness": fitness, "encoding": encoding, "seed": seed}
    judgements = [(query, sorted(found)) for query, found in part.matches.items()]
    run = hashlib.sha256(repr((options, judgements)).encode() + seen.published_codes.tobytes())
    saved = Checkpoint(expanded(checkpoint), run.hexdigest()) if checkpoint else None
    resumed = saved.load() if saved else None
    search = run_search(evolution, resumed, generations, patience, saved, progress)
    tuned, _ = landscape.parameters(search.generation.chromosomes[0])

    codes, more_skipped = describe_unseen(unseen, tuned, progress)
    tuned_codes = quantise(seen.blocks.histograms(tuned), tuned)
    codes |= zip(seen.paths, np.stack([seen.published_codes, tuned_codes], axis=1), strict=True)
    skipped = sorted(skipped + more_skipped, key=lambda problem: problem.path)
    judged = _only(dataset.without({problem.path for problem in skipped}), held_out)
    both = np.stack([codes[path] for path in judged.images], axis=1)
    before, after = (_average_precisions(judged, one) for one in both)
    groups = judged.query_groups
    facts = options | {
        "set": dataset.kind,
        "images": len(judged.images),
        "seen_images": len(part.images),
        "seen_queries": len(part.matches),
        "held_out_queries": len(judged.matches),
        "held_out_groups": len(set(groups.tolist())),
        "generations": len(search.best) - 1,
        "resumed_at": len(resumed.best) - 1 if resumed else None,
    }
    figures = (estimate(before, groups, seed), estimate(after, groups, seed))
    return Tuning(tuned, *figures, difference(after, before, groups, seed), search, facts, skipped)


class _Landscape:
    """What each chromosome means, and how fit it is, on the tuning part."""

    def __init__(
        self, seen: Seen, part: Dataset, encoding: str, seed: int, *, as_published: bool
    ) -> None:
        self._seen, self._map = seen, MeanAveragePrecision(part)
        blocks = seen.blocks.sample(_BLOCKS_FOR_CENTRES, np.random.default_rng(seed))
        self.encoding = Encoding(
            encoding,
            seen.patches if as_published else blocks,
            blocks[:_BLOCKS_FOR_THRESHOLDS],
            seed,
            thresholds=not as_published,
        )

    def parameters(self, genes: Sequence[float]) -> tuple[Parameters, np.ndarray]:
        classes = replace(
            Parameters.published(),
            texture_centres=self.encoding.centres(genes),
            texture_thresholds=self.encoding.thresholds(genes),
            moment_weights=self.encoding.weights(genes),
        )
        return with_levels(self._seen.blocks, classes)

    def real_fitness(self, genes: Sequence[float]) -> float:
        return self._map(self.parameters(genes)[1])

    def paper_fitness(self, genes: Sequence[float]) -> float:
        centres, weights = self.encoding.centres(genes), self.encoding.weights(genes)
        return self._map(votes(self._seen.voters, centres, weights))


def _only(dataset: Dataset, queries: frozenset[str]) -> Dataset:
    matches = {q: found for q, found in dataset.matches.items() if dataset.images[q] in queries}
    if not matches:
        raise InputError("No held-out query is usable, because its images cannot be read.")
    return replace(dataset, matches=matches)


def _average_precisions(dataset: Dataset, codes: np.ndarray) -> np.ndarray:
    model = Model.shipped("global")
    rankings = rank(model, shares(codes), dataset)
    return Evaluation(dataset, model, rankings).by_query["map"]
