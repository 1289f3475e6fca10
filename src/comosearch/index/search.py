"""One search: nearest keys, then whole signatures, then a close look at the best candidates."""

from collections.abc import Sequence

import numpy as np

from comosearch.common.errors import InputError
from comosearch.images import Region, Source, load_picture
from comosearch.index import catalogue, limits
from comosearch.index.catalogue import FILES_WITH_PICTURES
from comosearch.index.neighbours import Neighbours
from comosearch.index.results import Entry, Hit
from comosearch.index.store import Database, Store
from comosearch.matching import placement
from comosearch.model import Features, Model, scoring

_NEARLY_ONE = 0.999  # Only a picture with the very same features scores more.


def query_features(
    store: Store, model: Model, query: Source | Entry, region: Region | None
) -> Features:
    """Describe a query, or fetch what the index has of it."""
    if isinstance(query, Entry):
        if region is None:
            with store.reading() as db:
                sql = f"SELECT signature, details FROM {FILES_WITH_PICTURES} WHERE files.id = ?"
                if row := db.execute(sql, (query.id,)).fetchone():
                    return Features(*row)
            raise InputError(f"{query.path} is no longer in the index.")
        query = query.path
    return model.describe(load_picture(query, model.max_side, region=region).rgb)


def search(
    db: Database,
    model: Model,
    neighbours: Neighbours,
    query: Features,
    count: int,
    *,
    among: list[int] | None,
    is_part: bool,
) -> list[Hit]:
    """The `count` best files, of those that hold a picture in `among` if that is given."""
    signature, details = model.stack([query.signature])[0], model.stack_details([query.details])[0]
    deepest = limits.POOL_FOR_A_PART if is_part else limits.POOL
    pool = neighbours.nearest(db, signature, max(deepest, count), among)
    if not len(pool):
        return []
    ids, digests, signatures = catalogue.signatures_of(db, pool.tolist())
    resemblances = model.resemblances(signature, model.stack(signatures))
    scores = scoring.first_scores(model, resemblances)
    # Ties go by content, not by the order in which pictures happened to be added.
    order = np.lexsort((np.array(digests), -resemblances))

    placements: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    for chosen in _rounds(order, model, details, deepest):
        stored = catalogue.details_of(db, [ids[at] for at in chosen])
        candidates = model.stack_details(stored)
        verdicts = scoring.look_closely(model, details, candidates, resemblances[chosen])
        scores[chosen] = verdicts.scores.clip(0, _NEARLY_ONE)
        for at, its_details in zip(chosen, stored, strict=True):
            if (signatures[at], its_details) == query:
                scores[at] = 1
        for at in np.flatnonzero(verdicts.confirmed):
            placements[ids[chosen[at]]] = candidates[at], verdicts.affine[at]
        if (verdicts.confirmed & (verdicts.scores >= scoring.CONVINCING)).any():
            break

    least = np.sort(scores)[::-1][:count][-1]
    best = {id_: score for id_, score in zip(ids, scores.tolist(), strict=True) if score >= least}
    found = sorted(catalogue.entries_of(db, best), key=lambda pair: (-best[pair[0]], pair[1].path))
    hits = []
    for picture, entry in found[:count]:
        size, place = (entry.width, entry.height), placements.get(picture)
        outline = placement.outline(details, *place, size) if place else None
        hits.append(
            Hit(entry.id, entry.path, *size, entry.size, best[picture], bool(place), outline)
        )
    return hits


def _rounds(
    order: np.ndarray, model: Model, query: np.ndarray, deepest: int
) -> Sequence[np.ndarray]:
    """The candidates to look at closely. Later rounds happen only while nothing is confirmed."""
    if not model.verifies:
        return [order] if query["plain"] else []
    starts = range(0, min(len(order), deepest), limits.SHORTLIST)
    return [order[start : start + limits.SHORTLIST] for start in starts]
