"""What two files are to each other."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

RULES = 5
"""Rises when some pair comes to be judged differently, so that stored verdicts are dropped."""


class Kinship(StrEnum):
    COPIES = "copies"
    """The same pixels, but for size and encoding."""
    EDITED = "edited"
    OTHER_SHOT = "other shot"
    INGREDIENT = "ingredient"


class Verdict(NamedTuple):
    """Each pair of values is for the first file, then the second."""

    kinship: Kinship
    lead: float = 0
    """Above 0 if the second was made from the first, below for the reverse, and 0 for a tie."""
    merit: str = ""
    """What speaks for the one that leads."""
    spare: tuple[bool, bool] = (False, False)
    """Whether the other file holds all that this one does."""
    reasons: tuple[str, str] = ("", "")
    """How this one differs from the other."""
    distance: float = 0
    """Less for a closer match, to choose between two possible sources."""
    placement: np.ndarray | None = None

    @property
    def is_one_exposure(self) -> bool:
        return self.kinship in (Kinship.COPIES, Kinship.EDITED)

    def reversed(self) -> "Verdict":
        placement = None if self.placement is None else np.linalg.inv(self.placement)
        return self._replace(
            lead=-self.lead, spare=self.spare[::-1], reasons=self.reasons[::-1], placement=placement
        )

    def to_list(self) -> list:
        """As JSON holds it."""
        placement = None if self.placement is None else self.placement.round(6).tolist()
        spare = list(map(bool, self.spare))
        lead, distance = float(self.lead), round(float(self.distance), 4)
        return [self.kinship, lead, self.merit, spare, self.reasons, distance, placement]

    @classmethod
    def from_list(cls, values: list) -> "Verdict":
        kinship, lead, merit, spare, reasons, distance, placement = values
        placement = placement and np.array(placement)
        return cls(Kinship(kinship), lead, merit, tuple(spare), tuple(reasons), distance, placement)


def is_spare(verdict: Verdict, *, is_chosen: bool = False) -> bool:
    """Whether the second is a copy of the first. Only the user can put a copy before its source."""
    return verdict.spare[1] and (verdict.lead >= 0 or is_chosen)


def are_two_moments(first: str | None, second: str | None) -> bool:
    """Whether capture times differ, as far as both go. A time zone is often added later."""
    if not (first and second):
        return False
    (one, own), (other, others) = (
        (time[:19], time[20:].replace("-", "+").partition("+")[0] if time[19:20] == "." else "")
        for time in (first, second)
    )
    if own and others and abs(float(f".{own}") - float(f".{others}")) >= 0.01:
        return True
    return not (one.startswith(other) or other.startswith(one))
