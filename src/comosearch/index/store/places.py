"""What the user asked to index and to keep out, and where links lead from there."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from comosearch.common.paths import canonical, is_within_any, lineage, rebased
from comosearch.common.stamps import identities, identity
from comosearch.images.walking import Link
from comosearch.index.store.connection import Database


class Root(NamedTuple):
    """A file or folder that the user asked to index."""

    is_folder: bool
    is_nested: bool
    """It was named when a folder above it was a root already."""


@dataclass
class Places:
    roots: dict[str, Root]
    links: set[Link]
    exclusions: dict[str, list[str]]
    left_out: set[str]
    """What was removed from inside a root, and stays out until it or a folder above is named."""

    def links_from(self, folders: Collection[str]) -> set[Link]:
        """The links that a walk of `folders` meets, at first hand or through other links."""
        reached, links = set(folders), set[Link]()
        while more := {k for k in self.links - links if is_within_any(k.source, reached)}:
            links |= more
            reached |= {link.target for link in more}
        return links

    def reach(self, folders: Collection[str]) -> set[str]:
        """`folders`, and the targets of their links."""
        return {*folders, *(link.target for link in self.links_from(folders))}

    def spell(self, paths: Collection[str]) -> set[str]:
        """Canonical paths as the index spells them, which differs under a second mount point."""
        known = self.reach(self.roots)
        spelt = {path for path in paths if is_within_any(path, known)}
        if strangers := set(paths) - spelt:
            folders = identities(place for place in known if os.path.isdir(place))
            for path in strangers:
                above = (step for step in lineage(path) if folders and os.path.isdir(step))
                alias = next((step for step in above if identity(step) in folders), None)
                spelt.add(rebased(path, alias, folders[identity(alias)]) if alias else path)
        return spelt

    def aliases(self) -> Iterator[tuple[str, str]]:
        """Each place that now leads elsewhere, or is another root too, with its proper spelling."""
        folders = identities(path for path, root in self.roots.items() if root.is_folder)
        for place in sorted({*self.roots, *self.exclusions, *self.left_out}):
            if os.path.exists(place):
                proper = canonical(
                    folders.get(identity(place), place) if place in self.roots else place
                )
                if proper != place:
                    yield place, proper


def load_places(db: Database) -> Places:
    decode = os.fsdecode
    return Places(
        {decode(path): Root(*facts) for path, *facts in db.execute("SELECT * FROM roots")},
        {Link(decode(a), decode(b), kind) for a, b, kind in db.execute("SELECT * FROM links")},
        {decode(path): json.loads(text) for path, text in db.execute("SELECT * FROM exclusions")},
        {decode(path) for (path,) in db.execute("SELECT * FROM left_out")},
    )


@contextmanager
def editing_places(db: Database) -> Iterator[Places]:
    """Load the places, and store what the block has changed of them."""
    before = _rows(places := load_places(db))
    yield places
    for table, rows in _rows(places).items():
        key = ("source", "target", "is_folder") if table == "links" else ("path",)
        for row in before[table] - rows:
            match = " AND ".join(f"{column} = ?" for column in key)
            db.execute(f"DELETE FROM {table} WHERE {match}", row[: len(key)])
        for row in rows - before[table]:
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _rows(places: Places) -> dict[str, set[tuple]]:
    encode = os.fsencode
    return {
        "roots": {(encode(path), *root) for path, root in places.roots.items()},
        "links": {(encode(a), encode(b), kind) for a, b, kind in places.links},
        "exclusions": {(encode(k), json.dumps(v)) for k, v in places.exclusions.items() if v},
        "left_out": {(encode(path),) for path in places.left_out},
    }
