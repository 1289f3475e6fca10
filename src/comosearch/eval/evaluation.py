"""Running a set's queries through a real index, and scoring the rankings."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np

from comosearch.common.files import PathLike, replacing
from comosearch.common.paths import canonical
from comosearch.common.work import Progress, map_threads, no_progress, tracked
from comosearch.eval import metrics
from comosearch.eval.datasets import Dataset
from comosearch.eval.features import unreadable
from comosearch.eval.ranking import UNKNOWN, Ranking
from comosearch.index import Index, Problem
from comosearch.model import Model

PRECISION_RANKS = (1, 5, 10, 20)


@dataclass(frozen=True)
class Method:
    """A way to rank pictures that comes from outside the product."""

    name: str
    kind: str
    """`vectors` or `run`."""
    digest: str
    notes: list[str] = field(default_factory=list)
    """Where it did not fit the set, and what was done about that."""


@dataclass(frozen=True)
class Evaluation:
    """How one model or method ranked each usable query of a set."""

    dataset: Dataset
    model: Model | Method
    rankings: dict[int, Ranking]
    skipped: list[Problem] = field(default_factory=list)

    @property
    def name(self) -> str:
        """What its row is called in a table."""
        return self.model.name if isinstance(self.model, Method) else self.model.preset

    @property
    def title(self) -> str:
        """Such as "paper preset"."""
        return self.name if isinstance(self.model, Method) else f"{self.name} preset"

    def relevant(self, query: int) -> np.ndarray:
        """Whether each of a query's hits is a match."""
        return np.isin(self.rankings[query].images, list(self.dataset.matches[query]))

    @cached_property
    def by_query(self) -> dict[str, np.ndarray]:
        """Each metric's value for each query, in the order of `rankings`.

        A query with no easy match has NaN for `map_easy`, and likewise for `map_hard`.
        """
        rows = list(
            map(
                self._oxford_metrics if self.dataset.kind == "oxford" else self._metrics,
                self.rankings,
            )
        )
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return {name: values for name, values in columns.items() if not np.isnan(values).all()}

    def _metrics(self, query: int) -> dict[str, float]:
        relevant, matches = self.relevant(query), len(self.dataset.matches[query])
        row = {"map": metrics.average_precision(relevant, matches)}
        if self.dataset.kind == "ukbench":
            row["ns_score"] = metrics.ns_score(relevant)
        row |= {f"precision_at_{k}": metrics.precision_at(relevant, k) for k in PRECISION_RANKS}
        return row | {"lire_map": metrics.lire_average_precision(relevant, matches)}

    def _oxford_metrics(self, query: int) -> dict[str, float]:
        relevant, matches = self.relevant(query), self.dataset.matches[query]
        row = {"map": metrics.oxford_average_precision(relevant, len(matches))}
        last = max(PRECISION_RANKS)
        if (hard := self.dataset.hard.get(query)) is not None:
            for name, wanted in {"map_easy": matches - hard, "map_hard": hard}.items():
                hits = np.isin(self.rankings[query].without(matches - wanted).images, list(wanted))
                row[name] = (
                    metrics.oxford_average_precision(hits, len(wanted)) if wanted else np.nan
                )
            if relevant.sum() == len(
                matches
            ):  # The revisited sets stop counting at the last match.
                last = np.flatnonzero(relevant)[-1] + 1
        return row | {
            f"precision_at_{k}": metrics.precision_at(relevant, min(k, last))
            for k in PRECISION_RANKS
        }

    def without(self, skipped: Collection[Problem]) -> "Evaluation":
        """The same rankings, had these files been missing."""
        old = self.dataset
        if not (gone := {problem.path for problem in skipped} & {p.path for p in old.pictures}):
            return self
        new = old.without(gone)
        position = {picture: number for number, picture in enumerate(new.pictures)}
        moved = np.array([*(position.get(p, len(position)) for p in old.pictures), UNKNOWN])
        rankings = {
            int(moved[query]): Ranking(moved[images], scores).without([len(position)])
            for query, (images, scores) in self.rankings.items()
            if moved[query] in new.matches
        }
        newly = [problem for problem in skipped if problem.path in gone]
        return replace(self, dataset=new, rankings=rankings, skipped=self.skipped + newly)

    def precision_by_recall(self) -> np.ndarray:
        """The mean interpolated precision at each of `metrics.RECALLS`."""
        curves = [
            metrics.interpolated_precisions(self.relevant(query), len(self.dataset.matches[query]))
            for query in self.rankings
        ]
        return np.mean(curves, axis=0)

    def summary(self) -> dict[str, Any]:
        """The mean of each metric, with what was measured."""
        return {
            "set": self.dataset.kind,
            "preset": None if isinstance(self.model, Method) else self.name,
            "method": self.name,
            "model": self.model.digest,
            "images": len(self.dataset.images),
            "queries": len(self.rankings),
            **{name: float(np.nanmean(values)) for name, values in self.by_query.items()},
            "unused_queries": self.dataset.unused,
            "notes": self.model.notes if isinstance(self.model, Method) else [],
            "skipped": [vars(problem) for problem in self.skipped],
        }

    def write_trec(self, run: PathLike) -> None:
        """Write a TREC run file, and the ground truth beside it with `.qrels` added to its name."""
        names = [quote(os.fsencode(name.replace(os.sep, "/"))) for name in self.dataset.names]

        def hit_name(image: int, rank: int) -> str:
            return f"?{rank}" if image == UNKNOWN else names[image]

        with replacing(run) as file, replacing(f"{os.fspath(run)}.qrels") as qrels:
            for query, (images, scores) in self.rankings.items():
                if isinstance(self.model, Method) and self.model.kind == "run":
                    scores = 1 - np.arange(len(scores)) / max(
                        len(scores), 1
                    )  # Its own are unbounded.
                # trec_eval sorts by score in single precision, so ties are eased apart.
                eased = scores - np.arange(len(scores)) * 2e-7
                file.writelines(
                    f"{names[query]} Q0 {hit_name(image, rank)} {rank} {score:.7f} como\n".encode()
                    for rank, (image, score) in enumerate(zip(images, eased, strict=True), 1)
                )
                matches = sorted(self.dataset.matches[query])
                qrels.writelines(f"{names[query]} 0 {names[m]} 1\n".encode() for m in matches)


