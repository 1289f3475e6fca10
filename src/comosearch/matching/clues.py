"""Single signs of which frame of a trial was made from the other."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

import numpy as np

from comosearch.matching.changes import is_graphic
from comosearch.matching.copies import DIRECT, POSSIBLE, Trial
from comosearch.matching.novelty import Novelty, has_more_colour, novelty_of
from comosearch.matching.reproduction import misses_of
from comosearch.matching.traces import lattice_in, seams_in
from comosearch.matching.windows import Window

Found = TypeVar("Found")

SOME_LATTICE, CLEAR_LATTICE = 0.1, 0.2
_SEAMS = 3  # Standard errors.
_PLAIN_GRAIN = 1.2  # In grey levels. Less can be an encoder's doing.


def _once_a_trial(clue: Callable[[Trial, int], Found]) -> Callable[[Trial, int], Found]:
    @wraps(clue)
    def remembered(trial: Trial, at: int) -> Found:
        if (clue, at) not in trial.clues:
            trial.clues[clue, at] = clue(trial, at)
        return cast(Found, trial.clues[clue, at])

    return remembered


def lattice(trial: Trial) -> float:
    """How surely the other frame keeps to the lesser one's steps, though it is larger or finer."""
    at = trial.lesser
    own, other, found = trial.encodings[at], trial.encodings[1 - at], trial.residuals[at]
    if own.steps is None or any(version.is_reduced for version in trial.versions):
        return 0
    if trial.same_size and own.coarseness <= other.coarseness:
        return 0
    if found and found.is_exact and (trial.same_size or trial.misfit(at) < DIRECT):
        return 0  # Its fit says more.
    return lattice_in(*trial.layers(at)[0], own, other)


@_once_a_trial
def seams(trial: Trial, at: int) -> int:
    """1 if the other frame has the seams of this WebP, HEIC or AVIF, -1 if not, and 0 in doubt."""
    if trial.encodings[at].is_known or trial.versions[1 - at].is_reduced:
        return 0
    other, own = trial.layers(at)[0]
    found = seams_in(other, own)
    if found > 0 and trial.same_size and novelty(trial, 1 - at).lacks_shapes:
        return 0  # A slope that was encoded as steps.
    # A resampler, or another such encoder, may have smoothed them away.
    would_show = trial.same_size and trial.encodings[1 - at].is_known
    is_telling = found > _SEAMS or (found < -_SEAMS and would_show)
    return int(np.sign(found)) if is_telling and not is_graphic(own) else 0


@_once_a_trial
def novelty(trial: Trial, richer: int) -> Novelty:
    return novelty_of(*trial.layers(1 - richer)[0], trial.encodings[richer])


def is_mutual(trial: Trial, richer: int) -> bool:
    """Saved again a little more finely, a file also gives back the one that it was made from."""
    return trial.same_size and trial.explained[richer] and trial.misfit(richer) < POSSIBLE


def has_more_to_show(trial: Trial, richer: int) -> bool:
    """Whether it cannot have been made from the other by any filter or grain."""
    if not any(encoding.is_known for encoding in trial.encodings):
        return False  # Either encoder may have made what the other's file lacks.
    new, their_seams = novelty(trial, richer), seams(trial, 1 - richer)
    if their_seams < 0:
        return True
    # Errors that cannot be repeated look like a little detail, and like more after sharpening.
    is_rough = trial.encodings[1 - richer].lossless and trial.misfit(1 - richer) > POSSIBLE
    is_repeatable = trial.encodings[richer].is_known and not is_rough
    if their_seams > 0 or not is_repeatable or is_mutual(trial, richer):
        return new.is_clearly_detail
    return new.is_detail or _shows_its_encoder(trial, 1 - richer, new)


def _shows_its_encoder(trial: Trial, lesser: int, new: Novelty) -> bool:
    """Whether a WebP, HEIC or AVIF has lost what grain or texture hides in the other's luma."""
    if not trial.same_size or trial.encodings[lesser].is_known or not new.has_grain:
        return False
    return new.lacks_shapes or (
        new.is_as_sharp and has_more_colour(*trial.layers(lesser)[0], trial.encodings[1 - lesser])
    )


def is_made_up(trial: Trial, richer: int) -> bool:
    """Whether the `richer` frame is only the other one, sharpened, enlarged or with grain."""
    new = novelty(trial, richer)
    if new.is_sharpening or (not new.is_detail and seams(trial, 1 - richer) > 0):
        return True
    if not new.is_nothing:
        return False
    if not new.has_grain:
        return not trial.same_size
    # A soft photo's own grain looks the same, but its copies keep within their steps.
    found, is_known = trial.residuals[1 - richer], trial.encodings[1 - richer].is_known
    is_astray = found is not None and found.is_noisy and found.tone <= 2
    return is_known and is_astray and trial.misfit(1 - richer) > DIRECT


def is_grainier(trial: Trial, at: int) -> bool:
    """Whether a frame that follows from a smaller one has had grain added, which is an edit."""
    is_larger = not trial.same_size and at != trial.lesser
    return is_larger and trial.misfit(at) >= DIRECT and novelty(trial, at).grain > _PLAIN_GRAIN


def reproduced_from(trial: Trial) -> int | None:
    """The frame that gives the other all but exactly, when it is encoded as the other is."""
    misses = []
    for at, own in enumerate(trial.encodings):
        source, target, _ = Window.busiest(*trial.layers(at)[0], 256)
        misses += misses_of([source], target, own)
    return int(misses[1] > misses[0]) if min(misses) < 0.25 * max(misses) else None
