"""`Index.duplicates`: the index proposes pairs, the files decide, and each group is listed."""

from collections import defaultdict
from collections.abc import Collection

from comosearch.common.work import Progress
from comosearch.index.duplicates.grouping import Family, families
from comosearch.index.duplicates.holdings import Holdings
from comosearch.index.duplicates.judging import VERSION, Judge, remember
from comosearch.index.duplicates.links import Link, Links
from comosearch.index.duplicates.listing import list_groups
from comosearch.index.filters import EVERYTHING, Filter, Paths, Where, canonical_paths
from comosearch.index.results import Group
from comosearch.index.searchable import Member
from comosearch.index.store import entries, models, verdicts
from comosearch.matching.verdict import are_two_moments


def find_groups(
    member: Member,
    given: Where,
    prefer: Paths,
    *,
    similar: bool,
    progress: Progress,
    among: Collection[int] | None = None,
) -> list[Group]:
    """`among` narrows it to some contents."""
    store = member.store
    where = store.read(lambda db: member.filter(db, given))
    holdings = Holdings(store, where, canonical_paths(prefer or ()))
    proposed = _proposed(member, where, holdings, progress)
    links = _both_ways(proposed, similar, among)
    shared = [
        c
        for c in store.read(lambda db: entries.shared_contents(db, where))
        if not among or c in among
    ]
    holdings.look_at({*links, *shared})
    links = _possible(links, holdings)

    judge = Judge(store, holdings, links)
    try:
        found = families(links, holdings, judge, progress)
    finally:
        judge.save()
    placed = {content for family in found for content in (family.keeper, *family.members)}
    found += [Family(c) for c in dict.fromkeys((*links, *shared)) if c not in placed]
    return list_groups(found, links, holdings, judge, similar=similar)


def _proposed(
    member: Member, where: Filter, holdings: Holdings, progress: Progress
) -> dict[int, list]:
    """Those within a filter depend on it, and are not stored."""
    store, is_whole = member.store, where == EVERYTHING
    digests = sorted(row.digest for row in store.read(models.all_models) if row.frames)
    version = " ".join((VERSION, *digests))
    links: dict[int, list] = {}
    asking = None
    if is_whole:
        links, asking = store.read(
            lambda db: (verdicts.links(db, version), set(verdicts.unexamined(db, version)))
        )
        if not asking:
            return links
    from comosearch.index.duplicates.proposing import propose

    found, unfinished = propose(member, where, asking, holdings, progress)
    new = {content: [link.to_list() for link in some] for content, some in found.items()}
    if is_whole:
        finished = {content: some for content, some in new.items() if content not in unfinished}
        remember(store, lambda db: verdicts.put_links(db, version, finished))
    return links | new


def _both_ways(proposed: dict[int, list], similar: bool, among: Collection[int] | None) -> Links:
    """A content's own links come before those that others have to it."""
    links: dict[int, dict[int, Link]] = defaultdict(dict)
    wanted = [
        (content, Link.from_list(values))
        for content, some in proposed.items()
        for values in some
        if (values[1] or similar) and (not among or (content in among and values[0] in among))
    ]
    for content, link in wanted:
        links[content][link.other] = link
    for content, link in wanted:
        back = links[link.other].get(content)
        if back is None or (link.is_likely and not back.is_likely):
            links[link.other][content] = link.reversed(content)
    return {content: list(some.values()) for content, some in links.items()}


def _possible(links: Links, holdings: Holdings) -> Links:
    """In an order that depends on the contents alone, and without pairs that need no look."""
    entry_of = {content: holdings.entry(content) for content in links if holdings.files(content)}
    possible: Links = {}
    for content, entry in sorted(entry_of.items(), key=lambda item: item[1].digest):
        possible[content] = [
            link._replace(is_likely=False) if are_two_moments(entry.taken, other.taken) else link
            for link in links[content]
            if (other := entry_of.get(link.other))
            and not holdings.decisions.are_apart(entry.digest, other.digest)
        ]
    return possible
