"""What an index can be asked about duplicates, and can do about them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Unpack

from comosearch.common.files import PathLike
from comosearch.common.work import Progress, no_progress
from comosearch.index.filters import Paths, Where, canonical_paths
from comosearch.index.results import Checked, CleanReport, Entry, Group
from comosearch.index.searchable import Searchable
from comosearch.index.store import decisions
from comosearch.index.store.database import Store

if TYPE_CHECKING:
    import numpy as np


class Tidying(Searchable, ABC):
    _store: Store

    @abstractmethod
    def _changing(self) -> AbstractContextManager[None]: ...

    def duplicates(
        self,
        *,
        similar: bool = False,
        prefer: Paths = (),
        progress: Progress = no_progress,
        **where: Unpack[Where],
    ) -> list[Group]:
        """The files of each picture that has several, the keeper first, by the space to gain.

        With `similar`, separate shots of one object or scene are grouped too. Of files that are
        equally good, one in a folder of `prefer` is the keeper.
        """
        from comosearch.index.duplicates.finding import find_groups

        return find_groups(self._members[0], where, prefer, similar=similar, progress=progress)

    def choose_keeper(self, group: Group, keeper: Entry) -> list[Group]:
        """Make one of a group's files its keeper from now on, and judge the others against it."""
        from comosearch.index.duplicates.reviewing import choose_keeper

        return choose_keeper(self._members[0], group, keeper)

    def dismiss(self, group: Group) -> None:
        """Never group these files with each other again."""
        with self._store.changing(), self._store.writing() as db:
            decisions.dismiss(db, group)

    def reconsider(self, group: Group | None = None) -> None:
        """Take back `choose_keeper` and `dismiss`, for one group's files or for all."""
        with self._store.changing(), self._store.writing() as db:
            decisions.forget(db, group)

    def differences(self, group: Group, file: Entry) -> "np.ndarray":
        """A mask over the group's keeper, reduced: 255 where `file` shows something else."""
        from comosearch.index.duplicates.reviewing import differences

        return differences(group, file)

    def check(
        self,
        paths: Paths,
        *more: PathLike,
        progress: Progress = no_progress,
        **where: Unpack[Where],
    ) -> list[Checked]:
        """Whether the library has each file at or under `paths`. The index does not change."""
        from comosearch.index.duplicates.checking import check

        given = canonical_paths(paths) | canonical_paths(more)
        return check(self._members[0], given, where, progress)

    def clean(
        self,
        groups: Iterable[Group] | None = None,
        *,
        copies: bool = False,
        apply: bool = False,
        only: Iterable[Entry] | None = None,
        prefer: Paths = (),
        progress: Progress = no_progress,
        **where: Unpack[Where],
    ) -> CleanReport:
        """Set `identical` files aside in a holding folder, and with `copies` the `copy` files too.

        Nothing moves without `apply`. `groups`, from `duplicates`, and `only` narrow it to some
        groups and to some of their files.
        """
        from comosearch.index.duplicates import cleaning

        if groups is None:
            groups = self.duplicates(prefer=prefer, progress=progress, **where)
        with self._changing() if apply else nullcontext():
            moves, report = cleaning.plan(self._store, groups, only, copies=copies)
            return cleaning.set_aside(self._store, moves, report, progress, apply=apply)

    def set_aside(self) -> CleanReport:
        """What `undo_clean` would put back."""
        from comosearch.index.duplicates.undoing import last_cleaning

        return last_cleaning(self._store)

    def undo_clean(
        self, *, only: Paths | None = None, progress: Progress = no_progress
    ) -> CleanReport:
        """Put back what the last `clean` set aside. Called again, it undoes the one before.

        `only` narrows it to some of a report's `paths`, from the last `clean` that moved any.
        """
        from comosearch.index.duplicates.undoing import undo

        paths = None if only is None else canonical_paths(only)
        return undo(self._store, self._changing, paths, progress)
