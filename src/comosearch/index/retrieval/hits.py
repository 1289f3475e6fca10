"""From scored frames to the files that hold them, best first."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import numpy as np

from comosearch.index.results import Hit
from comosearch.index.retrieval.pipeline import Band
from comosearch.index.store import entries
from comosearch.matching.placement import outline


def best_hits(rankings: Iterable[Iterator[Band]], count: int, min_score: float) -> list[Hit]:
    """The first `count` files of several models' rankings. Each counts once, by its best frame."""
    hits: dict[str, Hit] = {}
    for each in zip_longest(*rankings):
        bands = [band for band in each if band]
        scores = np.concatenate([band.scores for band in bands])
        scores, above, wanted = scores[scores >= min_score], np.inf, count
        is_last = min_score > 0 and not len(scores)
        while len(scores) and len(hits) < count:
            taken = min(wanted, len(scores))
            least = np.partition(scores, -taken)[-taken]
            for hit in sorted(_hits_between(bands, least, above), key=hit_order):
                hits.setdefault(hit.path, hit)
            scores, above, wanted = scores[scores < least], least, 2 * wanted
        if len(hits) >= count or is_last:
            break
    return list(hits.values())[:count]


def hit_order(hit: Hit) -> tuple[float, str, int]:
    return -hit.score, hit.path, hit.frame


def _hits_between(bands: Sequence[Band], least: float, above: float) -> Iterator[Hit]:
    for band in bands:
        chosen = np.flatnonzero((band.scores >= least) & (band.scores < above))
        for number, shard in enumerate(band.shards):
            own = chosen[band.shard_of[chosen] == number]
            facts = zip(own.tolist(), band.scores[own].tolist(), strict=True)
            by_frame = dict(zip(band.frames[own].tolist(), facts, strict=True))
            for frame, entry in entries.of_frames(shard.db, by_frame, shard.where):
                position, score = by_frame[frame]
                place, size = band.placements.get(position), (entry.width, entry.height)
                yield Hit.of(entry, score, None if place is None else outline(place, size))
