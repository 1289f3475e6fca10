"""Single signs of which frame of a trial was made from the other."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

import numpy as np

from comosearch.matching.blotches import Blotches, blotches_in
from comosearch.matching.changes import is_graphic
from comosearch.matching.copies import DIRECT, POSSIBLE, Trial
from comosearch.matching.novelty import Novelty, has_more_colour, novelty_of
from comosearch.matching.reproduction import misses_of
from comosearch.matching.traces import lattice_in, seams_in
from comosearch.matching.windows import Window

Found = TypeVar("Found")

SOME_LATTICE, CLEAR_LATTICE = 0.1, 0.2
_FILLS_ITS_STEPS, _FAR_FROM_ITS_STEPS = 0.7, 1.5  # As misfits.
_PLAIN_GRAIN = 1.2  # In grey levels. Less can be an encoder's doing.
_FINE_ERROR = 2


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
def novelty(trial: Trial, richer: int) -> Novelty:
    return novelty_of(*trial.layers(1 - richer)[0], trial.encodings[richer])


def is_mutual(trial: Trial, richer: int) -> bool:
    """Saved again a little more finely, a file also gives back the one that it was made from."""
    return trial.same_size and trial.explained[richer] and trial.misfit(richer) < POSSIBLE


def has_more_to_show(trial: Trial, richer: int) -> bool:
    """Whether it cannot have been made from the other by any filter or grain."""
    at = 1 - richer
    if not _errs_as_a_copy(trial, at) or _has_few_colours(trial, richer):
        return False
    new = novelty(trial, richer)
    # Errors that cannot be repeated look like a little detail, and like more after sharpening.
    if not trial.encodings[richer].is_known or is_mutual(trial, richer):
        return new.is_clearly_detail
    return new.is_detail or _shows_its_encoder(trial, at, new)


@_once_a_trial
def _blotches(trial: Trial, at: int) -> Blotches:
    return blotches_in(*trial.layers(at)[0], trial.encodings[1 - at])


def _errs_as_a_copy(trial: Trial, at: int) -> bool:
    """No list of filters is complete, so a frame must also show that it was made from the other."""
    own, other = trial.encodings[at], trial.encodings[1 - at]
    if own.steps is not None and trial.misfit(at) < _FILLS_ITS_STEPS:
        return True
    blotches = _blotches(trial, at)
    is_doubtful = trial.misfit(at) >= _FAR_FROM_ITS_STEPS if own.is_known else not other.is_known
    could_be_edges = blotches.are_grey and novelty(trial, 1 - at).has_harder_edges
    if is_doubtful or own.lossless or could_be_edges:
        return blotches.are_clearly_its_own
    return blotches.are_its_own


def _is_within_rounding(trial: Trial, at: int) -> bool:
    return trial.encodings[at].lossless and trial.misfit(at) < 1


def _is_unspoilt(trial: Trial, at: int) -> bool:
    """Whether a WebP, HEIC or AVIF is too near the other frame to have been made from it."""
    if trial.encodings[at].is_known or is_graphic(trial.versions[at].picture.rgb):
        return False
    blotches = _blotches(trial, at)
    # A fine encoding has few blotches too, and keeps a JPEG's seams. But it also keeps the grain.
    has_lost_grain = trial.same_size and any(each.error > _FINE_ERROR for each in trial.measured)
    is_in_doubt = has_lost_grain and not blotches.are_its_own
    return blotches.are_too_faint or (is_in_doubt and seams_in(*trial.layers(at)[0]) > 0)


def _has_few_colours(trial: Trial, at: int) -> bool:
    """As a photo has after it was saved as a GIF. The other has many more."""
    if not trial.encodings[at].lossless:
        return False
    other, own = trial.layers(at)[0]
    return _colours_in(own) <= min(256, _colours_in(other) / 4) and not is_graphic(own)


def _colours_in(rgb: np.ndarray) -> int:
    """Among some ten thousand of its pixels."""
    step = 1 + int((rgb.size / 30_000) ** 0.5)
    return len(np.unique(rgb[::step, ::step] @ (1 << 16, 1 << 8, 1)))


def _shows_its_encoder(trial: Trial, at: int, new: Novelty) -> bool:
    """Whether a WebP, HEIC or AVIF has lost what grain or texture hides in the other's luma."""
    if not trial.same_size or trial.encodings[at].is_known:
        return False
    other, own = trial.layers(at)[0]
    if seams_in(other, own) < 0:
        return True
    return new.has_grain and (
        new.lacks_shapes
        or (new.is_as_sharp and has_more_colour(other, own, trial.encodings[1 - at]))
    )


def is_made_up(trial: Trial, richer: int) -> bool:
    """Whether the `richer` frame is only the other one, sharpened, enlarged or with grain."""
    new = novelty(trial, richer)
    if new.is_sharpening or _has_few_colours(trial, richer) or _is_unspoilt(trial, 1 - richer):
        return True
    if not new.is_nothing or _is_within_rounding(trial, 1 - richer):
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
