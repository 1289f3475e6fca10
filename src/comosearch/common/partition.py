"""Disjoint sets. SciPy has them too, but importing those takes a fifth of a second."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)


class Partition(Generic[Item]):
    """Each item starts in a set of its own, which is known by its leader."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._leaders = {item: item for item in items}
        self._members = {item: {item} for item in self._leaders}

    def leader(self, item: Item) -> Item:
        return self._leaders[item]

    def subset(self, item: Item) -> set[Item]:
        return self._members[self._leaders[item]]

    def subsets(self) -> list[set[Item]]:
        """In the order of their first items."""
        return [self._members[leader] for leader in dict.fromkeys(self._leaders.values())]

    def merge(self, first: Item, second: Item) -> bool:
        """Whether they were apart."""
        if self.leader(first) == self.leader(second):
            return False
        larger, smaller = sorted((first, second), key=lambda item: -len(self.subset(item)))
        moved = self._members.pop(self.leader(smaller))
        self.subset(larger).update(moved)
        self._leaders.update(dict.fromkeys(moved, self.leader(larger)))
        return True
