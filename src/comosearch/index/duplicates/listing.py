"""From families of contents to the groups of files that a user sees."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np

from comosearch.index.duplicates.grouping import Family
from comosearch.index.duplicates.holdings import File, Holdings
from comosearch.index.duplicates.judging import Judge
from comosearch.index.duplicates.links import Links
from comosearch.index.results import CHOSEN, Duplicate, Entry, Group, Relation
from comosearch.matching.placement import outline
from comosearch.matching.verdict import Kinship, is_spare

_ORDER = ("keeper", "identical", "copy", "edit", "unchecked", "similar")


def list_groups(
    families: list[Family], links: Links, holdings: Holdings, judge: Judge, *, similar: bool
) -> list[Group]:
    """The largest saving first."""
    families = [family for family in families if holdings.files(family.keeper)]
    groups = {f.keeper: _group(f, holdings) for f in families}
    keeper_of = {c: f.keeper for f in families for c in (f.keeper, *f.members)}
    _attach_unread(groups, keeper_of, links, holdings, judge)
    if similar:
        _attach_similar(groups, keeper_of, links, holdings, judge)
    listed = [group for group in groups.values() if len(group) > 1]
    for group in listed:
        group[1:] = sorted(group[1:], key=lambda file: (_ORDER.index(file.relation), file.path))
    return sorted(listed, key=lambda group: (-group.reclaimable, group[0].path))


def _group(family: Family, holdings: Holdings) -> Group:
    best, *twins = holdings.files(family.keeper)
    dismissed = holdings.decisions.dismissed_files
    twins = [file for file in twins if (file.entry.digest, file.entry.id) not in dismissed]
    if best.trouble:
        contents = (file for content in family.members for file in holdings.files(content))
        return Group(_unchecked(file, best.trouble) for file in (best, *twins, *contents))
    is_chosen = best.entry.digest in holdings.decisions.keepers
    group = Group([_listed(best.entry, "keeper", _merit(family, best, twins, holdings), best)])
    group += (_member(file, "identical", "the same bytes", best, np.eye(3)) for file in twins)
    for content, verdict in family.members.items():
        relation: Relation = "copy" if is_spare(verdict, is_chosen=is_chosen) else "edit"
        reason = verdict.reasons[1]
        if relation == "edit" and verdict.lead < 0 and verdict.merit:
            reason = f"may be the original: {verdict.merit}"
        placement = verdict.reversed().placement
        group += (_member(f, relation, reason, best, placement) for f in holdings.files(content))
    return group


def _merit(family: Family, best: File, twins: list[File], holdings: Holdings) -> str:
    if best.entry.digest in holdings.decisions.keepers:
        return CHOSEN
    verdicts = sorted(family.members.values(), key=lambda verdict: -verdict.lead)
    if merits := list(dict.fromkeys(v.merit for v in verdicts if v.lead > 0 and v.merit)):
        return ", ".join(merits[:2])
    others = twins or [holdings.files(content)[0] for content in family.members]
    return holdings.merit(best, others[0]) if others else ""


def _member(
    file: File, relation: Relation, reason: str, keeper: File, placement: np.ndarray | None
) -> Duplicate:
    if file.trouble:
        return _unchecked(file)
    removable = relation in ("identical", "copy")
    if removable and file.has_other_names:
        relation, removable = "edit" if relation == "copy" else relation, False
        reason += ", but it has other hard links"
    return _listed(file.entry, relation, reason, keeper, placement, removable=removable)


def _unchecked(file: File, otherwise: str = "") -> Duplicate:
    return _listed(file.entry, "unchecked", file.trouble or otherwise)


def _listed(
    entry: Entry,
    relation: Relation,
    reason: str,
    keeper: File | None = None,
    placement: np.ndarray | None = None,
    *,
    removable: bool = False,
) -> Duplicate:
    facts = {field.name: getattr(entry, field.name) for field in fields(Entry)}
    if keeper and relation == "keeper":
        placement = np.eye(3)
    if keeper and placement is not None:
        facts["placement"] = tuple(map(tuple, (placement.round(6) + 0.0).tolist()))
        facts["outline"] = outline(placement, (keeper.entry.width, keeper.entry.height))
    return Duplicate(**facts, relation=relation, reason=reason, removable=removable)


def _attach_unread(
    groups: dict[int, Group],
    keeper_of: dict[int, int],
    links: Links,
    holdings: Holdings,
    judge: Judge,
) -> None:
    """What cannot be read joins the picture that it looks most like, one in reach if it can."""
    leading = set()
    for content, some in links.items():
        if holdings.readable(content) or content not in groups or content in leading:
            continue
        others = [
            link.other
            for link in some
            if link.is_likely and (holdings.readable(link.other) or link.other in groups)
            if (known := judge.known(content, link.other)) is None or known.is_one_exposure
        ]
        if others:
            keeper = keeper_of[max(others, key=lambda other: bool(holdings.readable(other)))]
            if keeper != content and keeper in groups:
                _give_reason(groups[keeper], "in reach")
                groups[keeper] += groups.pop(content)
                keeper_of[content] = keeper
                leading.add(keeper)


def _attach_similar(
    groups: dict[int, Group],
    keeper_of: dict[int, int],
    links: Links,
    holdings: Holdings,
    judge: Judge,
) -> None:
    """A group takes in those that are like its own pictures, and none by way of another."""
    alike: dict[int, set[int]] = defaultdict(set)
    for first, second in _similar_pairs(links, judge):
        if (keeper := keeper_of[first]) != (other := keeper_of[second]):
            alike[keeper].add(other)

    def standing(keeper: int) -> tuple:
        best = holdings.files(keeper)[0]
        return bool(best.trouble), -len(alike[keeper]), -groups[keeper].reclaimable, best.rank

    free = set(alike)
    for keeper in sorted(alike, key=standing):
        if keeper in free:
            taken = alike[keeper] & free
            free -= {keeper, *taken}
            group = groups[keeper]
            _give_reason(group, "the most like the others")
            group += (_listed(f, "similar", "another shot") for c in taken for f in groups.pop(c))


def _give_reason(group: Group, reason: str) -> None:
    """To a keeper that had nothing to be better than."""
    group[0] = replace(group[0], reason=group[0].reason or reason)


def _similar_pairs(links: Links, judge: Judge) -> Iterator[tuple[int, int]]:
    for content, some in links.items():
        for link in some:
            known = judge.known(content, link.other)
            if link.is_similar and not (known and known.kinship is Kinship.INGREDIENT):
                yield from ((content, link.other), (link.other, content))
