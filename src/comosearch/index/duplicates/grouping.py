"""From kin to groups, in which every member has been compared with its keeper."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from comosearch.common.partition import Partition
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.index.duplicates.holdings import Holdings
from comosearch.index.duplicates.judging import Judge
from comosearch.index.duplicates.kin import Kin, find_kin
from comosearch.index.duplicates.links import Links
from comosearch.matching.verdict import Kinship, Verdict, is_spare

_MOST_CHANGES_OF_KEEPER = 4
_CLEAR_LEAD = 6


@dataclass
class Family:
    """A keeper, and the verdict on each other content, with the keeper as the first."""

    keeper: int
    members: dict[int, Verdict] = field(default_factory=dict)


def families(links: Links, holdings: Holdings, judge: Judge, progress: Progress) -> list[Family]:
    """Of the contents that have a relative."""
    kin = find_kin(links, judge, progress)
    connected = Partition(kin)
    for content, others in kin.items():
        for other in others:
            connected.merge(content, other)
    circles = [_Circle(some, kin, holdings, judge) for some in connected.subsets()]
    settled = tracked(map_threads(_Circle.settle, circles), "Grouping", len(circles), progress)
    return [family for some in settled for family in some]


class _Circle:
    """Contents that are kin at first hand or through others, which proves nothing yet."""

    def __init__(
        self,
        contents: set[int],
        kin: Kin,
        holdings: Holdings,
        judge: Judge,
    ) -> None:
        self._kin, self._holdings, self._judge = kin, holdings, judge
        self._contents = sorted(contents, key=self._standing)
        self._free = set(contents)

    def settle(self) -> list[Family]:
        found = []
        for content in self._contents:
            while content in self._free:
                keeper, around = self._best_keeper(content)
                members = dict(self._members(keeper, around))
                found.append(Family(keeper, members))
                self._free -= {keeper, *members}
        return found

    def _best_keeper(self, keeper: int) -> tuple[int, dict[int, Verdict]]:
        """Follow the verdicts towards the source. They may go in circles, so the best is kept."""
        tried: dict[int, dict[int, Verdict]] = {}
        while len(tried) <= _MOST_CHANGES_OF_KEEPER:
            around = tried[keeper] = dict(self._around(keeper))
            rivals = [c for c in around if c not in tried and self._is_beaten(keeper, c, around[c])]
            if not rivals:
                break
            keeper = min(rivals, key=lambda c: self._promise(c, around[c].lead))
        return min(tried.items(), key=lambda each: self._faults(*each))

    def _promise(self, rival: int, lead: float) -> tuple:
        size = self._holdings.entry(rival).size
        return not self._is_chosen(rival), lead > -_CLEAR_LEAD, lead == 0, -size, self._rank(rival)

    def _faults(self, keeper: int, around: dict[int, Verdict]) -> tuple:
        against = -sum(min(verdict.lead, 0) for verdict in around.values())
        copies = sum(verdict.lead > 0 and is_spare(verdict) for verdict in around.values())
        is_a_copy = any(v.lead < 0 and is_spare(v.reversed()) for v in around.values())
        return (
            not self._is_chosen(keeper),
            is_a_copy,
            against,
            -copies,
            -len(around),
            self._rank(keeper),
        )

    def _around(self, keeper: int) -> Iterator[tuple[int, Verdict]]:
        """Spread out from the keeper, through those that turn out to be its kin."""
        queue, seen = deque([(keeper, np.eye(3), True)]), {keeper}
        while queue:
            content, placement, is_a_copy = queue.popleft()
            for other, step in self._kin[content].items():
                if other in seen or other not in self._free or self._are_apart(keeper, other):
                    continue
                assert step.placement is not None
                way = step.placement @ placement
                if self._has_twins(other) and not (is_a_copy and step.kinship is Kinship.COPIES):
                    continue
                seen.add(other)
                verdict = self._judge.verdict(keeper, other, way)
                if verdict and verdict.placement is not None:
                    queue.append((other, verdict.placement, verdict.kinship is Kinship.COPIES))
                    yield other, verdict

    def _members(self, keeper: int, around: dict[int, Verdict]) -> Iterator[tuple[int, Verdict]]:
        copies = {c for c, v in around.items() if is_spare(v, is_chosen=self._is_chosen(keeper))}
        for content, verdict in around.items():
            # A small copy can pass for that of several pictures, and goes with the closest.
            sources = [
                other
                for other, own in self._kin[content].items()
                if other != keeper and other not in copies and is_spare(own.reversed())
                if content not in copies or own.distance < verdict.distance
                if other not in around or around[other].kinship is not Kinship.COPIES
            ]
            if self._is_chosen(content) or any(
                c in self._free and c not in around for c in sources
            ):
                continue
            if content in copies and not sources:
                yield content, verdict
            # An edit that has identical files stays their keeper, or they could never be removed.
            elif not self._has_twins(content):
                yield content, verdict._replace(spare=(False, False))

    def _has_twins(self, content: int) -> bool:
        return len(self._holdings.readable(content)) > 1

    def _is_beaten(self, keeper: int, other: int, verdict: Verdict) -> bool:
        if self._is_chosen(keeper) or self._is_chosen(other):
            return not self._is_chosen(keeper)
        return verdict.lead < 0 or (verdict.lead == 0 and self._rank(other) < self._rank(keeper))

    def _standing(self, content: int) -> tuple:
        """The likeliest keepers come first."""
        leads = [verdict.lead for verdict in self._kin[content].values()]
        signs = self._is_chosen(content), min(leads) >= 0, self._has_twins(content), max(leads) > 0
        return *(not sign for sign in signs), self._rank(content)

    def _rank(self, content: int) -> tuple:
        return self._holdings.files(content)[0].rank

    def _is_chosen(self, content: int) -> bool:
        return self._holdings.entry(content).digest in self._holdings.decisions.keepers

    def _are_apart(self, *pair: int) -> bool:
        return self._holdings.decisions.are_apart(*(self._holdings.entry(c).digest for c in pair))
