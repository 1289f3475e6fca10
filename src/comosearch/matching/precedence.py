"""Which of two frames came first, from the traces that encoding leaves.

Taken for a copy of its own copy, a source fits its steps either far too well or far too badly.
"""

from typing import NamedTuple

import numpy as np

from comosearch.matching.copies import DIRECT, POSSIBLE, Trial, misfit
from comosearch.matching.reproduction import miss_of
from comosearch.matching.windows import Window

DETAIL, EARLIER = "the most detail", "the earlier encoding"
_SMALLER = "the size that it was enlarged from"

_CLEAR = 0.1  # The least telling difference in misfit.


class Order(NamedTuple):
    source: int | None
    """Which frame the other was made from. None if either could have been."""
    merit: str = ""
    is_sure: bool = True


def order(trial: Trial) -> Order:
    """Of two frames of which at least one explains the other."""
    misfits = [
        misfit(encoding, found) if found and found.badness <= 2 else np.inf
        for encoding, found in zip(trial.encodings, trial.residuals, strict=True)
    ]
    if not trial.same_size:
        return _order_of_sizes(trial, misfits)
    if np.inf in misfits:
        return Order(trial.explained.index(False), DETAIL)
    known = [encoding.is_known for encoding in trial.encodings]
    if all(known):
        return _order_of_encodings(trial)
    if not any(known):
        return Order(None, "", max(found.error for found in trial.measured) < 0.05)
    at = known.index(True)
    if misfits[at] < DIRECT:
        return Order(1 - at, EARLIER)
    is_finer = trial.measured[at].fit < 1
    is_sure = is_finer or not trial.explained[at] or misfits[at] > POSSIBLE
    return Order(at, EARLIER if is_finer else DETAIL, is_sure)


def _order_of_sizes(trial: Trial, misfits: list[float]) -> Order:
    """A soft photo follows from its reduction nearly as well as an enlargement would."""
    large = int(trial.versions[1].pixels > trial.versions[0].pixels)
    small = 1 - large
    if misfits[large] < min(DIRECT, misfits[small] - _CLEAR):
        return Order(small, _SMALLER)
    if not trial.explained[small]:
        return Order(small, _SMALLER, is_sure=False)
    is_direct = misfits[small] < min(POSSIBLE, misfits[large] - _CLEAR)
    is_sure = is_direct or misfits[large] > misfits[small] + 2
    return Order(large, DETAIL, is_sure)


def _order_of_encodings(trial: Trial) -> Order:
    steps = [encoding.coarseness for encoding in trial.encodings]
    coarse = int(steps[1] > steps[0])
    fit, other = trial.measured[coarse].fit, trial.measured[1 - coarse].fit
    if fit < min(0.6, other - 0.05) or (steps[0] != steps[1] and fit < 0.3):
        return Order(coarse, EARLIER)
    if (source := _reproduced_from(trial)) is not None:
        return Order(source, EARLIER)
    return Order(None) if steps[0] == steps[1] else Order(1 - coarse, DETAIL)


def _reproduced_from(trial: Trial) -> int | None:
    """The frame that gives the other all but exactly, when it is encoded as the other is."""
    windows = (Window.busiest(*trial.layers(at)[0], 256) for at in (0, 1))
    misses = [
        miss_of(w.source, w.target, own) for w, own in zip(windows, trial.encodings, strict=True)
    ]
    return int(misses[1] > misses[0]) if min(misses) < 0.25 * max(misses) else None


def later_encoding(trial: Trial) -> int | None:
    """Of two frames that differ only in places: the one whose encoding accounts for the rest."""
    if len(trial.measured) < 2 or min(found.tone for found in trial.measured) > 2:
        return None
    if trial.same_size and (source := _reproduced_from(trial)) is not None:
        return 1 - source
    misfits = list(map(misfit, trial.encodings, trial.measured))
    is_clear = min(misfits) <= POSSIBLE and abs(misfits[0] - misfits[1]) > 2 * _CLEAR
    return int(misfits[1] < misfits[0]) if is_clear else None
