"""Which of two copies came first, from the traces that encoding leaves and from their metadata.

Taken for a copy of its own copy, a source fits its steps either far too well or far too badly.
"""

from typing import NamedTuple

import numpy as np

from comosearch.images import inventory as kinds
from comosearch.matching import clues
from comosearch.matching.copies import DIRECT, POSSIBLE, TIGHT, Trial, misfit
from comosearch.matching.specimens import Files, extras_of

CAMERA, DETAIL, EARLIER = "the camera's metadata", "the most detail", "the earlier encoding"
_SMALLER = "the size that it was enlarged from"

_CLEAR = 0.1  # The least telling difference in misfit.
_NEARLY_LOSSLESS = 1.2  # As a misfit.


class Order(NamedTuple):
    source: int | None
    """Which frame the other was made from. None if either could have been."""
    merit: str = ""
    is_sure: bool = True


def order(files: Files, trial: Trial, explained: list[bool]) -> Order:
    """Of two files of which at least one is `explained` by the other, in all its frames."""
    found = _order_by_pixels(trial)
    if all(trial.explained) and not all(explained):
        found = _order_by_richness(trial, explained.index(False), found)
    if files[0].is_from_a_camera != files[1].is_from_a_camera:
        return _order_by_camera(trial, explained, int(files[1].is_from_a_camera), found)
    if found.source is None and found.is_sure:
        return _order_by_assets(extras_of(files)) or found
    return found


def _order_by_richness(trial: Trial, richer: int, found: Order) -> Order:
    """One fits the other's first frame, but its size or its later frames say that it is no copy."""
    if found.source == 1 - richer:
        return found if found.is_sure else Order(richer, DETAIL, is_sure=False)
    return Order(richer, DETAIL, any(each.is_known for each in trial.encodings))


def _order_by_camera(trial: Trial, explained: list[bool], shot: int, found: Order) -> Order:
    """Only the `shot` has the camera's metadata, though an enlargement may have kept that."""
    is_close = all(explained) and trial.same_size and trial.encodings[1 - shot].is_known
    if found.source != 1 - shot or is_close:
        return Order(shot, CAMERA)
    return (
        Order(shot, CAMERA, is_sure=False) if explained[1 - shot] and not found.is_sure else found
    )


def _order_by_assets(extras: list[set[str]]) -> Order | None:
    """Of two files with the same pixels. Something was added to one, or taken from the other."""
    innate = [each - kinds.ANNOTATIONS for each in extras]
    if bool(innate[0]) != bool(innate[1]):
        source = int(bool(innate[1]))
        is_sure = innate[source] <= {kinds.DEPTH, kinds.CAMERA}
        return Order(source, kinds.dearest(innate[source]), is_sure)
    if bool(extras[0]) == bool(extras[1]):
        return None
    return Order(int(bool(extras[0])), "the file before metadata was added", is_sure=False)


def _order_by_pixels(trial: Trial) -> Order:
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
    if _is_retraced(trial, at) or clues.has_more_to_show(trial, richer):
        return None
    if clues.is_made_up(trial, richer):
        return Order(at, EARLIER if trial.same_size else _SMALLER, is_sure=False)
    return Order(richer, DETAIL, is_sure=False)


def _is_retraced(trial: Trial, at: int) -> bool:
    """Whether it follows from the other so closely that nothing else need be asked."""
    found = trial.measured[at]
    if found.is_moved:  # Then it is not how the frame was made, however well it fits.
        return False
    if found.is_indirect and not found.is_noisy:
        return True
    if clues.is_mutual(trial, 1 - at) and not (found.is_exact and trial.encodings[1 - at].is_known):
        return False
    is_exact = found.is_exact and (trial.encodings[1 - at].is_known or found.fit > 0.85)
    return trial.misfit(at) < (DIRECT if is_exact else TIGHT)


def _order_of_sizes(trial: Trial, misfits: list[float]) -> Order:
    """A soft photo follows from its reduction nearly as well as an enlargement would."""
    small, large = trial.lesser, 1 - trial.lesser
    if misfits[large] < min(DIRECT, misfits[small] - _CLEAR) or _is_exact(trial, large):
        # A lossless reduction of a soft JPEG gives it back within its steps, though not exactly.
        is_mutual = trial.encodings[small].lossless and misfits[small] < _NEARLY_LOSSLESS
        return Order(small, _SMALLER, trial.measured[large].is_exact or not is_mutual)
    if _is_too_true(trial, small) or (
        trial.encodings[small].lossless and misfits[large] < POSSIBLE < misfits[small]
    ):
        return Order(small, _SMALLER, is_sure=False)
    is_sure = misfits[small] < misfits[large] - _CLEAR or _is_exact(trial, small)
    return Order(large, DETAIL, is_sure)


def _is_too_true(trial: Trial, at: int) -> bool:
    """Whether the other frame has this JPEG's very errors, which its source would not."""
    found = trial.residuals[at]
    return bool(trial.encodings[at].steps is not None and found and found.fit < 0.3)


def _is_exact(trial: Trial, at: int) -> bool:
    found = trial.residuals[at]
    return bool(trial.encodings[at].lossless and found and found.explained and not found.error)


def _order_of_encodings(trial: Trial) -> Order:
    steps, coarse = [encoding.coarseness for encoding in trial.encodings], trial.lesser
    own, other = trial.measured[coarse], trial.measured[1 - coarse]
    if steps[0] != steps[1] and _is_too_true(trial, coarse):
        return Order(coarse, EARLIER)
    if own.fit < min(0.6, other.fit - 0.05):  # So does a copy whose steps are nearly the same.
        return Order(coarse, EARLIER, other.is_exact or not own.is_exact)
    if (source := clues.reproduced_from(trial)) is not None:
        return Order(source, EARLIER)
    if steps[0] == steps[1]:  # Either will do only if they differ by rounding.
        return Order(None, "", max(found.overshoot for found in trial.measured) < 0.005)
    return Order(1 - coarse, DETAIL)
