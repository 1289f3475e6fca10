"""Comparing what is on the disk with what the index holds."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from comosearch.common.text import counted
from comosearch.images.walking import Walk, lineage
from comosearch.index import catalogue
from comosearch.index.catalogue import Stamp, Stored
from comosearch.index.results import Problem
from comosearch.index.roots import Root, left_out, load_roots
from comosearch.index.store import Database


@dataclass
class Survey:
    found: dict[str, Stamp] = field(default_factory=dict)
    stored: dict[str, Stored] = field(default_factory=dict)
    gone: dict[str, Stored] = field(default_factory=dict)
    """Deleted or now excluded, as opposed to out of reach."""
    unreadable: dict[str, str] = field(default_factory=dict)
    offline: list[Problem] = field(default_factory=list)
    changed_roots: dict[str, Root | None] = field(default_factory=dict)


def survey(db: Database, named: Collection[str]) -> Survey:
    """Walk the roots at or under the `named` paths, or all roots if none is named."""
    result, roots, leave_out = Survey(), load_roots(db), left_out(db)
    walked = {path: root for path, root in roots.items() if not named or _under(path, named)}
    reached: dict[str, dict[str, bool]] = {}
    for path, root in walked.items():
        for place in (path, *root.outposts):
            result.stored.update(catalogue.files_under(db, place))
        walk = Walk(path, root.exclude, leave_out, result.stored, result.unreadable)
        result.found.update((file, Stamp.of(status)) for file, status in walk)
        for place in walk.outposts.keys() - root.outposts.keys():
            result.stored.update(catalogue.files_under(db, place))
        reached[path] = walk.outposts

    missing = {path: row for path, row in result.stored.items() if path not in result.found}
    offline = _offline_places(result, walked, named, missing) if missing else {}
    others = {place for path in roots.keys() - walked for place in (path, *roots[path].outposts)}
    kept: Counter[str] = Counter()
    for path, row in missing.items():
        if places := [place for place in lineage(path) if place in offline]:
            kept[places[-1]] += row.picture is not None
        elif _under(path, walked) or not _under(path, others):
            result.gone[path] = row
    result.offline = [
        Problem(place, f"{offline[place]}; kept {counted(count, 'image')}")
        for place, count in sorted(kept.items())
    ]

    for path, root in walked.items():
        outposts = reached[path] | {p: kind for p, kind in root.outposts.items() if p in offline}
        if path not in offline and not os.path.exists(path):
            result.changed_roots[path] = None
        elif outposts != root.outposts:
            result.changed_roots[path] = replace(root, outposts=outposts)
    # A root that is not there is reported as offline or removed, not as unreadable too.
    for path in (*kept, *(path for path in walked if not os.path.exists(path))):
        result.unreadable.pop(path, None)
    return result


def _under(path: str, folders: Collection[str]) -> bool:
    return any(folder in folders for folder in lineage(path))


def _offline_places(
    result: Survey, walked: dict[str, Root], named: Collection[str], missing: Collection[str]
) -> dict[str, str]:
    """The places that look like an unmounted drive, with what is wrong with each."""
    offline = {
        path: f"cannot be read ({reason})"
        for path, reason in result.unreadable.items()
        if os.path.lexists(path) or not os.access(os.path.dirname(path), os.X_OK)
    }
    places = {path: root.is_folder for path, root in walked.items() if not root.is_nested}
    places |= {path: walked[path].is_folder for path in named if path in walked}
    for root in walked.values():
        places |= root.outposts
    present = {os.path.dirname(path) for path in result.found}
    present |= {os.path.dirname(path) for path in missing if os.path.isfile(path)}
    occupied = {folder for parent in present for folder in lineage(parent)}
    for place, is_folder in places.items():
        if is_folder and place not in occupied:
            state = "holds no pictures now" if os.path.isdir(place) else "is missing"
            offline[place] = offline.get(place, state) if os.path.isdir(place) else state
        elif not is_folder and not _has_content(os.path.dirname(place)):
            offline[place] = "is missing"
        elif not is_folder and not os.path.exists(place):
            offline.pop(place, None)
    return offline


def _has_content(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(not entry.name.startswith(".") for entry in entries)
    except OSError:
        return False
