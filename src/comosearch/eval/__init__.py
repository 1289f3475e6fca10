"""Measuring retrieval on benchmark sets."""

from comosearch.eval.datasets import Dataset, load_dataset
from comosearch.eval.evaluation import Evaluation, evaluate

__all__ = ["Dataset", "Evaluation", "evaluate", "load_dataset"]
