"""The plot of fitness by generation."""

from pathlib import Path

from comosearch.common.files import PathLike, replacing
from comosearch.eval.charts import line_chart
from comosearch.tuning.tuner import Tuning


def save_plot(tuning: Tuning, path: PathLike) -> None:
    """Write the plot in the format that the suffix of `path` names: SVG, PNG or PDF."""
    search, facts = tuning.search, tuning.facts
    measure = "the 6-bin histogram" if facts["fitness"] == "paper" else tuning.method
    lines = {"Best chromosome": search.best, "Mean of the population": search.mean}
    if search.validation:
        lines["Best chromosome, on unseen groups"] = search.validation
    chart = line_chart(
        range(len(search.best)),
        lines,
        Path(path).suffix[1:].lower(),
        title=f"MAP of {measure}, tuned on {facts['seen_queries']:,} queries",
        xlabel="Generation",
        ylabel="Fitness",
    )
    with replacing(path) as file:
        file.write(chart)
