"""The confusion matrix as a chart, drawn by Matplotlib, which is the `plots` extra."""

import numpy as np

from comosearch.annotate.evaluation import Evaluation
from comosearch.common.errors import require_extra
from comosearch.common.text import printable
from comosearch.eval.charts import chart_file

_MOST_WITH_COUNTS = 25


def confusion_chart(result: Evaluation, file_format: str = "svg") -> bytes:
    """The content of the chart's file: "svg", "png" or "pdf"."""
    require_extra("plots", "matplotlib")
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    counts, size = np.array(result.confusion), len(result.keywords)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    names = [printable(word if len(word) <= 30 else f"{word[:29]}…") for word in result.keywords]
    inches = min(4 + 0.25 * size, 14)
    with rc_context({"text.parse_math": False, "font.size": min(10, 700 / size)}):
        figure = Figure((inches + 1, inches), dpi=130, layout="constrained")
        axes = figure.add_subplot(xlabel="Predicted keyword", ylabel="True keyword")
        axes.set_title(f"{result.accuracy:.1%} of {result.regions:,} regions right", size=12)
        cells = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        axes.set_xticks(range(size), names, rotation=60, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(size), names)
        figure.colorbar(cells, shrink=0.7, label="Share of the true keyword's regions")
        for row, column in np.argwhere(counts) if size <= _MOST_WITH_COUNTS else ():
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), c=ink, ha="center", va="center")
        return chart_file(figure, file_format)
