"""Deriving CoMo's constants from a benchmark set: centres, thresholds and quantisation levels."""

from comosearch.tuning.centres import first_centres, random_patches
from comosearch.tuning.levels import learn_levels
from comosearch.tuning.plot import save_plot
from comosearch.tuning.split import Split, split_by_group
from comosearch.tuning.tuner import Tuning, tune

__all__ = [
    "Split",
    "Tuning",
    "first_centres",
    "learn_levels",
    "random_patches",
    "save_plot",
    "split_by_group",
    "tune",
]
