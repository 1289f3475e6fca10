"""A collection on disk: keeping it up to date, searching it, and finding its duplicates."""

from comosearch.index.index import Index
from comosearch.index.results import Entry, Hit, IndexReport, Info, Label, Problem, TagReport

__all__ = ["Entry", "Hit", "Index", "IndexReport", "Info", "Label", "Problem", "TagReport"]
