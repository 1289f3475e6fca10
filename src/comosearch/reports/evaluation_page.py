"""The report's page: one HTML file with its pictures inside, and no scripts."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from comosearch.common.errors import ComoError, ImageError
from comosearch.common.text import counted, html_text
from comosearch.como import Parameters
from comosearch.eval.charts import line_chart
from comosearch.eval.comparison import Comparison, Outcome, Row
from comosearch.eval.evaluation import Evaluation, Method
from comosearch.eval.metrics import RECALLS, metric_title
from comosearch.eval.ranking import UNKNOWN
from comosearch.eval.statistics import Estimate
from comosearch.images import load_picture, thumbnail
from comosearch.model import Model

_WORST_QUERIES = 10
_HITS_SHOWN = 5
_MISSED_SHOWN = 2
_THUMBNAIL_SIDE = 200
_COMPARED_METRICS = ("map", "map_easy", "map_hard", "ns_score", "precision_at_1")
_USUAL = "The query is left out of its own ranking, except in the N-S score and LIRE's MAP."
_OXFORD = "A query is its box. Junk is left out of its ranking, and MAP is Oxford's, by trapezoids."


def render_page(
    result: Evaluation, own: Outcome, comparisons: Sequence[Comparison], facts: dict[str, Any]
) -> str:
    """The page of an evaluation, whose figures are `own`."""
    rows = (
        _row(metric_title(name), f"{found.mean:.4f}", found.interval())
        for name, found in own.means.items()
    )
    size = f"{counted(facts['images'], 'image')}, {facts['queries']:,} as queries"
    return Template(Path(__file__).with_name("evaluation_page.html").read_text("utf-8")).substitute(
        title=html_text(f"{facts['set']}, {result.title}"),
        protocol=_OXFORD if result.dataset.kind == "oxford" else _USUAL,
        size=f"{size}, in {counted(facts['groups'], 'group')}",
        model=html_text(_model(result.model)),
        resamples=f"{facts['resamples']:,}",
        metrics=_table(("Metric", "Mean", "95% interval"), rows),
        curve=_curves([Row(result.name, own)], ylim=(0, 1)),
        comparisons="".join(map(_comparison, comparisons)),
        worst=_galleries([result, *(one for table in comparisons for one in table.results)]),
        facts="".join(
            f"<dt>{k}</dt><dd>{html_text(v)}</dd>" for k, v in _provenance(result, facts).items()
        ),
    )


def _embedded(content: bytes, media_type: str, description: str) -> str:
    source = f"data:{media_type};base64,{b64encode(content).decode()}"
    return f'<img src="{source}" alt="{html_text(description)}">'


def _table(headings: Iterable[str], rows: Iterable[str]) -> str:
    head = "".join(f'<th scope="col">{html_text(heading)}</th>' for heading in headings)
    body = "".join(rows)
    return f'<div class="table"><table><thead><tr>{head}</thead><tbody>{body}</table></div>'


def _row(name: str, *cells: str) -> str:
    return (
        f'<tr><th scope="row">{html_text(name)}</th>{"".join(f"<td>{c}</td>" for c in cells)}</tr>'
    )


def _figure(found: Estimate, style: str = ".3f") -> str:
    return f"{found.mean:{style}}<small>{found.interval(style)}</small>"


def _curves(rows: Sequence[Row], **limits: Any) -> str:
    lines = {row.name: row.outcome.precision_by_recall for row in rows}
    try:
        chart = line_chart(
            RECALLS, lines, xlabel="Recall", ylabel="Interpolated precision", **limits
        )
    except ComoError as error:
        return f'<p class="note">There are no curves. {html_text(error)}</p>'
    return _embedded(chart, "image/svg+xml", f"Precision by recall: {', '.join(lines)}")


def _comparison(table: Comparison) -> str:
    start = f'<h2>{html_text(table.title)}</h2><p class="note">{html_text(table.note)}</p>'
    if not table.rows:
        return start
    metrics = [name for name in _COMPARED_METRICS if name in table.rows[0].outcome.means]
    rows = (
        _row(
            name,
            *(_figure(outcome.means[metric]) for metric in metrics),
            _figure(test, "+.3f") if test else "reference",
            f"{test.p:.2g}<small>Holm {p_holm:.2g}</small>" if test else "",
        )
        for name, outcome, test, p_holm in table.rows
    )
    figures = _table(("", *map(metric_title, metrics), "MAP difference", "p"), rows)
    return f'{start}<div class="pair">{figures}{_curves(table.rows)}</div>'


def _galleries(results: Sequence[Evaluation]) -> str:
    distinct = {(result.name, result.model.digest): result for result in results}.values()
    return "".join(
        (f"<h3>{html_text(result.title)}</h3>" if len(distinct) > 1 else "")
        + "".join(_query(result, query) for query in _worst_queries(result))
        for result in distinct
    )


def _worst_queries(result: Evaluation) -> list[int]:
    """The worst query of each of the worst groups, since a group's queries tend to fail alike."""
    queries = list(result.rankings)
    worst: dict[int, int] = {}
    for place in np.argsort(result.by_query["map"], kind="stable"):
        worst.setdefault(result.dataset.groups[queries[place]], queries[place])
    return list(worst.values())[:_WORST_QUERIES]


