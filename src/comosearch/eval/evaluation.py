"""Running a set's queries through a real index, and scoring the rankings."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np

from comosearch.common.files import PathLike, replacing
from comosearch.common.work import Progress, map_threads, no_progress, tracked
from comosearch.eval import metrics
from comosearch.eval.datasets import Dataset
from comosearch.eval.ranking import DEPTH, Ranking
from comosearch.index import Index, Problem
from comosearch.model import Model

PRECISION_RANKS = (1, 5, 10, 20)


@dataclass(frozen=True)
class Evaluation:
    """How one model ranked each usable query of a set."""

    dataset: Dataset
    model: Model
    rankings: dict[int, Ranking]
    skipped: list[Problem] = field(default_factory=list)

    def relevant(self, query: int) -> np.ndarray:
        """Whether each of a query's hits is a match."""
        return np.isin(self.rankings[query].images, list(self.dataset.matches[query]))

    @cached_property
    def by_query(self) -> dict[str, np.ndarray]:
        """Each metric's value for each query, in the order of `rankings`."""
        rows = []
        for query in self.rankings:
            relevant, matches = self.relevant(query), len(self.dataset.matches[query])
            row = {"map": metrics.average_precision(relevant, matches)}
            if self.dataset.kind == "ukbench":
                row["ns_score"] = metrics.ns_score(relevant)
            row |= {f"precision_at_{k}": metrics.precision_at(relevant, k) for k in PRECISION_RANKS}
            rows.append(row | {"lire_map": metrics.lire_average_precision(relevant, matches)})
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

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
            "preset": self.model.preset,
            "model": self.model.digest,
            "images": len(self.dataset.images),
            "queries": len(self.rankings),
            **{name: float(values.mean()) for name, values in self.by_query.items()},
            "unused_queries": self.dataset.unused,
            "skipped": [vars(problem) for problem in self.skipped],
        }

    def write_trec(self, run: PathLike) -> None:
        """Write a TREC run file, and the ground truth beside it with `.qrels` added to its name."""
        names = [quote(os.fsencode(name)) for name in self.dataset.names]
        with replacing(run) as file, replacing(f"{os.fspath(run)}.qrels") as qrels:
            for query, (images, scores) in self.rankings.items():
                # trec_eval sorts by score in single precision, so ties are eased apart.
                eased = scores - np.arange(len(scores)) * 2e-7
                file.writelines(
                    f"{names[query]} Q0 {names[image]} {rank} {score:.7f} como\n".encode()
                    for rank, (image, score) in enumerate(zip(images, eased, strict=True), 1)
                )
                matches = sorted(self.dataset.matches[query])
                qrels.writelines(f"{names[query]} 0 {names[m]} 1\n".encode() for m in matches)


def evaluate(
    dataset: Dataset,
    model: Model | None = None,
    *,
    depth: int = DEPTH,
    progress: Progress = no_progress,
) -> Evaluation:
    """Index a set in a temporary folder, and search it with each of its queries."""
    with TemporaryDirectory(prefix="como-") as folder, Index(folder, model=model) as index:
        skipped = index.add(dataset.images, progress=progress).skipped
        entries = {entry.path: entry for entry in index.entries()}
        dataset = dataset.without({path for path in dataset.images if path not in entries})
        position = {path: number for number, path in enumerate(dataset.images)}

        def ranked(query: int) -> Ranking:
            path = dataset.images[query]
            hits = [hit for hit in index.search(entries[path], depth + 1) if hit.path != path]
            return Ranking(
                np.array([position[hit.path] for hit in hits[:depth]], np.int32),
                np.array([hit.score for hit in hits[:depth]]),
            )

        queries = list(dataset.matches)
        rankings = tracked(map_threads(ranked, queries), "Searching", len(queries), progress)
        return Evaluation(dataset, index.model, dict(zip(queries, rankings, strict=True)), skipped)
