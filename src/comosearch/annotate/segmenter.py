"""How a model divides a picture, which is the same in training and in use."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from comosearch.annotate.growing import grow_regions
from comosearch.annotate.objects import find_object
from comosearch.annotate.regions import Regions


@dataclass(frozen=True)
class Segmenter:
    """A working size, and what gets a keyword: each region, the object, or the whole picture."""

    subject: Literal["regions", "object", "picture"]
    side: int

    def divide(self, rgb: np.ndarray, given: np.ndarray | None = None) -> Regions:
        """The regions of a picture at working size. Those of a `given` map take their place."""
        if given is not None and given.any():
            # Numbered without gaps, with 0 kept for no region even where there is none such.
            values = np.union1d(given, [0])
            return Regions(rgb, np.searchsorted(values, given))
        if self.subject == "regions":
            return Regions(rgb, grow_regions(rgb, merge=0.04, smallest=1 / 100))
        return Regions(rgb, find_object(rgb) if self.subject == "object" else None)