def _query(result: Evaluation, query: int) -> str:
    dataset, hits = result.dataset, result.rankings[query].images.tolist()
    matches, ranks = dataset.matches[query], {image: at for at, image in enumerate(hits, 1)}

    def picture(image: int, kind: str, caption: str) -> str:
        name, shown = "no picture of the set", ""
        if image != UNKNOWN:
            name, path, box = dataset.pictures[image]
            try:
                source = load_picture(path, _THUMBNAIL_SIDE, region=box).rgb if box else path
                shown = _embedded(thumbnail(source, _THUMBNAIL_SIDE), "image/jpeg", name)
            except ImageError as error:
                shown = html_text(error.reason)
        caption = f"<figcaption><b>{caption}</b>{html_text(name)}</figcaption>"
        return f'<figure class="{kind}">{shown}{caption}</figure>'

    precision = result.by_query["map"][list(result.rankings).index(query)]
    figures = [picture(query, "query", f"Query, AP {precision:.3f}")]
    for rank, image in enumerate(hits[:_HITS_SHOWN], 1):
        kind = "match" if image in matches else "wrong"
        figures.append(picture(image, kind, f"{rank}. {kind.capitalize()}"))
    missed = sorted(matches - set(hits[:_HITS_SHOWN]), key=lambda i: (ranks.get(i, np.inf), i))
    for image in missed[:_MISSED_SHOWN]:
        place = f"at {ranks[image]:,}" if image in ranks else "not listed"
        figures.append(picture(image, "missed", f"Match, {place}"))
    return f'<div class="hits">{"".join(figures)}</div>'


def _model(model: Model | Method) -> str:
    if isinstance(model, Method):
        source = "by the cosine of its vectors" if model.kind == "vectors" else "as its run lists"
        return " ".join([f"The method is from outside, and ranks {source}.", *model.notes])[:-1]
    is_published = model.parameters == Parameters.published()
    parts = [f"CoMo's parameters are {'the' if is_published else 'not the'} published ones"]
    if words := model.settings["extractors"].get("words"):
        parts.append("there are {words} words, weighted {weighting}".format(**words))
    if images := model.settings.get("images"):
        parts.append(f"the model was learned from {counted(images, 'image')}")
    return "; ".join(parts)


def _provenance(result: Evaluation, facts: dict[str, Any]) -> dict[str, object]:
    unused = (f"{count:,} because {reason}" for reason, count in facts["unused_queries"].items())
    return {
        "Version": f"como-search {facts['version']}",
        "Model": f"{facts['model']}, {result.title}",
        "Seed": facts["seed"],
        "Images": f"{facts['images']:,}, and {len(facts['skipped']):,} that could not be read",
        "Queries not used": "; ".join(unused) or "none",
        "Ranks read": f"{facts['depth']:,}",
        "Libraries": ", ".join(f"{name} {number}" for name, number in facts["libraries"].items()),
    }
