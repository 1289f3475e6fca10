"""Which of two frames came first, from the traces that encoding leaves.

Taken for a copy of its own copy, a source fits its steps either far too well or far too badly.
"""

from typing import NamedTuple

import numpy as np

from comosearch.matching.copies import DIRECT, POSSIBLE, TIGHT, Trial, misfit
from comosearch.matching.filters import filtered_residual
from comosearch.matching.novelty import Novelty, novelty_of
from comosearch.matching.reproduction import misses_of
from comosearch.matching.traces import lattice_in
from comosearch.matching.windows import Window

DETAIL, EARLIER = "the most detail", "the earlier encoding"
_SMALLER = "the size that it was enlarged from"

_CLEAR = 0.1  # The least telling difference in misfit.
_SOME_LATTICE, _CLEAR_LATTICE = 0.1, 0.2
_NO_DETAIL, _SOME_DETAIL = 1.1, 1.15
_SHARPENED = 1.25
_SOME_GRAIN = 0.8
_ROUGH = 1.2  # The misfit of an edit, whose own rounding cannot be repeated.


class Order(NamedTuple):
    source: int | None
    """Which frame the other was made from. None if either could have been."""
    merit: str = ""
    is_sure: bool = True


def order(trial: Trial) -> Order:
    """Of two frames of which at least one explains the other."""
    found = _order_by_fit(trial)
    at = _suspected_source(trial)
    if at is not None and not (found.source == at and found.is_sure):
        found = _order_by_lattice(trial, at) or found
    if found.source is not None and found.merit == DETAIL and len(trial.measured) == 2:
        return _order_by_detail(trial, found.source) or found
    return found


def _suspected_source(trial: Trial) -> int | None:
    """The frame that looks the lesser, and would be lost if the other was in truth made from it."""
    steps = [encoding.coarseness for encoding in trial.encodings]
    at = trial.lesser
    if trial.encodings[at].lossless or any(version.is_reduced for version in trial.versions):
        return None
    found = trial.residuals[at]
    if (found and found.is_exact) or (trial.same_size and steps[at] <= 1.3 * steps[1 - at]):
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


def _order_by_lattice(trial: Trial, at: int) -> Order | None:
    """If the other frame shows that it was made from this one, though it is larger or finer."""
    if (lattice := _lattice(trial, at)) <= _SOME_LATTICE:
        return None
    is_sure = lattice > _CLEAR_LATTICE and not (
        trial.same_size and trial.encodings[1 - at].is_known
    )
    return Order(at, EARLIER if trial.same_size else _SMALLER, is_sure)


def _lattice(trial: Trial, at: int) -> float:
    encodings = trial.encodings[at], trial.encodings[1 - at]
    return 0 if encodings[0].steps is None else lattice_in(*trial.layers(at)[0], *encodings)


def _order_by_detail(trial: Trial, richer: int) -> Order | None:
    """If what the richer frame has over the other could be grain or sharpening that was added."""
    at = 1 - richer
    own, found = trial.encodings[at], trial.measured[at]
    if found.is_exact or misfit(own, found) < TIGHT:
        return None
    novelty = _novelty(trial, richer)
    # Where the picture is too soft to show any, the lesser may still have its encoder's own shapes.
    is_lacking = novelty.gain < (0.9 if trial.same_size else 0.75)
    has_artefacts = is_lacking and novelty.grain > _SOME_GRAIN
    if _is_real(novelty) or (has_artefacts and not own.is_known):
        return None
    if _is_bare(trial, at, novelty):
        return Order(at, EARLIER if trial.same_size else _SMALLER, is_sure=False)
    return Order(richer, DETAIL, is_sure=False)


def _novelty(trial: Trial, richer: int) -> Novelty:
    return novelty_of(*trial.layers(1 - richer)[0], trial.encodings[richer])


def _is_real(novelty: Novelty) -> bool:
    return novelty.detail > _SOME_DETAIL + max(novelty.gain - 1.1, 0)


def _is_bare(trial: Trial, lesser: int, novelty: Novelty) -> bool:
    """Whether the other frame is only the `lesser` one, sharpened, enlarged or with grain."""
    if _is_real(novelty) or novelty.gain > _SHARPENED:
        return not _is_real(novelty)
    # A soft photo's own grain looks the same, but its copies keep within their steps.
    own, found = trial.encodings[lesser], trial.residuals[lesser]
    is_astray = (
        own.is_known
        and found is not None
        and found.tone <= 2
        and found.is_noisy
        and misfit(own, found) > POSSIBLE
    )
    is_smooth = novelty.grain < _SOME_GRAIN
    return novelty.detail < _NO_DETAIL and (not trial.same_size if is_smooth else is_astray)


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
    misses = []
    for at, own in enumerate(trial.encodings):
        source, target, _ = Window.busiest(*trial.layers(at)[0], 256)
        misses += misses_of([source], target, own)
    return int(misses[1] > misses[0]) if min(misses) < 0.25 * max(misses) else None


def later_encoding(trial: Trial) -> int | None:
    """Of a frame and its edit: the one that was made from the other, if its pixels show it."""
    is_untoned = len(trial.measured) == 2 and min(found.tone for found in trial.measured) <= 1
    tests = (
        (_later_by_lattice, _later_by_fit, _later_by_detail)
        if is_untoned
        else (_later_by_filtered_fit, _later_by_detail, _later_by_lattice)
    )
    return next((later for test in tests if (later := test(trial)) is not None), None)


def _later_by_lattice(trial: Trial) -> int | None:
    at = _suspected_source(trial)
    return 1 - at if at is not None and _lattice(trial, at) > _CLEAR_LATTICE else None


def _later_by_fit(trial: Trial) -> int | None:
    """Of two that differ only in places: the one whose encoding accounts for the rest."""
    if trial.same_size and (source := _reproduced_from(trial)) is not None:
        return 1 - source
    misfits = list(map(misfit, trial.encodings, trial.measured))
    is_clear = min(misfits) <= POSSIBLE and abs(misfits[0] - misfits[1]) > 2 * _CLEAR
    return int(misfits[1] < misfits[0]) if is_clear else None


def _later_by_filtered_fit(trial: Trial) -> int | None:
    """The JPEG whose errors fill its steps, once sharpness and tone are allowed for."""
    misfits = [_ROUGH + _CLEAR] * 2
    for at, encoding in enumerate(trial.encodings):
        if encoding.steps is not None and not trial.versions[at].is_reduced:
            found = filtered_residual(*trial.layers(at)[0], encoding)
            if found is None:
                return None
            misfits[at] = misfit(encoding, found) if found.fit > 0.8 else np.inf
    is_clear = min(misfits) < _ROUGH and abs(misfits[0] - misfits[1]) > 3 * _CLEAR
    return int(misfits[1] < misfits[0]) if is_clear else None


def _later_by_detail(trial: Trial) -> int | None:
    """The one that is sharper or larger, and yet shows nothing more."""
    larger = (0, 1) if trial.same_size else (1 - trial.lesser,)
    found = {at: _novelty(trial, at) for at in larger if not trial.versions[at].is_reduced}
    bare = (at for at, novelty in found.items() if _is_bare(trial, 1 - at, novelty))
    return max(bare, key=lambda at: found[at].grain, default=None)
