"""Which of two frames came first, from the traces that encoding leaves.

Taken for a copy of its own copy, a source fits its steps either far too well or far too badly.
"""

from typing import NamedTuple

import numpy as np

from comosearch.matching.copies import DIRECT, POSSIBLE, Trial, misfit
from comosearch.matching.reproduction import miss_of
from comosearch.matching.traces import Trace, trace_in
from comosearch.matching.windows import Window

DETAIL, EARLIER = "the most detail", "the earlier encoding"
_SMALLER = "the size that it was enlarged from"

_CLEAR = 0.1  # The least telling difference in misfit.
_SOME_LATTICE, _CLEAR_LATTICE = 0.1, 0.2
_LITTLE_NOVELTY = 2.2
_SHARPENED = 1.35


class Order(NamedTuple):
    source: int | None
    """Which frame the other was made from. None if either could have been."""
    merit: str = ""
    is_sure: bool = True


def order(trial: Trial) -> Order:
    """Of two frames of which at least one explains the other."""
    found = _order_by_fit(trial)
    if (at := _suspected_source(trial)) is None or (found.source == at and found.is_sure):
        return found
    return _order_by_trace(trial, at) or found


def _suspected_source(trial: Trial) -> int | None:
    """The frame that looks the lesser, and would be lost if the other was in truth made from it."""
    steps = [encoding.coarseness for encoding in trial.encodings]
    at = int(steps[1] > steps[0]) if trial.same_size else trial.smaller
    if len(trial.measured) < 2 or trial.encodings[at].lossless:
        return None
    if trial.same_size and (steps[at] <= 1.3 * steps[1 - at] or trial.measured[at].is_exact):
        return None
    return at


def _order_by_fit(trial: Trial) -> Order:
    misfits = [
        misfit(encoding, found) if found and found.badness <= 2 else np.inf
        for encoding, found in zip(trial.encodings, trial.residuals, strict=True)
    ]
    known = [encoding.is_known for encoding in trial.encodings]
    if not trial.same_size:
        return _order_of_sizes(trial, misfits)
    if np.inf in misfits:
        return Order(trial.explained.index(False), DETAIL)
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


def _order_by_trace(trial: Trial, at: int) -> Order | None:
    """If the other frame shows that it was made from this one, though it is larger or finer."""
    own, other, theirs = trial.encodings[at], trial.encodings[1 - at], trial.measured[1 - at]
    trace, merit = _trace(trial, at), EARLIER if trial.same_size else _SMALLER
    if trace.lattice > _SOME_LATTICE:
        is_sure = trace.lattice > _CLEAR_LATTICE and not (trial.same_size and other.is_known)
        return Order(at, merit, is_sure)
    if own.is_known:
        return None
    # A lossy encoder would have strayed further from a source that has so little else.
    if trace.novelty < _LITTLE_NOVELTY and theirs.badness < 3:
        return Order(at, merit, is_sure=theirs.explained and other.is_known)
    return Order(1 - at, DETAIL, is_sure=False) if trace.gain > _SHARPENED else None


def _trace(trial: Trial, at: int) -> Trace:
    return trace_in(*trial.layers(at)[0], trial.encodings[at], trial.encodings[1 - at])


def _order_of_sizes(trial: Trial, misfits: list[float]) -> Order:
    """A soft photo follows from its reduction nearly as well as an enlargement would."""
    small, large = trial.smaller, 1 - trial.smaller
    if misfits[large] < min(DIRECT, misfits[small] - _CLEAR) or _is_exact(trial, large):
        return Order(small, _SMALLER)
    if trial.encodings[small].lossless and misfits[large] < POSSIBLE < misfits[small]:
        return Order(small, _SMALLER, is_sure=False)
    if not trial.explained[small]:
        return Order(small, _SMALLER, is_sure=False)
    is_direct = misfits[small] < min(POSSIBLE, misfits[large] - _CLEAR)
    is_sure = is_direct or misfits[large] > misfits[small] + 2
    return Order(large, DETAIL, is_sure)


def _is_exact(trial: Trial, at: int) -> bool:
    found = trial.residuals[at]
    return bool(trial.encodings[at].lossless and found and found.explained and not found.error)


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
    if (at := _suspected_source(trial)) is not None and _trace(trial, at).lattice > _CLEAR_LATTICE:
        return 1 - at
    if len(trial.measured) < 2 or min(found.tone for found in trial.measured) > 2:
        return None
    if trial.same_size and (source := _reproduced_from(trial)) is not None:
        return 1 - source
    misfits = list(map(misfit, trial.encodings, trial.measured))
    is_clear = min(misfits) <= POSSIBLE and abs(misfits[0] - misfits[1]) > 2 * _CLEAR
    return int(misfits[1] < misfits[0]) if is_clear else None
