"""Measuring retrieval on benchmark sets."""

from typing import TYPE_CHECKING

from comosearch.common.lazy import lazy_names

if TYPE_CHECKING:
    from comosearch.eval.comparison import Comparison as Comparison
    from comosearch.eval.comparison import compare as compare
    from comosearch.eval.comparison import compare_methods as compare_methods
    from comosearch.eval.datasets import Dataset as Dataset
    from comosearch.eval.evaluation import Evaluation as Evaluation
    from comosearch.eval.evaluation import evaluate as evaluate
    from comosearch.eval.layouts import load_dataset as load_dataset
    from comosearch.eval.methods import evaluate_run as evaluate_run
    from comosearch.eval.methods import evaluate_vectors as evaluate_vectors
    from comosearch.reports.evaluation import write_report as write_report

__all__, __getattr__ = lazy_names(
    {
        "comosearch.eval.comparison": "Comparison compare compare_methods",
        "comosearch.eval.datasets": "Dataset",
        "comosearch.eval.layouts": "load_dataset",
        "comosearch.eval.methods": "evaluate_run evaluate_vectors",
        "comosearch.eval.evaluation": "Evaluation evaluate",
        "comosearch.reports.evaluation": "write_report",
    }
)
