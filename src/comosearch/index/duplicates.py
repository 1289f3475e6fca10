"""Grouping the copies of each picture."""

from collections import defaultdict

from comosearch._work import Progress
from comosearch.index import catalogue
from comosearch.index.results import Entry
from comosearch.index.store import Database
from comosearch.model import Model


def find_groups(
    db: Database, model: Model, *, similar: bool, progress: Progress
) -> list[list[Entry]]:
    """Files with identical content."""
    shared = db.execute("SELECT picture FROM files GROUP BY picture HAVING count(picture) > 1")
    groups = defaultdict(list)
    for picture, entry in catalogue.entries_of(db, [picture for (picture,) in shared]):
        groups[picture].append(entry)
    return list(groups.values())
