"""From what a user asks by to its features, under each model that frames are searched under."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from io import BufferedReader, BytesIO
from tempfile import SpooledTemporaryFile

from comosearch.common.errors import ImageError
from comosearch.images import Region, Source
from comosearch.index.ingest.describing import digest_file, digest_of
from comosearch.index.results import Entry
from comosearch.index.store import contents, files
from comosearch.index.store.connection import Database
from comosearch.model import Features, Model
from comosearch.model.gallery import Probe

_BINARY_FILES = BytesIO | BufferedReader | SpooledTemporaryFile


def probes(
    query: Source | Entry, region: Region | None, models: Collection[Model], dbs: Sequence[Database]
) -> list[Probe]:
    """An indexed picture's stored features serve as far as they go, and an entry's even while its
    file is out of reach. So it scores 1 with itself, whatever processor or version described it.
    """
    source, frame = (query.path, query.frame) if isinstance(query, Entry) else (query, 0)
    made: dict[str, bytes] = {}  # By version, since models share most of their extractors.
    found, failure, digest = [], None, _indexed_digest(query, dbs) if region is None else None
    for model in models:
        known = {name: made[version] for name, version in model.versions.items() if version in made}
        if digest:
            known |= _stored(digest, frame, model, dbs)
        try:
            features = model.describe(source, region=region, frame=frame, known=known)
        except ImageError as error:
            failure = error
            if digest:
                # It is unplugged, and other frames have been upgraded meanwhile.
                others = {other: _stored(digest, frame, other, dbs) for other in models}
                if partial := model.stand_in(known, others):
                    found.append(Probe(model, partial))
            continue
        made |= {model.versions[name]: record for name, record in features.items()}
        found.append(Probe(model, features))
    if failure and not found:
        raise failure
    return found


def _indexed_digest(query: Source | Entry, dbs: Sequence[Database]) -> bytes | None:
    """Its content's, if an index may have that. An entry's id may be another index's."""

    def is_likely(size: int) -> bool:
        return any(files.has_file_of_size(db, size) for db in dbs)

    if isinstance(query, Entry):
        return bytes.fromhex(query.digest)
    with suppress(OSError, ImageError, ValueError):  # Describing it will give the reason.
        if isinstance(query, str | os.PathLike):
            path = os.path.expanduser(query)
            return digest_file(path) if is_likely(os.path.getsize(path)) else None
        file = BytesIO(query) if isinstance(query, bytes) else query
        if isinstance(file, _BINARY_FILES) and is_likely(file.seek(0, os.SEEK_END)):
            return digest_of(file)
    return None


def _stored(digest: bytes, number: int, model: Model, dbs: Sequence[Database]) -> Features:
    features: Features = {}
    for db in dbs:
        if frame := contents.frame_with(db, digest, number):
            features |= contents.features_of(db, model, frame)
    return features
