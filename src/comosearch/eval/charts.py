"""Line charts, drawn by Matplotlib, which is the `plots` extra."""

from collections.abc import Mapping
from io import BytesIO
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from comosearch.common.errors import require_extra
from comosearch.common.outputs import MAKER

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": MAKER, "Date": None},
    "png": {"Software": MAKER},
    "pdf": {"Creator": MAKER, "CreationDate": None},
}
CHART_FORMATS = tuple(_METADATA)

# Okabe and Ito's colours, which stay apart for colour-blind readers; dashes do so in print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777")
_DASHES = ("-", "--", "-.", ":")


def line_chart(
    x: ArrayLike, lines: Mapping[str, ArrayLike], file_format: str = "svg", **axes_options: Any
) -> bytes:
    """The content of a chart's file. The same lines always give the same bytes."""
    require_extra("plots", "matplotlib")
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    with rc_context({"svg.hashsalt": "como", "text.parse_math": False}):
        figure = Figure((6.4, 4), dpi=150, layout="constrained")
        axes = figure.add_subplot(**axes_options)
        for turn, (label, y) in enumerate(lines.items()):
            style = {"color": _COLOURS[turn % len(_COLOURS)], "ls": _DASHES[turn % len(_DASHES)]}
            axes.plot(x, y, label=label, marker=".", markersize=4, clip_on=False, **style)
        axes.xaxis.set_major_locator(MaxNLocator(integer=isinstance(x, range), steps=[1, 2, 5]))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
        axes.legend(frameon=False, ncols=1 + len(lines) // 5)
        return chart_file(figure, file_format)


def chart_file(figure: "Figure", file_format: str) -> bytes:
    """The content of a figure's file: undated, and marked as ours, so that it may be replaced."""
    figure.savefig(file := BytesIO(), format=file_format, metadata=_METADATA[file_format])
    return file.getvalue()
