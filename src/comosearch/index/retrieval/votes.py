"""The retriever of local features: every part's inverted file, and one vote over them all."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from comosearch.index import limits
from comosearch.index.retrieval.shards import Shard
from comosearch.index.store.segments import Part
from comosearch.matching.inverted_file import Matches
from comosearch.matching.voting import vote
from comosearch.model.gallery import Probe


def votes_for(probe: Probe, shards: Sequence[Shard]) -> list[np.ndarray]:
    """For each shard, a vote for each position: 0 for all but the best."""
    ends = np.cumsum([len(shard) for shard in shards])
    if not shards or not probe.model.verifies or not len(probe.local_features.frames):
        return [np.zeros(len(shard), np.float32) for shard in shards]
    total = int(ends[-1])
    lookups = probe.lookups(int(np.clip(limits.LOOKUP_BUDGET / total, *limits.LOOKUPS)))

    def matches_in(part: Part) -> Matches:
        matches = part.gallery.inverted_file.matches(lookups)
        if part.alive is None:
            return matches
        kept = part.alive[matches.pictures]
        return Matches(*(column[kept] for column in matches))

    found = [matches for shard in shards for matches in shard.each_part(matches_in)]
    firsts = accumulate((len(part.frames) for shard in shards for part in shard.parts), initial=0)
    found = [
        m._replace(pictures=m.pictures + first) for m, first in zip(found, firsts, strict=False)
    ]
    merged = Matches(*map(np.concatenate, zip(*found, strict=True)))
    votes = vote(probe.local_features, lookups, merged, total)
    if len(cast := np.sort(votes[votes > 0])[::-1]) > limits.VOTED:
        # A crowd of true matches has votes that chance does not give.
        least = min(cast[limits.VOTED], max(limits.SURE_VOTE, cast[: limits.MOST_VERIFIED][-1]))
        votes[votes < least] = 0
    return np.split(votes, ends[:-1])
