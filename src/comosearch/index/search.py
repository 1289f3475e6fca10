"""One search: nearest keys, then exact scores, then a close look at the best candidates."""

import numpy as np

from comosearch.errors import InputError
from comosearch.images import Picture, Region, Source, load_picture
from comosearch.index import catalogue
from comosearch.index.catalogue import AMONG, FILES_WITH_PICTURES
from comosearch.index.neighbours import Neighbours
from comosearch.index.results import Entry, Hit
from comosearch.index.store import Database, Store
from comosearch.model import Features, Model

POOL = 400


def query_features(
    store: Store, model: Model, query: Source | Picture | Entry, region: Region | None
) -> Features:
    """Describe a query, or fetch what the index has of it."""
    if isinstance(query, Entry) and region is None:
        with store.reading() as db:
            sql = f"SELECT signature, details FROM {FILES_WITH_PICTURES} WHERE files.id = ?"
            if row := db.execute(sql, (query.id,)).fetchone():
                return Features(*row)
        raise InputError(f"{query.path} is no longer in the index.")
    source = (
        query.path
        if isinstance(query, Entry)
        else query.rgb
        if isinstance(query, Picture)
        else query
    )
    return model.describe(load_picture(source, model.max_side, region=region).rgb)


def search(
    db: Database,
    model: Model,
    neighbours: Neighbours,
    query: Features,
    count: int,
    among: list[int] | None,
) -> list[Hit]:
    signature = model.stack([query.signature])[0]
    pool = neighbours.nearest(db, signature, max(POOL, count), among).tolist()
    rows = db.execute(
        f"SELECT id, signature FROM pictures WHERE id {AMONG}", catalogue.among(pool)
    ).fetchall()
    if not rows:
        return []
    ids, signatures = zip(*rows, strict=True)
    scores = model.similarities(signature, model.stack(signatures))[0].clip(0, 1).round(6)
    least = np.sort(scores)[::-1][:count][-1]
    best = {id_: score for id_, score in zip(ids, scores.tolist(), strict=True) if score >= least}
    hits = [
        Hit(e.id, e.path, e.width, e.height, e.size, best[p])
        for p, e in catalogue.entries_of(db, best)
    ]
    return sorted(hits, key=lambda hit: (-hit.score, hit.path))[:count]
