"""How an index's files are spread over folders and months, and which it could not read."""

import os
from dataclasses import replace

from comosearch.common.paths import is_within_any
from comosearch.common.skipping import Problem
from comosearch.index.filters import Filter
from comosearch.index.store import entries
from comosearch.index.store.connection import Database
from comosearch.index.store.places import load_places


def followed_folders(db: Database) -> list[str]:
    """The folders that a refresh walks, with those that their links lead to. None is in another."""
    places = load_places(db)
    folders = {path for path, root in places.roots.items() if root.is_folder}
    folders |= {link.target for link in places.links_from(places.roots) if link.is_folder}
    return _outermost(folders)


def folder_counts(db: Database, where: Filter) -> dict[str, int]:
    """Of the folders directly in the filter's, or without any, of the outermost ones."""
    if where.folders:
        return {k: n for parent in where.folders for k, n in _inside(db, parent, where).items()}
    places = load_places(db)
    followed = set(followed_folders(db))
    loose = (path for path in places.reach(places.roots) if not is_within_any(path, followed))
    tops = _outermost(followed | set(map(os.path.dirname, loose)))
    return {top: entries.count(db, replace(where, folders=(top,))) for top in tops}


def month_counts(db: Database, where: Filter) -> dict[str | None, int]:
    sql, values = entries.condition(where)
    query = f"""SELECT substr(taken, 1, 7) AS month, count(*) FROM {entries.FILES}
        WHERE {sql} GROUP BY month ORDER BY month DESC"""
    return dict(db.execute(query, values).fetchall())


def unreadable(db: Database) -> list[Problem]:
    rows = db.execute("SELECT path, problem FROM files WHERE content IS NULL ORDER BY path")
    return [Problem(os.fsdecode(path), reason) for path, reason in rows]


def _inside(db: Database, parent: str, where: Filter) -> dict[str, int]:
    prefix = os.fsencode(os.path.join(parent, ""))
    sql, values = entries.condition(replace(where, folders=(parent,)))
    query = f"""SELECT substr(rest, 1, instr(rest, ?) - 1) AS name, count(*)
        FROM (SELECT substr(path, ?) AS rest FROM {entries.FILES} WHERE {sql})
        GROUP BY name HAVING length(name) ORDER BY name"""
    rows = db.execute(query, [os.sep.encode(), len(prefix) + 1, *values])
    return {os.fsdecode(prefix + name): count for name, count in rows}


def _outermost(folders: set[str]) -> list[str]:
    def is_inside_another(folder: str) -> bool:
        parent = os.path.dirname(folder)
        return parent != folder and is_within_any(parent, folders)

    return sorted(folder for folder in folders if not is_inside_another(folder))
