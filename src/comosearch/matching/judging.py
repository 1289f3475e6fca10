"""Judging two files by their pixels, and by all else that they hold."""

import re
from collections.abc import Iterator

import numpy as np

from comosearch.images import Picture
from comosearch.images import inventory as kinds
from comosearch.matching.alignment import best_turn, nearest_turn
from comosearch.matching.changes import Change, Ingredient, OtherShot, find_changes, is_graphic
from comosearch.matching.clues import is_grainier
from comosearch.matching.copies import Trial, Version, has_same_shape, look_alike
from comosearch.matching.derivation import later_frame
from comosearch.matching.noise import have_their_own_noise
from comosearch.matching.precedence import CAMERA, DETAIL, EARLIER, order
from comosearch.matching.specimens import Files, Specimen, extras_of
from comosearch.matching.verdict import Kinship, Verdict, are_two_moments

_WHOLE_FRAME, _SAME_FRAME = 0.03, 0.004
_LATER = 3.5  # The weight of what the encodings show.
_WORTH_REDUCING = 4_000_000  # Pixels.
_EDITORS = re.compile("photoshop|lightroom|gimp|picasa|snapseed|darktable|affinity|paint", re.I)


def judge(first: Specimen, second: Specimen, placement: np.ndarray | None = None) -> Verdict:
    """`placement` says roughly where the first lies in the second; else both are whole frames."""
    first, second = files = first.beside(second), second.beside(first)
    if are_two_moments(first.header.taken, second.header.taken):
        return Verdict(Kinship.OTHER_SHOT)
    turn = None if placement is None else nearest_turn(placement, _WHOLE_FRAME)
    trial = None
    if (placement is None or turn is not None) and not (first.is_raw or second.is_raw):
        pictures = _needed(first, second), _needed(second, first)
        turn = best_turn(first.preview, second.preview) if turn is None else turn
        if _are_two_shots(files, pictures, turn):
            return Verdict(Kinship.OTHER_SHOT)
        if faded := _made_transparent(pictures, turn):
            return _weighed(files, faded, turn)
        trial = _trial(files, pictures, turn, look_alike(first.preview, second.preview, turn))
        if trial and len(trial.measured) == 1 and not any(trial.explained):
            trial = _trial(files, (first.picture(), second.picture()), turn)
    try:
        if trial and any(explained := _explained(files, trial)):
            return _copies(files, trial, explained)
        if placement is None:
            placement = best_turn(first.preview, second.preview)
        return _edited(files, placement, trial)
    except Ingredient:
        return Verdict(Kinship.INGREDIENT)
    except OtherShot:
        # Developing bends and crops a picture, so a camera's JPEG may not lie flat on its RAW file.
        is_dated = first.header.taken and second.header.taken
        if first.is_raw != second.is_raw and is_dated and placement is not None:
            return _weighed(files, [], placement)
        return Verdict(Kinship.OTHER_SHOT)


