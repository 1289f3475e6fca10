"""Single signs of which frame of a trial was made from the other."""

from comosearch.matching.copies import DIRECT, Trial
from comosearch.matching.novelty import Novelty, has_more_colour, novelty_of
from comosearch.matching.reproduction import misses_of
from comosearch.matching.traces import lattice_in
from comosearch.matching.windows import Window

SOME_LATTICE, CLEAR_LATTICE = 0.1, 0.2
_PLAIN_GRAIN = 1.2  # In grey levels. Less can be an encoder's doing.


def lattice(trial: Trial) -> float:
    """How surely the other frame keeps to the lesser one's steps, though it is larger or finer."""
    at = trial.lesser
    own, other, found = trial.encodings[at], trial.encodings[1 - at], trial.residuals[at]
    if own.steps is None or any(version.is_reduced for version in trial.versions):
        return 0
    if trial.same_size and own.coarseness <= 1.3 * other.coarseness:
        return 0
    if found and found.is_exact and (trial.same_size or trial.misfit(at) < DIRECT):
        return 0  # Its fit says more.
    return lattice_in(*trial.layers(at)[0], own, other)


def novelty(trial: Trial, richer: int) -> Novelty:
    return novelty_of(*trial.layers(1 - richer)[0], trial.encodings[richer])


def shows_its_encoder(trial: Trial, lesser: int, new: Novelty) -> bool:
    """Whether a WebP, HEIC or AVIF has lost what grain or texture hides in the other's luma."""
    if not trial.same_size or trial.encodings[lesser].is_known or not new.has_grain:
        return False
    has_shapes_of_its_own = new.gain < 0.87
    return has_shapes_of_its_own or (
        new.is_as_sharp and has_more_colour(*trial.layers(lesser)[0], trial.encodings[1 - lesser])
    )


def is_made_up(trial: Trial, richer: int, new: Novelty) -> bool:
    """Whether the `richer` frame is only the other one, sharpened, enlarged or with grain."""
    if new.is_sharpening:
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
