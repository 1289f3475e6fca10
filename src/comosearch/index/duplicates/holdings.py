"""The files that hold each content, as they are on the disk just now."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from comosearch.common.paths import is_within_any, lineage
from comosearch.common.stamps import Stamp
from comosearch.images.placeholders import is_placeholder
from comosearch.index.filters import Filter
from comosearch.index.ingest.describing import digest_file
from comosearch.index.results import CHOSEN, Entry
from comosearch.index.store import decisions, entries, files
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.places import load_places

HOLDING_FOLDER = ".como-set-aside"
CHANGED = "changed since it was indexed"

_TRASH = re.compile(
    rf"\.?trash(es|-\d+)?|\$?recycle[ .]bin|(recently )?deleted( items)?|{HOLDING_FOLDER}", re.I
)
_BACKUP_FOLDER = re.compile(r"\b(back-?ups?|downloads?|cop(y|ies))\b", re.I)
_COPY_NAME = re.compile(r"^copy of |[ _-]copy( ?\(?\d+\)?)?$| ?\(\d\d?\)$|conflicted copy", re.I)
# In the order of a file's rank.
_MERITS = (
    *("in reach", CHOSEN, "", "not in the trash", "in the preferred folder"),
    *("has other hard links", "not in a backup or download folder", "not named as a copy"),
    *("the older file", "the shorter path"),
)


class File(NamedTuple):
    entry: Entry
    trouble: str = ""
    """Why it cannot be read just now, if it cannot."""
    has_other_names: bool = False
    rank: tuple = ()
    """Of files that are equally good, the least is the keeper."""


class Holdings:
    """Looks at a content's files when they are first asked for."""

    def __init__(self, store: Store, where: Filter, prefer: Collection[str] = ()) -> None:
        self._store, self._where = store, where
        self._files: dict[int, list[File]] = {}
        self.decisions, places = store.read(lambda db: (decisions.load(db), load_places(db)))
        self._prefer = places.spell(prefer)
        self._drives = places.reach(places.roots)

    def look_at(self, contents: Iterable[int]) -> None:
        wanted = set(contents) - self._files.keys()

        def read(db: Database) -> tuple[list[tuple[int, Entry]], dict[str, files.Stored]]:
            found = list(entries.of_contents(db, wanted, self._where))
            return found, dict(files.files_holding(db, wanted))

        found, stored = self._store.read(read)
        by_content = defaultdict(list)
        for content, entry in found:
            if looked := self._look(entry, stored[entry.path].stamp):
                by_content[content].append(looked)
        for content in wanted:
            # However many names a file has, the best of them stands for it.
            by_node: dict[object, File] = {}
            for node, file in sorted(by_content[content], key=lambda each: each[1].rank):
                by_node.setdefault(node, file)
            self._files[content] = list(by_node.values())

    def files(self, content: int) -> list[File]:
        """The keeper among them first. Deleted files are left out."""
        return self._files[content]

    def readable(self, content: int) -> list[File]:
        return [file for file in self._files[content] if not file.trouble]

    def entry(self, content: int) -> Entry:
        return self._files[content][0].entry

    def give_up_on(self, content: int, file: File, reason: str) -> None:
        marked = file._replace(trouble=reason, rank=(True, *file.rank[1:]))
        others = [each for each in self._files[content] if each.entry != file.entry]
        self._files[content] = sorted([marked, *others], key=lambda each: each.rank)

    def merit(self, keeper: File, other: File) -> str:
        """Why one of two equally good files is the keeper."""
        differing = (w for w, a, b in zip(_MERITS, keeper.rank, other.rank, strict=False) if a != b)
        return next(filter(None, differing), "the first by name")

    def _look(self, entry: Entry, stamp: Stamp) -> tuple[object, File] | None:
        path, trouble, links, modified = entry.path, "", 1, stamp.modified
        node: object = path
        try:
            status = os.stat(path)
        except OSError as error:
            if isinstance(error, FileNotFoundError | NotADirectoryError) and self._is_deleted(path):
                return None
            trouble = "out of reach"
        else:
            if os.path.islink(path):  # It was replaced by a link, perhaps to its duplicate.
                return None
            links, modified = status.st_nlink, status.st_mtime_ns
            node = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
            if is_placeholder(status):
                trouble = "kept only in the cloud"
            elif not os.access(path, os.R_OK):
                trouble = "cannot be read"
            elif not Stamp.of(path, status).matches(stamp) and not holds(path, entry.digest):
                trouble = CHANGED
        rank = (
            bool(trouble),
            self.decisions.keepers.get(entry.digest) != entry.id,
            (entry.digest, entry.id) not in self.decisions.dismissed_files,
            is_in_trash(path),
            not is_within_any(path, self._prefer),
            links == 1,
            bool(_BACKUP_FOLDER.search(os.path.dirname(path))),
            bool(_COPY_NAME.search(os.path.splitext(os.path.basename(path))[0])),
            modified // 2_000_000_000,  # FAT keeps even seconds only.
            len(path),
            path,
        )
        return node, File(entry, trouble, links > 1, rank)

    def _is_deleted(self, path: str) -> bool:
        """As opposed to being on a drive that has gone, and left at most an empty folder."""
        drive = next((step for step in lineage(path) if step in self._drives), path)
        with suppress(OSError):
            names = os.listdir(os.path.dirname(path) if drive == path else drive)
            return any(name == HOLDING_FOLDER or not name.startswith(".") for name in names)
        return False


def holds(path: str, digest: str) -> bool:
    return digest_file(path) == bytes.fromhex(digest)


def is_in_trash(path: str) -> bool:
    return any(_TRASH.fullmatch(name) for name in os.path.dirname(path).split(os.sep))
