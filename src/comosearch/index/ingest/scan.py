"""Comparing what is on the disk with what the index holds."""

import os
from collections import Counter
from collections.abc import Collection, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from comosearch.common.paths import is_within_any, lineage
from comosearch.common.skipping import Problem
from comosearch.common.stamps import Stamp, identity
from comosearch.common.text import counted
from comosearch.images.left_out import LeftOut
from comosearch.images.sifting import Sieve
from comosearch.images.walking import Link, Walk
from comosearch.index.store import files
from comosearch.index.store.connection import Database
from comosearch.index.store.files import Stored
from comosearch.index.store.places import Places


@dataclass
class Scan:
    found: dict[str, Stamp] = field(default_factory=dict)
    """Each file once, however many paths lead to it."""
    stored: dict[str, Stored] = field(default_factory=dict)
    gone: dict[str, Stored] = field(default_factory=dict)
    """Deleted or now excluded, as opposed to out of reach."""
    unreadable: dict[str, str] = field(default_factory=dict)
    offline: list[Problem] = field(default_factory=list)
    evicted: set[str] = field(default_factory=set)
    """Stored files that are now only in the cloud. They keep their rows, unread."""
    left_out: LeftOut = field(default_factory=LeftOut)


def scan(db: Database, places: Places, named: Collection[str], walked: Collection[str]) -> Scan:
    """Walk the roots at or under the `named` paths, or all, and bring `places` up to date.

    `walked` are the roots of that kind, and any that a new pattern has just excluded.
    """
    result, old_links = Scan(), places.links_from(walked)
    for place in (*walked, *(link.target for link in old_links)):
        result.stored.update(files.files_under(db, place))
    # What is named comes back whole, with all that was removed from behind its links.
    sieve = Sieve(result.stored, places.roots)
    walk = Walk(places.exclusions, () if named else places.left_out, sieve, result.unreadable)
    spellings: dict[Hashable, str] = {}
    for root in sorted(places.roots.keys() & walked):
        for path, status in walk.files(root):
            with suppress(OSError):  # It has just gone.
                first = spellings.setdefault(key := identity(path, status), path)
                if first == path or (path in result.stored and first not in result.stored):
                    result.found.pop(first, None)
                    spellings[key], result.found[path] = path, Stamp.of(path, status)
    targets = {link.target for link in walk.links}
    for place in targets - {link.target for link in old_links}:
        result.stored.update(files.files_under(db, place))
    if named:
        places.left_out -= {path for path in places.left_out if is_within_any(path, targets)}
    _use_stored_spellings(db, result)

    result.left_out, result.evicted = sieve.left_out, sieve.evicted - result.found.keys()
    present = result.found.keys() | result.evicted
    missing = {path: row for path, row in result.stored.items() if path not in present}
    drives = _drives(places, named, walked, old_links)
    offline = _offline_places(result, drives, missing) if missing else {}
    others = places.roots.keys() - walked
    shared = {link for link in places.links_from(others) if not is_within_any(link.source, walked)}
    elsewhere, kept = others | {link.target for link in shared}, Counter[str]()
    for path, row in missing.items():
        if above := [place for place in lineage(path) if place in offline]:
            kept[above[-1]] += row.content is not None
        elif is_within_any(path, walked) or not is_within_any(path, elsewhere):
            result.gone[path] = row
    result.offline = [
        Problem(place, f"{offline[place]}; kept {counted(count, 'image')}")
        for place, count in sorted(kept.items())
    ]

    asleep = {link for link in old_links if any(is_within_any(end, offline) for end in link[:2])}
    places.links = places.links - (old_links - shared - asleep) | walk.links
    absent = [path for path in walked if not os.path.exists(path)]
    for path in absent:
        if path not in offline:
            places.roots.pop(path, None)
    # A root that is not there is reported as offline or removed, not as unreadable too.
    for path in (*kept, *absent):
        result.unreadable.pop(path, None)
    return result


def _use_stored_spellings(db: Database, result: Scan) -> None:
    """A file that looks new may be one that the index holds by way of another mount point."""
    for path in sorted(result.found.keys() - result.stored.keys()):
        stamp = result.found[path]
        for other, row in files.files_at_inode(db, stamp) if stamp.inode else ():
            with suppress(OSError):
                if other not in result.stored and identity(other) == identity(path):
                    result.stored[other], result.found[other] = row, result.found.pop(path)
                    break


def _drives(
    places: Places, named: Collection[str], walked: Collection[str], links: set[Link]
) -> dict[str, bool]:
    """The places that could be a drive of their own, and whether each is a folder."""
    roots = {path: root for path, root in places.roots.items() if path in walked}
    drives = {p: root.is_folder for p, root in roots.items() if not root.is_nested or p in named}
    return drives | {link.target: link.is_folder for link in links}


def _offline_places(
    result: Scan, drives: dict[str, bool], missing: Collection[str]
) -> dict[str, str]:
    """The places that look like an unmounted drive, with what is wrong with each."""
    offline = {
        path: f"cannot be read ({reason})"
        for path, reason in result.unreadable.items()
        if os.path.lexists(path) or not os.access(os.path.dirname(path), os.X_OK)
    }
    present = {os.path.dirname(path) for path in (*result.found, *result.evicted)}
    present |= {os.path.dirname(path) for path in missing if os.path.isfile(path)}
    occupied = {folder for parent in present for folder in lineage(parent)}
    for place, is_folder in drives.items():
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
