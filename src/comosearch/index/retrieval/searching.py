"""A search of one index, or of several as if they were one."""

from collections.abc import Sequence
from typing import NamedTuple

from comosearch.images import Region, Source
from comosearch.index.results import Entry, Hit
from comosearch.index.retrieval.hits import best_hits
from comosearch.index.retrieval.pipeline import rank
from comosearch.index.retrieval.queries import probes
from comosearch.index.retrieval.shards import Shard
from comosearch.index.store.connection import Database
from comosearch.model import Model


class Searched(NamedTuple):
    """One index, as a search sees it."""

    db: Database
    model: Model
    shards: list[Shard]


def search(
    indexes: Sequence[Searched],
    query: Source | Entry,
    region: Region | None,
    count: int,
    min_score: float,
) -> list[Hit]:
    """The `count` best files."""
    by_model: dict[str, list[Shard]] = {}
    for shard in (shard for index in indexes for shard in index.shards):
        by_model.setdefault(shard.model.digest, []).append(shard)
    # With nothing to search, a query that cannot be read is still an error.
    models = [shards[0].model for shards in by_model.values()] or [indexes[0].model]
    rankings = [
        rank(probe, by_model.get(probe.model.digest, []))
        for probe in probes(query, region, models, [index.db for index in indexes])
    ]
    return best_hits(rankings, count, min_score)
