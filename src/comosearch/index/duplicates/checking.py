"""`Index.check`: whether the library already has each of some files."""

import os
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from comosearch.common.errors import ImageError, InputError
from comosearch.common.paths import lineage
from comosearch.common.stamps import identity
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.images import read_header
from comosearch.images.placeholders import is_at_hand
from comosearch.images.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from comosearch.index.duplicates.crowds import Crowd, Glimpse
from comosearch.index.duplicates.holdings import CHANGED, File, Holdings, is_in_trash
from comosearch.index.duplicates.judging import compare, specimen_of
from comosearch.index.duplicates.links import Link
from comosearch.index.duplicates.proposing import is_crowded, links_from, load_glimpses, narrowed
from comosearch.index.filters import Where
from comosearch.index.ingest.describing import digest_file
from comosearch.index.results import Checked
from comosearch.index.retrieval.pairs import RERANKED, matches_of_probe
from comosearch.index.retrieval.queries import probes
from comosearch.index.searchable import Member
from comosearch.index.store import contents, verdicts
from comosearch.index.store.connection import Database
from comosearch.matching.specimens import Specimen, Unreadable
from comosearch.matching.verdict import Kinship, are_two_moments, is_spare

ITSELF = "this very file, which is the library's only one"
_MOST_COMPARED = 6


class _Candidates(NamedTuple):
    path: str
    links: list[Link]
    glimpse: Glimpse | None
    """If it is one of a crowd."""


def check(
    member: Member, paths: Collection[str], where: Where, progress: Progress
) -> list[Checked]:
    found = dict(each for path in sorted(paths) for each in _every_file(path))
    checker = _Checker(member, where)
    results = {path: Checked(path, "unread", None, why) for path, why in found.items() if why}
    readable = [path for path, why in found.items() if not why]
    looked = list(tracked(map_threads(checker.look, readable), "Matching", len(readable), progress))
    results |= {each.path: each for each in looked if isinstance(each, Checked)}
    undecided = checker.narrow([each for each in looked if isinstance(each, _Candidates)], progress)
    judged = tracked(map_threads(checker.decide, undecided), "Comparing", len(undecided), progress)
    results |= {each.path: each for each in judged}
    return [results[path] for path in sorted(results)]


def _every_file(root: str) -> Iterator[tuple[str, str]]:
    """Each with what keeps it from being read, if anything. None is passed over."""
    if not os.path.exists(root):
        raise InputError(f"{root}: no such file or folder.")
    failures: list[OSError] = []
    paths = list(_walk(root, failures.append)) if os.path.isdir(root) else [root]
    yield from ((error.filename, str(error.strerror)) for error in failures)
    for path in paths:
        if path.lower().endswith(VIDEO_SUFFIXES):
            yield path, "a video"
        else:
            yield path, "" if is_at_hand(path) else "not a file that can be read here"


