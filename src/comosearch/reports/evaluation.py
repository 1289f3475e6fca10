"""A report's folder: one page, the same figures as CSV, and a record of what produced them."""

import csv
import io
import json
import math
import os
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from comosearch import __version__
from comosearch.common.files import PathLike, expanded, replacing
from comosearch.common.outputs import Output
from comosearch.common.text import encodable, printable
from comosearch.eval.comparison import Comparison, Outcome, Row
from comosearch.eval.evaluation import Evaluation
from comosearch.eval.metrics import RECALLS
from comosearch.eval.statistics import RESAMPLES
from comosearch.model import Model
from comosearch.reports.evaluation_page import render_page

PAGE = "report.html"
REPORT_FILES = {PAGE: Output.PAGE} | dict.fromkeys(
    ("report.json", "summary.csv", "queries.csv", "precision_recall.csv"), Output.TABLE
)

_LIBRARIES = ("numpy", "numba", "faiss-cpu", "opencv-python-headless", "pillow")
Record = dict[str, Any]


def write_report(
    folder: PathLike, result: Evaluation, comparisons: Sequence[Comparison] = (), *, seed: int = 0
) -> Path:
    """Write `REPORT_FILES`, and return the page's path. Without Matplotlib it has no curves."""
    for table in comparisons:  # A table may have left out pictures that this one could read.
        result = result.without([problem for one in table.results for problem in one.skipped])
    own = Row(result.name, Outcome.of(result, seed))
    tables = [Comparison("result", "Result", "", [own]), *comparisons]
    facts = _facts(result, seed)
    curves = {"recall": RECALLS} | {k: row.outcome.precision_by_recall for k, row in _rows(tables)}
    contents = (
        render_page(result, own.outcome, comparisons, facts),
        json.dumps(facts | {"figures": figures(tables)}, indent=1) + "\n",
        _csv(figures(tables)),
        _csv(_by_row(_query_columns(result, comparisons))),
        _csv(_by_row(curves)),
    )
    folder = expanded(folder)
    for name, content in zip(REPORT_FILES, contents, strict=True):
        with replacing(folder / name) as file:
            file.write(encodable(content).encode())
    return folder / PAGE


def figures(comparisons: Sequence[Comparison]) -> list[Record]:
    """A flat record for each configuration of each comparison."""
    records = []
    for table in comparisons:
        for name, outcome, test, p_holm in table.rows:
            record: Record = {
                "comparison": table.name,
                "configuration": name,
                "model": outcome.model,
            }
            for key, found in (outcome.means | {"map_difference": test}).items():
                values = (found.mean, found.low, found.high) if found else (None,) * 3
                record |= zip((key, f"{key}_low", f"{key}_high"), values, strict=True)
            records.append(record | {"p": test and test.p, "p_holm": p_holm})
    return records


def _facts(result: Evaluation, seed: int) -> Record:
    return {
        "version": __version__,
        "seed": seed,
        **result.summary(),
        "groups": len(set(result.dataset.query_groups.tolist())),
        "depth": max(len(ranking.images) for ranking in result.rankings.values()),
        "resamples": RESAMPLES,
        "libraries": {name: version(name) for name in _LIBRARIES},
        "model_settings": result.model.settings if isinstance(result.model, Model) else None,
    }


def _rows(comparisons: Sequence[Comparison]) -> Iterator[tuple[str, Row]]:
    return ((f"{table.name}: {row.name}", row) for table in comparisons for row in table.rows)


def _query_columns(result: Evaluation, comparisons: Sequence[Comparison]) -> Record:
    dataset = result.dataset
    return {
        # With ./ in front it is still a path, and no spreadsheet takes it for a formula or a date.
        "query": [printable(os.path.join(os.curdir, dataset.names[q])) for q in result.rankings],
        "group": dataset.query_groups,
        "matches": [len(found) for found in dataset.matches.values()],
        **result.by_query,
        **{f"map, {name}": row.outcome.by_query["map"] for name, row in _rows(comparisons)},
    }


def _by_row(columns: Record) -> list[Record]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _csv(records: list[Record]) -> str:
    writer = csv.DictWriter(text := io.StringIO(), records[0])
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in records)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6f}"
    # A method is called after its file, and a spreadsheet would run such a name.
    is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if is_formula else value
