"""A collection on disk: keeping it up to date, searching it, and finding its duplicates."""

from comosearch.common.skipping import Problem
from comosearch.index.index import Index, Indexes
from comosearch.index.results import (
    Checked,
    CleanReport,
    Duplicate,
    Entry,
    Group,
    Hit,
    IndexReport,
    Info,
    Label,
    TagReport,
    UpgradeReport,
)

__all__ = [
    "Checked",
    "CleanReport",
    "Duplicate",
    "Entry",
    "Group",
    "Hit",
    "Index",
    "IndexReport",
    "Indexes",
    "Info",
    "Label",
    "Problem",
    "TagReport",
    "UpgradeReport",
]
