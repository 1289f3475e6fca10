"""A search by what pictures show: every embedding is scored, so no index of candidates can miss."""

from collections.abc import Sequence

import numpy as np

from comosearch.common.errors import InputError
from comosearch.images import Region, Source
from comosearch.index.results import Entry, Hit
from comosearch.index.retrieval.hits import best_hits
from comosearch.index.retrieval.pipeline import Band
from comosearch.index.retrieval.queries import probes
from comosearch.index.retrieval.searching import Searched
from comosearch.model.extractors.embedding import NAME
from comosearch.model.presets import NEEDS_SEMANTIC

_FITS = 0.5


def search_by_phrase(
    indexes: Sequence[Searched],
    text: str,
    query: Source | Entry | None,
    region: Region | None,
    count: int,
    min_score: float | None,
) -> list[Hit]:
    """The `count` best files. With no `min_score`, none if a phrase alone fits none of them."""
    shards = [shard for index in indexes for shard in index.shards if shard.model.embedding]
    models = [shard.model for shard in shards]
    models += [index.model for index in indexes if index.model.embedding]
    if not models:
        raise InputError(NEEDS_SEMANTIC)
    embeddings = {model.digest: model.embedding for model in models if model.embedding}
    phrases = {digest: embedding.phrase(text) for digest, embedding in embeddings.items()}
    record = None
    if query is not None:
        [probe] = probes(query, region, models[:1], [index.db for index in indexes])
        if (record := probe.features.get(NAME)) is None:
            raise InputError("That picture has no embedding yet, and its file is out of reach.")
    bands = []
    for shard in shards:
        embedding, phrase = embeddings[shard.model.digest], phrases[shard.model.digest]
        frames = np.concatenate([part.living(part.frames) for part in shard.parts])
        scores = [p.living(embedding.scores(p.gallery.arrays, phrase, record)) for p in shard.parts]
        bands.append(Band([shard], np.zeros(len(frames), int), frames, np.concatenate(scores), {}))
    if min_score is None and query is None and not any(b.scores.max() >= _FITS for b in bands):
        return []
    return best_hits([iter([band]) for band in bands], count, min_score or 0)
