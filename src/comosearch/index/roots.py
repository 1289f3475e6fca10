"""The folders that an index follows: remembering, forgetting and re-pointing them."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, field

from comosearch.common.errors import InputError
from comosearch.images.walking import lineage
from comosearch.index import catalogue
from comosearch.index.catalogue import UNDER, under
from comosearch.index.store import Database


@dataclass
class Root:
    """A file or folder that the user asked to index."""

    is_folder: bool
    is_nested: bool
    """It was named when a folder above it was a root already."""
    exclude: list[str]
    outposts: dict[str, bool] = field(default_factory=dict)


def load_roots(db: Database) -> dict[str, Root]:
    roots = {
        os.fsdecode(path): Root(is_folder, is_nested, json.loads(exclude))
        for path, is_folder, is_nested, exclude in db.execute("SELECT * FROM roots")
    }
    for root, path, is_folder in db.execute("SELECT * FROM outposts"):
        roots[os.fsdecode(root)].outposts[os.fsdecode(path)] = is_folder
    return roots


def save_root(db: Database, path: str, root: Root | None) -> None:
    """Store a root, or with None forget it."""
    key = os.fsencode(path)
    db.execute("DELETE FROM roots WHERE path = ?", (key,))
    if root:
        values = (key, root.is_folder, root.is_nested, json.dumps(root.exclude))
        db.execute("INSERT INTO roots VALUES (?, ?, ?, ?)", values)
        outposts = [(key, os.fsencode(path), kind) for path, kind in root.outposts.items()]
        db.executemany("INSERT INTO outposts VALUES (?, ?, ?)", outposts)


def follow(db: Database, paths: Collection[str], exclude: Collection[str] | None) -> None:
    """Make roots of `paths`. Unless `exclude` is given, each keeps the patterns that it had."""
    roots = load_roots(db)
    for path in sorted(paths):
        if not os.path.exists(path):
            if path not in roots and not any(catalogue.files_under(db, path)):
                raise InputError(f"{path}: no such file or folder.")
            if path in roots:
                continue
        above = next((roots[folder] for folder in lineage(path) if folder in roots), None)
        inherited = list(above.exclude) if above else []
        root = roots.setdefault(path, Root(True, above is not None, inherited))
        root.is_folder = not os.path.isfile(path)
        if exclude is not None:
            root.exclude = list(exclude)
            # The new patterns rule the whole folder, with any part that was indexed by itself.
            for (inner,) in db.execute(
                f"SELECT path FROM roots WHERE {UNDER}", under(path)
            ).fetchall():
                if os.path.isfile(inner) or (os.path.isdir(inner) and os.listdir(inner)):
                    save_root(db, os.fsdecode(inner), None)
        save_root(db, path, root)
        db.execute(f"DELETE FROM left_out WHERE {UNDER}", under(path))


def left_out(db: Database) -> set[str]:
    """What was removed from inside a root, and stays out until it or a folder above is named."""
    return {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM left_out")}


def forget(db: Database, path: str) -> int:
    """Drop everything at or under `path`, and return how many pictures' files that was."""
    files = dict(catalogue.files_under(db, path))
    db.execute(f"DELETE FROM roots WHERE {UNDER}", under(path))
    db.execute(f"DELETE FROM outposts WHERE {UNDER}", under(path))
    if files and os.path.exists(path):
        db.execute("INSERT OR IGNORE INTO left_out VALUES (?)", (os.fsencode(path),))
    return catalogue.drop_files(db, files)


def relocate(db: Database, old: str, new: str) -> int:
    """Give all that was under `old` the same place under `new`, and count the files."""
    files = dict(catalogue.files_under(db, old))
    if not files:
        raise InputError(f"The index has nothing under {old}. `como info` lists its folders.")
    if old == new:
        return 0

    def moved(path: str) -> str:
        return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))

    if not any(os.path.exists(moved(path)) for path in files):
        raise InputError(f"None of the files that were under {old} is in its place under {new}.")
    displaced = [stored.picture for _, stored in catalogue.files_under(db, new) if stored.picture]
    # Where one folder lies inside the other, a path must move before another takes its place.
    order = "DESC" if len(new) > len(old) else "ASC"
    for table in ("files", "roots", "outposts", "left_out"):
        query = f"SELECT rowid, path FROM {table} WHERE {UNDER} ORDER BY length(path) {order}"
        rows = db.execute(query, under(old)).fetchall()
        db.executemany(
            f"UPDATE OR REPLACE {table} SET path = ? WHERE rowid = ?",
            ((os.fsencode(moved(os.fsdecode(path))), row) for row, path in rows),
        )
    catalogue.drop_unused(db, displaced)
    if not db.execute(f"SELECT 1 FROM roots WHERE {UNDER}", under(new)).fetchone():
        follow(db, [new], None)
    return sum(stored.picture is not None for stored in files.values())
