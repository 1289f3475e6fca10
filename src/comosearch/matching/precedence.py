"""Which of two frames came first, from the traces that encoding leaves.

Taken for a copy of its own copy, a source fits its steps either far too well or far too badly.
"""

from typing import NamedTuple

import numpy as np

from comosearch.matching import clues
from comosearch.matching.copies import DIRECT, POSSIBLE, TIGHT, Trial, misfit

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
    found = _order_by_fit(trial)
    if not (found.source == trial.lesser and found.is_sure):
        found = _order_by_lattice(trial) or found
    if found.source is not None and found.merit == DETAIL and len(trial.measured) == 2:
        return _order_by_detail(trial, found.source) or found
    return found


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


def _order_by_lattice(trial: Trial) -> Order | None:
    """If the lesser frame shows through the other."""
    if (lattice := clues.lattice(trial)) <= clues.SOME_LATTICE:
        return None
    could_be_chance = trial.same_size and trial.encodings[1 - trial.lesser].is_known
    is_sure = lattice > clues.CLEAR_LATTICE and not could_be_chance
    return Order(trial.lesser, EARLIER if trial.same_size else _SMALLER, is_sure)


def _order_by_detail(trial: Trial, richer: int) -> Order | None:
    """If what the richer frame has over the other could be grain or sharpening that was added."""
    at = 1 - richer
    found = trial.measured[at]
    is_retraced = found.is_indirect and not found.is_noisy
    if is_retraced or trial.misfit(at) < (DIRECT if found.is_exact else TIGHT):
        return None
    new = clues.novelty(trial, richer)
    if new.is_detail or clues.shows_its_encoder(trial, at, new):
        return None
    if clues.is_made_up(trial, richer, new):
        return Order(at, EARLIER if trial.same_size else _SMALLER, is_sure=False)
    return Order(richer, DETAIL, is_sure=False)


def _order_of_sizes(trial: Trial, misfits: list[float]) -> Order:
    """A soft photo follows from its reduction nearly as well as an enlargement would."""
    small, large = trial.lesser, 1 - trial.lesser
    if misfits[large] < min(DIRECT, misfits[small] - _CLEAR) or _is_exact(trial, large):
        return Order(small, _SMALLER)
    if trial.encodings[small].lossless and misfits[large] < POSSIBLE < misfits[small]:
        return Order(small, _SMALLER, is_sure=False)
    is_sure = misfits[small] < misfits[large] - _CLEAR or _is_exact(trial, small)
    return Order(large, DETAIL, is_sure)


def _is_exact(trial: Trial, at: int) -> bool:
    found = trial.residuals[at]
    return bool(trial.encodings[at].lossless and found and found.explained and not found.error)


def _order_of_encodings(trial: Trial) -> Order:
    steps, coarse = [encoding.coarseness for encoding in trial.encodings], trial.lesser
    fit, other = trial.measured[coarse].fit, trial.measured[1 - coarse].fit
    if fit < min(0.6, other - 0.05) or (steps[0] != steps[1] and fit < 0.3):
        return Order(coarse, EARLIER)
    if (source := clues.reproduced_from(trial)) is not None:
        return Order(source, EARLIER)
    if steps[0] == steps[1]:  # Either will do only if they differ by rounding.
        return Order(None, "", max(found.overshoot for found in trial.measured) < 0.005)
    return Order(1 - coarse, DETAIL)
