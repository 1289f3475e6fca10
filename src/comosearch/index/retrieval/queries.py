"""From what a user asks by to its features, under each model that frames are searched under."""

from collections.abc import Collection, Sequence

from comosearch.common.errors import ImageError
from comosearch.images import Region, Source
from comosearch.index.results import Entry
from comosearch.index.store import contents
from comosearch.index.store.connection import Database
from comosearch.model import Features, Model
from comosearch.model.gallery import Probe


def probes(
    query: Source | Entry, region: Region | None, models: Collection[Model], dbs: Sequence[Database]
) -> list[Probe]:
    """An entry's stored features serve as far as they go, even while its file is out of reach."""
    source, frame = (query.path, query.frame) if isinstance(query, Entry) else (query, 0)
    made: dict[str, bytes] = {}  # By version, since models share most of their extractors.
    found, failure = [], None
    for model in models:
        known = {name: made[version] for name, version in model.versions.items() if version in made}
        if isinstance(query, Entry) and region is None:
            known |= _stored(query, model, dbs)
        try:
            features = model.describe(source, region=region, frame=frame, known=known)
        except ImageError as error:
            failure = error
            if isinstance(query, Entry) and region is None:
                # It is unplugged, and other frames have been upgraded meanwhile.
                others = {other: _stored(query, other, dbs) for other in models}
                if partial := model.stand_in(known, others):
                    found.append(Probe(model, partial))
            continue
        made |= {model.versions[name]: record for name, record in features.items()}
        found.append(Probe(model, features))
    if failure and not found:
        raise failure
    return found


def _stored(entry: Entry, model: Model, dbs: Sequence[Database]) -> Features:
    """By its content, since its id may be another index's."""
    features: Features = {}
    for db in dbs:
        if frame := contents.frame_with(db, bytes.fromhex(entry.digest), entry.frame):
            features |= contents.features_of(db, model, frame)
    return features
