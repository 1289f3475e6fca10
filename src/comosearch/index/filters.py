"""Which files a search or a listing is about."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import TypedDict

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike
from comosearch.common.paths import canonical

Paths = PathLike | Iterable[PathLike]


class Where(TypedDict, total=False):
    """The filters that a method takes as keyword arguments."""

    within: Paths | None
    """Only files in this folder, or in any of these."""
    since: str | int | date | None
    """Only pictures taken in or after this year, month or day: 2019, "2019-07" or "2019-07-14"."""
    until: str | int | date | None


@dataclass(frozen=True)
class Filter:
    """Folders as the index spells them, and dates as the start of ISO 8601."""

    folders: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    keyword: str | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since[: len(self.until)] > self.until:
            raise InputError(f"No date is both since {self.since} and until {self.until}.")

    @property
    def has_dates(self) -> bool:
        return bool(self.since or self.until)


EVERYTHING = Filter()


def parse_date(given: str | int | date | None) -> str | None:
    """A year, a month or a day, as ISO 8601 starts."""
    if given is None:
        return None
    text = f"{given:%Y-%m-%d}" if isinstance(given, date) else str(given).strip()
    if match := re.fullmatch(r"([0-9]{4})(?:[-/.:]([0-9]{1,2})(?:[-/.:]([0-9]{1,2}))?)?", text):
        parts = [int(part) for part in match.groups() if part]
        try:
            return date(*[*parts, 1, 1][:3]).isoformat()[: 1 + 3 * len(parts)]
        except ValueError as error:
            raise InputError(f"{text} is not a date: {error}.") from None
    raise InputError(
        f"Give a date with its year first, as 2019, 2019-07 or 2019-07-14: not {text!r}."
    )


def canonical_paths(paths: Paths) -> set[str]:
    is_one = isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable)
    given: list = [paths] if is_one else list(paths)  # type: ignore[arg-type]
    if strange := [path for path in given if not isinstance(path, str | os.PathLike)]:
        kind = type(strange[0] if isinstance(paths, list | tuple | set) else paths).__name__
        raise InputError(
            f"Expected the path of a file or folder, not {kind}. Save a picture first."
        )
    if "" in given:  # It would mean the current folder, and is mostly an unset shell variable.
        raise InputError("A path is empty.")
    return {canonical(path) for path in given}
