"""The index's guess that two contents may be one picture."""

from typing import NamedTuple

import numpy as np


class Link(NamedTuple):
    other: int
    is_likely: bool
    """Whether it looks like one exposure, and is worth reading the files for."""
    is_similar: bool
    placement: np.ndarray | None = None
    """Roughly where this content lies in the other. Without one, both are whole frames."""

    def reversed(self, content: int) -> "Link":
        placement = None if self.placement is None else np.linalg.inv(self.placement)
        return self._replace(other=content, placement=placement)

    def to_list(self) -> list:
        has_one = self.placement is not None and self.is_likely
        return [*self[:3], self.placement.round(5).tolist() if has_one else None]  # type: ignore[union-attr]

    @classmethod
    def from_list(cls, values: list) -> "Link":
        other, is_likely, is_similar, placement = values
        return cls(other, is_likely, is_similar, placement and np.array(placement))


Links = dict[int, list[Link]]
"""Each content's links, the most promising first."""
