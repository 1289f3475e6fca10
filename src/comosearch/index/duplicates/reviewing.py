"""Looking into one group, and overruling its keeper."""

import cv2
import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.work import no_progress
from comosearch.images import load_picture
from comosearch.index.duplicates.finding import find_groups
from comosearch.index.results import Duplicate, Entry, Group
from comosearch.index.searchable import Member
from comosearch.index.store import contents, decisions
from comosearch.matching.alignment import Overlay, best_turn, covered, nearest_turn, warped
from comosearch.matching.changes import differing

_SIDE = 1200


def choose_keeper(member: Member, group: Group, keeper: Entry) -> list[Group]:
    if (chosen := _within(group, keeper)).relation == "unchecked":
        raise InputError(f"{chosen.path} cannot be the keeper: {chosen.reason}.")
    with member.store.changing(), member.store.writing() as db:
        decisions.choose_keeper(db, group, chosen)
        among = {contents.content_with(db, bytes.fromhex(file.digest)) or 0 for file in group}
    similar = any(file.relation == "similar" for file in group)
    return find_groups(member, {}, (), similar=similar, progress=no_progress, among=among)


def differences(group: Group, file: Entry) -> np.ndarray:
    """A change of tone is not marked, and what the file lacks of the frame is."""
    member = _within(group, file)
    keeper, other = (load_picture(each.path, _SIDE).rgb for each in (group[0], member))
    known = member.placement
    inward = best_turn(keeper, other) if known is None else np.linalg.inv(known)
    # The one with more detail loses it, or all its detail would be a difference.
    scale = np.sqrt(abs(np.linalg.det(inward)) * other.size / keeper.size)
    size = keeper.shape[1::-1]
    if scale > 1:
        other = cv2.GaussianBlur(other, (0, 0), 0.4 * scale)
    elif scale < 1:
        keeper = cv2.GaussianBlur(keeper, (0, 0), 0.5 / scale)
    valid = covered(inward, keeper.shape)
    if nearest_turn(inward, 1 / max(size)) is not None:
        valid[:] = True
    pictures = keeper, warped(other, inward, keeper.shape)
    changed = differing(Overlay(pictures, valid, inward, np.empty(0), np.empty(0)), least=5)
    return cv2.dilate(np.uint8(255) * changed, np.ones((5, 5))) | np.uint8(255) * ~valid


def _within(group: Group, file: Entry) -> Duplicate:
    for member in group:
        if (member.path, member.digest) == (file.path, file.digest):
            return member
    raise InputError(f"{file.path} is not in this group.")