def _needed(own: Specimen, other: Specimen) -> Picture:
    """Only a camera's file is sure to be no enlargement of one without its metadata."""
    if own.is_from_a_camera and not other.is_from_a_camera and own.pixels > _WORTH_REDUCING:
        return own.picture(max(other.header.width, other.header.height) * 5 // 4)
    return own.picture()


def _are_two_shots(files: Files, pictures: tuple[Picture, Picture], turn: np.ndarray) -> bool:
    """Two encoders would add noise of their own to one source, but one adds the same."""
    first, second = files
    return (
        first.header.format == second.header.format
        and pictures[0].rgb.shape == pictures[1].rgb.shape
        and (turn == np.eye(3)).all()
        and 0.87 < first.size / second.size < 1.15
        and 0.85 < (first.encoding.coarseness + 1) / (second.encoding.coarseness + 1) < 1.18
        and have_their_own_noise(pictures[0].rgb, pictures[1].rgb, first.encoding)
    )


def _made_transparent(pictures: tuple[Picture, Picture], turn: np.ndarray) -> list[Change]:
    first, second = pictures
    if (first.alpha is None) == (second.alpha is None) or is_graphic(first.rgb):
        return []
    faded = Change(int(first.alpha is None), 6, "transparent in places", "nothing cut out")
    return [faded] * look_alike(first.rgb, second.rgb, turn)


def _trial(
    files: Files, pictures: tuple[Picture, Picture], turn: np.ndarray, may_be_copies: bool = True
) -> Trial | None:
    if not has_same_shape(*pictures, turn):
        return None
    first, second = (Version(p, file.encoding) for p, file in zip(pictures, files, strict=True))
    return (
        Trial.of(first, second, turn)
        if may_be_copies
        else Trial((first, second), turn, [None, None])
    )


def _later_frames(files: Files) -> Iterator[tuple[Picture, Picture]]:
    return zip(files[0].later_frames(), files[1].later_frames(), strict=False)


def _explained(files: Files, trial: Trial) -> list[bool]:
    """Whether each follows from the other, in all the frames that both have."""
    explained = [
        is_so and not _is_too_rich(files, trial, at) for at, is_so in enumerate(trial.explained)
    ]
    for pictures in _later_frames(files) if any(explained) else ():
        later = _trial(files, pictures, trial.turn)
        explained = [
            is_so and bool(later and later.explained[at]) for at, is_so in enumerate(explained)
        ]
        if not any(explained):
            break
    return explained


def _is_too_rich(files: Files, trial: Trial, at: int) -> bool:
    """Where an encoder's steps are unknown, only a file's size says how much it can have lost."""
    own, other, found = files[at], files[1 - at], trial.residuals[at]
    if own.encoding.is_known or not trial.same_size or not found:
        return False
    if own.header.format == other.header.format:  # Two shots of a burst are of a size.
        return found.error > 0.6 and own.size > 0.8 * other.size
    return found.error > 2 and own.size > other.size


def _copies(files: Files, trial: Trial, explained: list[bool]) -> Verdict:
    turn = trial.turn
    if fewer := _fewer_frames(files):
        return _weighed(files, fewer, turn)
    source, merit, is_sure = order(files, trial, explained)
    if np.linalg.det(turn) < 0:
        signs = [Change(at, 3.5 * (source == 1 - at), "mirrored", merit) for at in (0, 1)]
        return _weighed(files, signs, turn)

    extras = extras_of(files)
    if source is not None and explained[1 - source] and is_grainier(trial, 1 - source):
        explained = [is_so and at == source for at, is_so in enumerate(explained)]
    spare = [explained[at] and not extras[at] and is_sure for at in (0, 1)]
    first, second = (
        _difference(files, at, turn, extras[at], is_explained=explained[at], is_sure=is_sure)
        for at in (0, 1)
    )
    distance = min(max(found.worst, 0) + found.noisy for found in trial.measured)
    lead = 0 if source is None else 1 - 2 * source
    return Verdict(
        Kinship.COPIES, lead, merit, (spare[0], spare[1]), (first, second), distance, turn
    )


def _difference(
    files: Files, at: int, turn: np.ndarray, extras: set[str], *, is_explained: bool, is_sure: bool
) -> str:
    if extras:
        return f"has {kinds.dearest(extras)} that the keeper lacks"
    if not is_explained:
        return "has detail that the keeper lacks"
    if not is_sure:
        return "nearly the same, and may be the original"
    own, other = files[at], files[1 - at]
    if own.pixels != other.pixels:
        return "smaller" if own.pixels < other.pixels else "enlarged"
    if turn[0, 0] != 1:
        return "turned"
    return (
        "re-encoded"
        if own.header.format == other.header.format
        else f"saved as {own.header.format}"
    )


def _fewer_frames(files: Files) -> list[Change]:
    first, second = (file.header.frame_count for file in files)
    return [Change(int(second < first), 8, "fewer frames", "every frame")] * (first != second)


def _edited(files: Files, placement: np.ndarray, trial: Trial | None) -> Verdict:
    if min(file.header.frame_count for file in files) > 1:
        turn = nearest_turn(placement, _WHOLE_FRAME)
        if turn is None or not all(look_alike(a.rgb, b.rgb, turn) for a, b in _later_frames(files)):
            raise OtherShot
    if trial and trial.measured and _are_two_pages(files, trial):
        raise OtherShot
    placement, signs = find_changes(files[0].preview, files[1].preview, placement)
    signs += _fewer_frames(files)
    if trial and trial.measured:
        is_toned = min(found.tone for found in trial.measured) > 1
        done = "adjusted" if is_toned else "differs in some detail"
        signs += [Change(at, 0, done, "") for at in (0, 1)]
    verdict = _weighed(files, signs, placement)
    is_open = abs(verdict.lead) <= _LATER and nearest_turn(placement, _SAME_FRAME) is not None
    if trial and is_open and (later := later_frame(trial)) is not None:
        return _weighed(files, [*signs, Change(later, _LATER, "", EARLIER)], placement)
    return verdict


def _are_two_pages(files: Files, trial: Trial) -> bool:
    """One changed digit may show only at the full size."""
    worst = min(found.worst for found in trial.measured)
    tone = min(found.tone for found in trial.measured)
    return worst > 3 and tone <= 1.5 and all(is_graphic(file.preview) for file in files)


def _weighed(files: Files, signs: list[Change], placement: np.ndarray) -> Verdict:
    """The verdict on an edit, from all the signs of which file was made from the other."""
    signs = sorted((*signs, *_signs_in_files(files, placement)), key=lambda sign: -sign.weight)
    lead = sum(sign.weight * (2 * sign.changed - 1) for sign in signs)
    merits = (sign.merit for sign in signs if sign.weight and sign.changed == int(lead > 0))
    first, second = (
        next((sign.done for sign in signs if sign.changed == at and sign.done), "changed")
        for at in (0, 1)
    )
    merit = next(merits, "") if lead else ""
    return Verdict(Kinship.EDITED, lead, merit, reasons=(first, second), placement=placement)


def _signs_in_files(files: Files, placement: np.ndarray) -> Iterator[Change]:
    density = files[0].pixels / abs(np.linalg.det(placement)) / files[1].pixels
    for at, (own, other) in enumerate((files, files[::-1])):
        if other.is_raw and not own.is_raw:
            yield Change(at, 100, "developed from the RAW file", kinds.RAW_DATA)
        if other.is_from_a_camera and not own.is_from_a_camera:
            yield Change(at, 4, "", CAMERA)
        if _EDITORS.search(own.inventory.software):
            yield Change(at, 2, "", "not saved by an editor")
        if (density if at else 1 / density) > 1.2:
            yield Change(at, 1, "", DETAIL)
