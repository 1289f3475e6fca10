"""Which of two whole frames is the edit, where only their encodings and detail can say."""

import numpy as np

from comosearch.matching import clues
from comosearch.matching.copies import POSSIBLE, Trial, misfit
from comosearch.matching.filters import filtered_residual

_ROUGH = 1.2  # The misfit of an edit, whose own rounding cannot be repeated.


def later_frame(trial: Trial) -> int | None:
    is_untoned = len(trial.measured) == 2 and min(found.tone for found in trial.measured) <= 1
    if (lattice := clues.lattice(trial)) > clues.CLEAR_LATTICE:
        return 1 - trial.lesser
    for test in (_by_fit if is_untoned else _by_filtered_fit, _by_detail):
        if (later := test(trial)) is not None:
            return later
    return 1 - trial.lesser if lattice > clues.SOME_LATTICE else None


def _by_fit(trial: Trial) -> int | None:
    """Of two that differ only in places: the one whose encoding accounts for the rest."""
    if trial.same_size and (source := clues.reproduced_from(trial)) is not None:
        return 1 - source
    return _better([trial.misfit(0), trial.misfit(1)], at_most=POSSIBLE, by=0.2)


def _by_filtered_fit(trial: Trial) -> int | None:
    """The JPEG whose errors fill its steps, once sharpness and tone are allowed for."""
    misfits = [_ROUGH + 0.1] * 2
    for at, encoding in enumerate(trial.encodings):
        if encoding.steps is not None and not trial.versions[at].is_reduced:
            found = filtered_residual(*trial.layers(at)[0], encoding)
            if found is None:
                return None
            misfits[at] = misfit(encoding, found) if found.fit > 0.8 else np.inf
    return _better(misfits, at_most=_ROUGH, by=0.3)


def _better(misfits: list[float], *, at_most: float, by: float) -> int | None:
    is_clear = min(misfits) <= at_most and abs(misfits[0] - misfits[1]) > by
    return int(misfits[1] < misfits[0]) if is_clear else None


def _by_detail(trial: Trial) -> int | None:
    """The one that is sharper, larger or grainier, and yet shows nothing more."""
    larger = (0, 1) if trial.same_size else (1 - trial.lesser,)
    made_up = (
        at for at in larger if not trial.versions[at].is_reduced and clues.is_made_up(trial, at)
    )
    return max(made_up, key=lambda at: clues.novelty(trial, at).grain, default=None)
