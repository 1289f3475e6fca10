"""Measuring retrieval on benchmark sets."""

from comosearch.eval.comparison import Comparison, compare
from comosearch.eval.datasets import Dataset, load_dataset
from comosearch.eval.evaluation import Evaluation, evaluate
from comosearch.eval.report import write_report

__all__ = [
    "Comparison",
    "Dataset",
    "Evaluation",
    "compare",
    "evaluate",
    "load_dataset",
    "write_report",
]
