"""A vocabulary tree of visual words over 128-bit keypoint codes.

Mirroring a patch inverts the second half of its code. A word stands for a patch and its mirror
image alike, so one inverted file serves for mirrored pictures at no further cost.
"""

import numpy as np

from comosearch.bovw.kmeans import kmeans
from comosearch.common.jit import bit_count, kernel, step
from comosearch.common.lanes import lesser

MOST_BRANCHES = 256
_CODES_A_WORD = 12
_CODES_FOR_THE_TOP = 200_000
_NEAR_BRANCHES = 3


class Vocabulary:
    """Two levels of equally many branches. Codes are uint64 (2, n), as keypoints have them."""

    def __init__(self, centres: np.ndarray) -> None:
        """`centres` is uint64 (1 + branches, 2, branches): the top level, then each branch."""
        self.centres = np.array(centres, order="C")

    def __len__(self) -> int:
        return int(self.centres.shape[2] ** 2)

    @classmethod
    def learn(cls, codes: np.ndarray, seed: int) -> "Vocabulary":
        """As many words as the codes can support, up to 65,536."""
        branches = int(np.clip(np.sqrt(codes.shape[1] / _CODES_A_WORD), 1, MOST_BRANCHES))
        codes = np.array(
            codes[:, np.random.default_rng(seed).permutation(codes.shape[1])], order="C"
        )
        centres = np.zeros((1 + branches, 2, branches), np.uint64)
        # The top level sees each patch one way round, and then settles which way suits it best.
        sample = codes[:, :_CODES_FOR_THE_TOP]
        flips = sample[1] & np.uint64(1)
        for _ in range(2):
            centres[0] = _cluster(flipped(sample, flips), branches, seed)
            flips = cls(centres).assign(sample, 1)[1][:, 0]
        words, flips = (column[:, 0] for column in cls(centres).assign(codes, 1))
        codes = flipped(codes, flips)
        for branch in range(branches):
            members = codes[:, words // branches == branch]
            centres[1 + branch] = _cluster(
                np.hstack([members, centres[0][:, [branch]]]), branches, seed
            )
        return cls(centres)

    def assign(self, codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each code's `count` nearest words, (n, count), and whether it is mirrored to fit each."""
        found = np.empty((codes.shape[1], count), np.int32)
        near = np.empty(
            min(_NEAR_BRANCHES if count > 1 else 1, 2 * self.centres.shape[2]), np.int32
        )
        ranks = np.empty((1 + len(near)) * 2 * MOST_BRANCHES, np.int32)
        _assign(np.array(codes, order="C"), self.centres, near, ranks, found)
        return (found >> 1 & 0xFFFF).astype(np.int64), (found & 1).astype(np.uint64)


def flipped(codes: np.ndarray, flips: np.ndarray) -> np.ndarray:
    """The codes of the mirror images where `flips` is 1."""
    return np.stack([codes[0], codes[1] ^ -flips.astype(np.uint64)])


def _cluster(codes: np.ndarray, count: int, seed: int) -> np.ndarray:
    bits = np.unpackbits(np.ascontiguousarray(codes.T).view(np.uint8), axis=1)
    if len(bits) <= count:
        centres = np.resize(bits, (count, bits.shape[1]))
    else:
        centres = kmeans(bits, count, seed, iterations=8).round().astype(np.uint8)
    return np.packbits(centres, axis=1).view(np.uint64).T


@kernel
def _assign(
    codes: np.ndarray, centres: np.ndarray, near: np.ndarray, ranks: np.ndarray, found: np.ndarray
) -> None:
    # A rank holds a distance above a word's number and a flip, so a minimum finds all three.
    branches = centres.shape[2]
    for number in range(codes.shape[1]):
        kept, inverted = codes[0, number], codes[1, number]
        top_kept, top_inverted, mirrored = centres[0, 0], centres[0, 1], ranks[branches:]
        for i in range(branches):
            first, second = bit_count(kept ^ top_kept[i]), bit_count(inverted ^ top_inverted[i])
            ranks[i] = (first + second) << 17 | i << 1
            mirrored[i] = (first + 64 - second) << 17 | i << 1 | 1
        _least(ranks[: 2 * branches], near)
        for at in range(len(near)):
            branch, flip = near[at] >> 1 & 0xFFFF, near[at] & 1
            its_kept, its_inverted = centres[1 + branch, 0], centres[1 + branch, 1]
            turned, out = ~inverted if flip else inverted, ranks[at * branches :]
            for i in range(branches):
                distance = bit_count(kept ^ its_kept[i]) + bit_count(turned ^ its_inverted[i])
                out[i] = distance << 17 | (branch * branches + i) << 1 | flip
        _least(ranks[: len(near) * branches], found[number])


@step
def _least(values: np.ndarray, least: np.ndarray) -> None:
    """The smallest of distinct values, in order. If there are too few, the last is repeated."""
    floor = np.int32(-1)
    for at in range(len(least)):
        best = np.int32(1 << 30)
        for i in range(len(values)):
            best = lesser(best, values[i] if values[i] > floor else np.int32(1 << 30))
        least[at] = floor = best if best < 1 << 30 else floor