def evaluate(
    dataset: Dataset,
    model: Model | None = None,
    *,
    depth: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Index a set in a temporary folder, and search it with each of its queries."""
    with TemporaryDirectory(prefix="como-") as folder, Index(folder, model=model) as index:
        index.model.prepare(progress)
        skipped = index.add(dataset.images, progress=progress).skipped + unreadable(dataset.outside)
        indexed = {entry.path: entry for entry in index.entries()}
        entries = {
            path: indexed.get(path) or indexed.get(canonical(path)) for path in dataset.images
        }
        lost = {path for path, entry in entries.items() if entry is None}
        dataset = dataset.without(lost | {problem.path for problem in skipped})
        position = {
            entry.path: at for at, path in enumerate(dataset.images) if (entry := entries[path])
        }
        read = depth or dataset.depth

        def ranked(query: int) -> Ranking:
            (_, path, box), left_out = dataset.pictures[query], dataset.left_out(query)
            hits = index.search(entries.get(path) or path, read + len(left_out), region=box)
            images = np.array([position[hit.path] for hit in hits], np.int32)
            return Ranking(images, np.array([hit.score for hit in hits])).without(left_out, read)

        queries = list(dataset.matches)
        rankings = tracked(map_threads(ranked, queries), "Searching", len(queries), progress)
        return Evaluation(dataset, index.model, dict(zip(queries, rankings, strict=True)), skipped)