def _walk(root: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    visited = set(lineage(root))  # A link to a folder above is a loop.
    for folder, folders, names in os.walk(root, onerror=on_error, followlinks=True):
        targets = {os.path.realpath(os.path.join(folder, name)): name for name in sorted(folders)}
        folders[:] = [name for target, name in targets.items() if target not in visited]
        visited |= targets.keys()
        yield from (os.path.join(folder, name) for name in names)


class _Checker:
    def __init__(self, member: Member, where: Where) -> None:
        self._member, self._store = member, member.store
        self._where = self._store.read(lambda db: member.filter(db, where))
        self._holdings = Holdings(self._store, self._where)
        self._content_of = self._store.read(lambda db: verdicts.first_frames(db, self._where))

    def look(self, path: str) -> Checked | _Candidates:
        try:
            header = read_header(path)
            digest = digest_file(path) or b""
            content = self._store.read(lambda db: contents.content_with(db, digest))
            if content and (files := self._files(content)):
                return self._identical(path, files)
            links = self._links(path, RERANKED)
            glimpse = Glimpse.of(path, header.width * header.height) if is_crowded(links) else None
        except ImageError as error:
            is_named_so = path.lower().endswith(IMAGE_SUFFIXES)
            return Checked(path, "unread", None, error.reason if is_named_so else "not a picture")
        return _Candidates(path, links, glimpse)

    def narrow(self, undecided: list[_Candidates], progress: Progress) -> list[_Candidates]:
        """Find the whole of each crowd, once, and in it the nearest to each file."""
        wanted: set[int] = set()
        for path, links, glimpse in undecided:
            depth, likely = RERANKED, {link.other for link in links if link.is_likely}
            while glimpse and len(likely) > depth / 2 and not likely <= wanted:
                depth *= 4
                likely |= {link.other for link in self._links(path, depth) if link.is_likely}
            wanted |= likely if glimpse else set()
        glimpses = load_glimpses(self._store, wanted, self._holdings, progress, save=False)
        if not glimpses:
            return undecided
        crowd = Crowd(glimpses, len(undecided))
        unseen = wanted - glimpses.keys()
        return [
            each._replace(
                links=narrowed(each.links, crowd.nearest(each.glimpse), each.glimpse)
                + [link for link in each.links if link.other in unseen]
            )
            if each.glimpse
            else each
            for each in undecided
        ]

    def decide(self, candidates: _Candidates) -> Checked:
        path, best = candidates.path, Checked(candidates.path, "new")
        try:
            with specimen_of(path) as specimen:
                possible = (
                    (link, files[0])
                    for link in candidates.links
                    if link.is_likely and (files := self._files(link.other))
                    if not are_two_moments(specimen.header.taken, files[0].entry.taken)
                )
                for _, (link, file) in zip(range(_MOST_COMPARED), possible, strict=False):
                    found = _compared(path, specimen, link, file)
                    best = min(best, found, key=lambda each: _BEST_FIRST.index(each.status))
                    if best.status == "copy":
                        break
        except Unreadable as error:
            return Checked(path, "unread", None, error.reason)
        return best

    def _links(self, path: str, depth: int) -> list[Link]:
        def find(db: Database) -> list[Link]:
            shards = self._member.shards.of(db, self._where)
            made = probes(path, None, [shard.model for shard in shards], [db])
            each = (matches_of_probe(s, p, depth) for s, p in zip(shards, made, strict=False))
            return links_from((match for some in each for match in some), self._content_of)

        return self._store.read(find)

    def _files(self, content: int) -> list[File]:
        """What is in the trash, or is no longer this picture, the library does not have."""
        self._holdings.look_at([content])
        files = self._holdings.files(content)
        return [f for f in files if f.trouble != CHANGED and not is_in_trash(f.entry.path)]

    @staticmethod
    def _identical(path: str, files: list[File]) -> Checked:
        own = identity(os.path.realpath(path))
        for file in files:
            if file.trouble or identity(file.entry.path) != own:
                return Checked(path, "identical", file.entry.path, file.trouble)
        return Checked(path, "identical", files[0].entry.path, ITSELF)


_BEST_FIRST = ("copy", "variant", "unread", "new")


def _compared(path: str, specimen: Specimen, link: Link, file: File) -> Checked:
    match, trouble = file.entry.path, file.trouble
    if not trouble:
        try:
            with specimen_of(match, file.entry.digest) as own:
                verdict = compare(specimen, own, link.placement).reversed()
        except Unreadable as error:
            if error.path == path:
                raise
            trouble = error.reason
    if trouble:
        return Checked(path, "unread", match, f"it looks like a file that is {trouble}")
    if not verdict.is_one_exposure:
        return Checked(path, "new")
    if is_spare(verdict):
        return Checked(path, "copy", match, verdict.reasons[1])
    if verdict.lead < 0 and verdict.kinship is Kinship.EDITED:
        return Checked(path, "variant", match, f"the library's is {verdict.reasons[0]}")
    if verdict.lead < 0:
        return Checked(path, "variant", match, f"better than the library's: {verdict.merit}")
    return Checked(
        path, "variant", match, verdict.reasons[1].replace("the keeper", "the library's")
    )
