"""From an inverted file's matches to a vote for each picture.

A match weighs its idf: the fewer matches its keypoint has that are as close, the more it says.
Repeated texture and lettering match many times over, so such a burst shares its weight. Only the
matches that agree on one turn, zoom and shift count.
"""

import numpy as np
from numpy import float32

from comosearch.common.jit import fast_kernel
from comosearch.common.lanes import greater
from comosearch.matching.codes import position_layout
from comosearch.matching.correspondences import ROWS, WEIGHT, agreement, put_match
from comosearch.matching.inverted_file import FLIP_SHIFT, LAYOUT_SHIFT, RADIUS, Lookups, Matches
from comosearch.matching.local_features import LocalFeatures

_SLACK = 4.0**2
_SLACK_WITH_DISTANCE = 0.2**2
_MOST_MATCHES = 256  # Of one picture. So many leave no doubt.
_PRIOR_PICTURES = 2000  # Keeps the weights in a small collection near those in a large one.


def vote(query: LocalFeatures, lookups: Lookups, matches: Matches, pictures: int) -> np.ndarray:
    """The vote for each of so many `pictures`: 0 unless two of its matches agree."""
    votes = np.zeros(pictures, float32)
    count = len(matches.ids)
    sizes = 2 * pictures, count + 1, count // 2 + 1, _MOST_MATCHES, len(query.frames)
    _vote(
        query.frames.astype(np.int64),
        position_layout(*query.size),
        lookups.keypoints,
        lookups.flips,
        *matches,
        tuple(np.zeros(size, np.int32) for size in sizes),
        (np.zeros((len(query.frames), RADIUS), float32), np.zeros((ROWS, _MOST_MATCHES), float32)),
        votes,
    )
    return votes


@fast_kernel
def _vote(
    frames: np.ndarray,
    layout: int,
    keypoint_of: np.ndarray,
    flip_of: np.ndarray,
    lookups: np.ndarray,
    distances: np.ndarray,
    ids: np.ndarray,
    pictures: np.ndarray,
    links: tuple[np.ndarray, ...],
    tables: tuple[np.ndarray, np.ndarray],
    votes: np.ndarray,
) -> None:
    # Matches are chained by picture, the mirrored ones apart. `chains` have two matches or more.
    (last, before, chains, owners, burst), (idf, table), pairs = links, tables, 0
    for match in range(len(ids)):
        idf[keypoint_of[lookups[match]], distances[match]] += 1
        mirrored = (ids[match] >> FLIP_SHIFT ^ np.int64(flip_of[lookups[match]])) & 1
        chain = 2 * pictures[match] + mirrored
        if last[chain] and not before[last[chain]]:
            chains[pairs] = chain
            pairs += 1
        before[match + 1], last[chain] = last[chain], match + 1
    for keypoint in range(len(frames)):
        as_close = float32(0)
        for distance in range(RADIUS):
            as_close += idf[keypoint, distance]
            idf[keypoint, distance] = np.log1p(
                (len(votes) + _PRIOR_PICTURES) / greater(as_close, 1)
            )

    for pair in range(pairs):
        chain = chains[pair]
        link, count, heaviest = last[chain], 0, float32(0)
        while link and count < _MOST_MATCHES:
            keypoint, id_ = keypoint_of[lookups[link - 1]], ids[link - 1]
            its, its_layout = id_ & 0xFFFFFFFF, id_ >> LAYOUT_SHIFT & 127
            put_match(table, count, frames[keypoint], layout, its, its_layout, chain & 1)
            table[WEIGHT, count], owners[count] = idf[keypoint, distances[link - 1]], keypoint
            burst[keypoint] += 1
            link, count = before[link], count + 1
        for at in range(count):
            table[WEIGHT, at] /= np.sqrt(float32(burst[owners[at]]))
            heaviest = greater(heaviest, table[WEIGHT, at])
        for at in range(count):
            burst[owners[at]] = 0
            agreeing = agreement(table, at, 0, count, _SLACK, _SLACK_WITH_DISTANCE)
            if agreeing > heaviest and agreeing > votes[chain >> 1]:
                votes[chain >> 1] = agreeing
