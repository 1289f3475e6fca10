"""Measuring retrieval on benchmark sets."""

from typing import TYPE_CHECKING

from comosearch.common.lazy import lazy_names

if TYPE_CHECKING:
    from comosearch.eval.comparison import Comparison as Comparison
    from comosearch.eval.comparison import compare as compare
    from comosearch.eval.datasets import Dataset as Dataset
    from comosearch.eval.datasets import load_dataset as load_dataset
    from comosearch.eval.evaluation import Evaluation as Evaluation
    from comosearch.eval.evaluation import evaluate as evaluate
    from comosearch.reports.evaluation import write_report as write_report

__all__, __getattr__ = lazy_names(
    {
        "comosearch.eval.comparison": "Comparison compare",
        "comosearch.eval.datasets": "Dataset load_dataset",
        "comosearch.eval.evaluation": "Evaluation evaluate",
        "comosearch.reports.evaluation": "write_report",
    }
)
