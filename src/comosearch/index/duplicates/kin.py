"""Which linked contents come from one exposure, found with as few comparisons as will do.

A content takes part in only a few comparisons that fail, so a crowd costs no more than its size.
"""

from collections import Counter, defaultdict, deque

import numpy as np

from comosearch.common.partition import Partition
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.index.duplicates.judging import Judge
from comosearch.index.duplicates.links import Link, Links
from comosearch.matching.verdict import Kinship, Verdict, is_spare

Kin = dict[int, dict[int, Verdict]]
"""For each content that has relatives, the verdict on each with itself as the first."""

_MOST_FAILURES = 2
_DIRECT = 0.4  # The greatest distance of a copy that can have had no other source.


def find_kin(links: Links, judge: Judge, progress: Progress) -> Kin:
    """In rounds, each content is compared with its best link that is not yet known to be kin."""

    def verdict_on(pair: tuple[int, Link]) -> Verdict | None:
        content, link = pair
        return judge.verdict(content, link.other, link.placement)

    search = _Search(links)
    while pairs := search.next_pairs():
        found = map_threads(verdict_on, pairs)
        for verdict, (content, link) in zip(
            tracked(found, "Comparing", len(pairs), progress), pairs, strict=True
        ):
            if verdict:
                search.note(content, link.other, verdict)
    return {content: others for content, others in search.kin.items() if others}


class _Search:
    """A copy's source stands in for it, since a copy can be too coarse to tell shots apart."""

    def __init__(self, links: Links) -> None:
        self.kin: Kin = defaultdict(dict)
        self._queues = {c: deque(k for k in some if k.is_likely) for c, some in links.items()}
        self._counts = {content: len(queue) for content, queue in self._queues.items()}
        self._sources: dict[int, int] = {}
        self._direct: set[int] = set()
        self._handed_over: list[tuple[int, Link]] = []
        self._failures, self._tried = Counter[int](), set[frozenset[int]]()

    def next_pairs(self) -> list[tuple[int, Link]]:
        connected = Partition(self._queues)
        for content, others in self.kin.items():
            for other in others:
                connected.merge(content, other)
        joining = Partition(connected.leader(content) for content in self._queues)
        handed_over, self._handed_over = self._handed_over, []
        pairs = [self._between_sources(*each) for each in handed_over]
        pairs = [(content, link) for content, link in pairs if self._take_up(content, link.other)]
        for asking, queue in self._queues.items():
            while queue and self._has_a_turn(asking):
                content, link = self._between_sources(asking, queue[0])
                leaders = connected.leader(content), connected.leader(link.other)
                is_known = leaders[0] == leaders[1] or {content, link.other} in self._tried
                if not is_known and not joining.merge(*leaders):
                    break  # What this round may connect anyway can wait for the next.
                queue.popleft()
                if not is_known and self._take_up(content, link.other):
                    pairs.append((content, link))
                    break
        return pairs

    def _take_up(self, first: int, second: int) -> bool:
        """Whether the pair is new."""
        pair = frozenset((first, second))
        is_new = len(pair) == 2 and pair not in self._tried
        self._tried.add(pair)
        return is_new

    def note(self, first: int, second: int, verdict: Verdict) -> None:
        if verdict.kinship is Kinship.OTHER_SHOT:
            self._failures.update((first, second))
        if not verdict.is_one_exposure:
            return
        self.kin[first][second], self.kin[second][first] = verdict, verdict.reversed()
        for source, copy in ((first, second), (second, first)):
            own = self.kin[source][copy]
            if is_spare(own) and own.lead > 0 and self._traced(source)[0] != copy:
                self._sources.setdefault(copy, source)
                if own.distance <= _DIRECT and copy not in self._direct:
                    self._sources[copy] = source
                    self._direct.add(copy)
        for content in {first, second} & self._sources.keys():
            self._hand_over(content)

    def _hand_over(self, copy: int) -> None:
        """Its source is to be compared with whatever seemed a version of the copy."""
        source = self._sources[copy]
        for other, verdict in list(self.kin[copy].items()):
            is_needed = other == source or self._sources.get(other) == copy
            if not is_needed and (copy in self._direct or verdict.kinship is Kinship.EDITED):
                del self.kin[copy][other], self.kin[other][copy]
                placement = _way(verdict) @ _way(self.kin[source][copy])
                self._handed_over.append((source, Link(other, True, True, placement)))

    def _has_a_turn(self, content: int) -> bool:
        """The best link always gets its turn, and so do a few."""
        count = self._counts[content]
        is_owed = len(self._queues[content]) == count or count <= _MOST_FAILURES + 1
        return is_owed or self._failures[self._traced(content)[0]] < _MOST_FAILURES

    def _between_sources(self, content: int, link: Link) -> tuple[int, Link]:
        (first, to_first), (second, to_second) = self._traced(content), self._traced(link.other)
        if link.placement is None:
            return first, link._replace(other=second)
        placement = to_second @ link.placement @ np.linalg.inv(to_first)
        return first, link._replace(other=second, placement=placement)

    def _traced(self, content: int) -> tuple[int, np.ndarray]:
        """The content that stands in for it, and where it lies in that."""
        placement = np.eye(3)
        while content in self._direct:
            source = self._sources[content]
            content, placement = source, _way(self.kin[content][source]) @ placement
        return content, placement


def _way(verdict: Verdict) -> np.ndarray:
    assert verdict.placement is not None
    return verdict.placement
