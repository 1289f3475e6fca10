"""The folders that an index follows: remembering, forgetting and re-pointing them.

Nothing that the user left out comes back unless it is named, or its patterns are given anew.
"""

import os
from collections.abc import Collection

from comosearch.common.errors import InputError
from comosearch.common.paths import is_within, is_within_any, lineage, rebased
from comosearch.images.exclusions import carried, is_excluded
from comosearch.images.walking import Link
from comosearch.index.store import files, journal
from comosearch.index.store.connection import Database
from comosearch.index.store.places import Places, Root


def respell(db: Database, places: Places) -> None:
    """Follow each place that has moved and left a link, and merge two spellings of one."""
    done: set[str] = set()
    while alias := next((pair for pair in places.aliases() if pair[0] not in done), None):
        done.add(alias[0])
        _move(db, places, *alias)


def follow(
    db: Database, places: Places, paths: Collection[str], exclude: Collection[str] | None
) -> None:
    """Make roots of `paths`. `exclude` replaces their patterns; with no path, it joins all."""
    for path in sorted(paths):
        if not os.path.exists(path):
            if path not in places.roots and not any(files.files_under(db, path)):
                raise InputError(f"{path}: no such file or folder.")
            if path in places.roots:
                continue
        is_nested = is_within_any(path, places.roots)
        root = places.roots.get(path, Root(True, is_nested))
        places.roots[path] = root._replace(is_folder=not os.path.isfile(path))
    places.left_out -= {path for path in places.left_out if is_within_any(path, paths)}
    if exclude is None:
        return
    ruled = {path for path in paths or places.roots if not os.path.isfile(path)}
    for folder in ruled:
        places.exclusions[folder] = _union(
            [] if paths else places.exclusions.get(folder, []), exclude
        )
    # The new patterns rule the whole folder, with any part that was indexed by itself.
    new = dict.fromkeys(ruled, exclude)
    for path in places.roots.keys() - paths:
        if is_excluded(path, new):
            del places.roots[path]


def forget(db: Database, places: Places, path: str) -> int:
    """Drop all that is under `path` or is reached only through it, and count the files."""
    before = places.reach(places.roots)
    places.roots = {
        root: facts for root, facts in places.roots.items() if not is_within(root, path)
    }
    places.links = {link for link in places.links if not is_within(link.source, path)}
    places.links = places.links_from(places.roots)
    after = places.reach(places.roots)
    dropped = dict(files.files_under(db, path))
    for target in before - after:
        dropped.update(
            row for row in files.files_under(db, target) if not is_within_any(row[0], after)
        )
    if dropped or os.path.exists(path):
        places.left_out.add(path)
    # What no walk can reach needs no keeping out, and its name should not be kept.
    folders = {folder for place in after for folder in lineage(place)}
    places.left_out = {p for p in places.left_out if is_within_any(p, after) or p in folders}
    places.exclusions = {
        folder: patterns
        for folder, patterns in places.exclusions.items()
        if is_within_any(folder, after) or folder in folders
    }
    return files.drop_files(db, dropped)


def relocate(db: Database, places: Places, old: str, new: str) -> int:
    """Give all that was under `old` the same place under `new`, and count the files."""
    paths = [path for path, _ in files.files_under(db, old)]
    if not paths:
        raise InputError(f"The index has nothing under {old}. `como info` lists its folders.")
    if old == new:
        return 0
    if not any(os.path.exists(rebased(path, old, new)) for path in paths):
        raise InputError(f"None of the files that were under {old} is in its place under {new}.")
    count = _move(db, places, old, new)
    if not any(is_within(root, new) for root in places.roots):
        places.roots[new] = Root(not os.path.isfile(new), is_within_any(new, places.roots))
    return count


def _move(db: Database, places: Places, old: str, new: str) -> int:
    """A folder takes along the patterns that ruled it, and keeps those of where it lands."""

    def moved(path: str) -> str:
        return rebased(path, old, new)

    exclusions: dict[str, list[str]] = {}
    for folder, patterns in places.exclusions.items():
        if is_within(old, folder):
            taken = carried(patterns, folder, old, new)
            if folder != old and is_within(new, folder):  # It rules there still.
                taken = [pattern for pattern in taken if pattern not in patterns]
            exclusions[new] = _union(exclusions.get(new, []), taken)
        exclusions[moved(folder)] = _union(exclusions.get(moved(folder), []), patterns)
    places.exclusions = exclusions
    places.roots = {moved(path): root for path, root in places.roots.items()}
    places.links = {Link(moved(a), moved(b), kind) for a, b, kind in places.links}
    places.left_out = set(map(moved, places.left_out))
    journal.move_folder(db, old, new)
    return files.move_folder(db, old, new)


def _union(first: Collection[str], second: Collection[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
