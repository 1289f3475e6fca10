"""The steps of a review. Each is one call of the index, and shows at once in the listed groups."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from fastapi import HTTPException
from xxhash import xxh3_64_hexdigest

from comosearch.index import CleanReport, Duplicate, Group, Index
from comosearch.index.results import CHOSEN
from comosearch.web.grouping import Asked, Groupings, key_of

_KEPT_STEPS = 1000
_CHANGED = "The duplicates have changed since they were listed. Look at them again."


class _Step(NamedTuple):
    asked: Asked
    before: dict[int, Group]
    """By their place in the list."""
    take_back: Callable[[], CleanReport | None]


def plan_of(report: CleanReport) -> str:
    """Names the files that a cleaning would move."""
    return xxh3_64_hexdigest(b"\0".join(map(os.fsencode, sorted(report.paths))))


class Review:
    def __init__(self, index: Index, groupings: Groupings) -> None:
        self._index, self._groupings = index, groupings
        self._steps: list[_Step] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._steps)

    def group(self, asked: Asked, key: str) -> Group:
        [group] = self._listed(asked, key).values()
        return group

    def clean(
        self,
        asked: Asked,
        key: str | None,
        ids: Collection[int] | None,
        *,
        copies: bool,
        apply: bool,
        plan: str | None,
    ) -> CleanReport:
        """One group or all, and in them the files with `ids` or all that can go."""
        with self._groupings.lock:
            before = self._listed(asked, key)
            groups = list(before.values())
            only = None if ids is None else [f for group in groups for f in group if f.id in ids]
            if plan and plan != plan_of(self._index.clean(groups, copies=copies, only=only)):
                raise HTTPException(409, _CHANGED)
            report = self._index.clean(groups, copies=copies, only=only, apply=apply)
            if apply and (moved := set(report.paths)):
                left = {
                    at: [Group(f for f in g if f.path not in moved)] for at, g in before.items()
                }
                self._record(asked, before, left, lambda: self._index.undo_clean(only=moved))
            return report

    def choose_keeper(self, asked: Asked, key: str, id: int) -> list[Group]:
        with self._groupings.lock:
            [(place, group)] = (before := self._listed(asked, key)).items()
            groups = self._index.choose_keeper(group, member_of(group, id))
            self._record(asked, before, {place: groups}, lambda: self._reconsider(group))
            return groups

    def dismiss(self, asked: Asked, key: str) -> None:
        with self._groupings.lock:
            [(place, group)] = (before := self._listed(asked, key)).items()
            self._index.dismiss(group)
            self._record(asked, before, {place: []}, lambda: self._reconsider(group))

    def undo(self) -> tuple[CleanReport, list[Group]]:
        """Take back the last step. Gives what was put back, and the groups as they were."""
        with self._groupings.lock:
            if not self._steps:
                raise HTTPException(409, "There is nothing to undo.")
            asked, before, take_back = self._steps[-1]
            report = take_back() or CleanReport()
            self._steps.pop()
            restored = {place: self._with_present_ids(group) for place, group in before.items()}
            if found := self._groupings.latest(asked):
                paths = {file.path for group in before.values() for file in group}
                found.groups = [g for g in found.groups if paths.isdisjoint(f.path for f in g)]
                for place, group in restored.items():
                    found.groups.insert(place, group)
            self._groupings.note_step(asked)
            return report, list(restored.values())

    def restore(self) -> CleanReport:
        """Put back the last cleaning, even one from before this server started."""
        with self._starting_afresh():
            return self._index.undo_clean()

    def forget_choices(self) -> None:
        with self._starting_afresh():
            self._index.reconsider()

    @contextmanager
    def _starting_afresh(self) -> Iterator[None]:
        with self._groupings.lock:
            yield
            self._steps.clear()
            self._groupings.note_step(None)

    def _reconsider(self, group: Group) -> None:
        self._index.reconsider(group)
        if group[0].reason == CHOSEN:
            self._index.choose_keeper(group, group[0])

    def _with_present_ids(self, group: Group) -> Group:
        """A file that was put back has a new id."""
        return Group(
            replace(file, id=next((now.id for now in self._index.entries(within=file.path)), 0))
            if self._index.entry(file.id) is None
            else file
            for file in group
        )

    def _listed(self, asked: Asked, key: str | None) -> dict[int, Group]:
        """The group with `key`, or all, by place. Nothing is done to groups that nobody saw."""
        found = self._groupings.latest(asked)
        groups = enumerate(found.groups if found else ())
        listed = {place: group for place, group in groups if key is None or key_of(group) == key}
        if not found or (key and not listed):
            raise HTTPException(409, _CHANGED)
        return listed

    def _record(
        self,
        asked: Asked,
        before: dict[int, Group],
        after: dict[int, list[Group]],
        take_back: Callable[[], CleanReport | None],
    ) -> None:
        if found := self._groupings.latest(asked):
            patched = (after.get(place, [group]) for place, group in enumerate(found.groups))
            found.groups = [group for some in patched for group in some if len(group) > 1]
        self._steps = [*self._steps[1 - _KEPT_STEPS :], _Step(asked, before, take_back)]
        self._groupings.note_step(asked)


def member_of(group: Group, id: int) -> Duplicate:
    for file in group:
        if file.id == id:
            return file
    raise HTTPException(404, f"The group has no image {id}.")
