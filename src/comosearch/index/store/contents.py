"""The rows for what files hold: contents, their frames, and each frame's features."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from comosearch.index.store import format_1, models
from comosearch.index.store.connection import AMONG, Damage, Database, among, frame_tag

if TYPE_CHECKING:
    from comosearch.images import Header
    from comosearch.model import Features, Model


class Frame(NamedTuple):
    width: int
    height: int
    features: "Features"


class FrameRow(NamedTuple):
    id: int
    content: int
    number: int
    model: int


def content_with(db: Database, digest: bytes) -> int | None:
    row = db.execute("SELECT id FROM contents WHERE digest = ?", (digest,)).fetchone()
    return row[0] if row else None


def put_content(
    db: Database, digest: bytes, header: "Header", frames: Mapping[int, Frame], model: "Model"
) -> int:
    """Store what was read of a content, in place of what it had, and return its id.

    A frame that keeps the records that it has, where `model` shares them, keeps its id too.
    """
    from comosearch.images import READER

    facts = (header.width, header.height, header.taken, header.camera, READER)
    [(content,)] = db.execute(
        """INSERT INTO contents VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (digest) DO UPDATE
        SET width = ?2, height = ?3, taken = ?4, camera = ?5, reader = ?6 RETURNING id""",
        (digest, *facts),
    ).fetchall()
    model_id = models.put_model(db, model)
    new = dict(frames)
    for row in frames_of(db, [content]):
        stored = features_of(db, model, row.id)
        if row.number in new and stored.items() <= new[row.number].features.items():
            put_features(db, row.id, new.pop(row.number).features, model)
        else:
            db.execute("DELETE FROM frames WHERE id = ?", (row.id,))
    for number, (width, height, features) in new.items():
        values = (content, number, width, height, model_id, frame_tag(digest, number))
        frame = db.execute("INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
        _insert_features(db, frame or 0, features, model)
    return int(content)


def put_features(db: Database, frame: int, features: "Features", model: "Model") -> None:
    """Move a frame to `model`, whose records it gains, and drop those that it no longer needs."""
    values = (models.put_model(db, model), frame)
    db.execute("UPDATE frames SET model = ?1 WHERE id = ?2 AND model != ?1", values)
    needed = among(_extractor_ids(db, model).values())
    db.execute(f"DELETE FROM features WHERE frame = ? AND extractor NOT {AMONG}", (frame, needed))
    _insert_features(db, frame, features, model)


def _insert_features(db: Database, frame: int, features: "Features", model: "Model") -> None:
    rows = [(frame, id_, features[name]) for name, id_ in _extractor_ids(db, model).items()]
    db.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", rows)


def _extractor_ids(db: Database, model: "Model") -> dict[str, int]:
    rows = db.execute("SELECT name, version, id FROM extractors")
    return {name: id_ for name, version, id_ in rows if model.versions.get(name) == version}


def frames_of(db: Database, contents: Iterable[int]) -> list[FrameRow]:
    query = f"SELECT id, content, number, model FROM frames WHERE content {AMONG} ORDER BY id"
    return [FrameRow(*row) for row in db.execute(query, (among(contents),))]


def frame_with(db: Database, digest: bytes, number: int) -> int | None:
    query = """SELECT frames.id FROM contents JOIN frames ON content = contents.id
        WHERE digest = ? AND number = ?"""
    row = db.execute(query, (digest, number)).fetchone()
    return row[0] if row else None


def features_of(db: Database, model: "Model", frame: int) -> "Features":
    """Those of the records that `model` needs that a frame has."""
    if db.format == 1:
        own = models.load_current(db)
        shared = (name for name, version in model.versions.items() & own.versions.items())
        return {name: records_of(db, own, name, [frame])[0] for name in shared}
    query = """SELECT name, version, record FROM features JOIN extractors ON id = extractor
        WHERE frame = ?"""
    return {
        name: record
        for name, version, record in db.execute(query, (frame,))
        if model.versions.get(name) == version and model.is_record(name, record)
    }


def records_of(db: Database, model: "Model", name: str, frames: Sequence[int]) -> list[bytes]:
    """One extractor's records of frames that are searched under `model`, in their order."""
    # CROSS JOIN makes SQLite follow the list, so that nothing needs sorting.
    if db.format == 1:
        query = f"""SELECT {format_1.record_columns(model)[name]}
            FROM json_each(?) CROSS JOIN pictures ON pictures.id = value"""
        rows = db.execute(query, (among(frames),))
    else:
        query = """SELECT record FROM json_each(?) CROSS JOIN features ON frame = value
            AND extractor = (SELECT id FROM extractors WHERE name = ? AND version = ?)"""
        rows = db.execute(query, (among(frames), name, model.versions[name]))
    records = [record for (record,) in rows]
    one_of_each_length = dict(zip(map(len, records), records, strict=True)).values()
    if len(records) != len(frames) or not all(model.is_record(name, r) for r in one_of_each_length):
        raise Damage("features are missing, or have the wrong size")
    return records


def behind(db: Database, reader: int) -> list[tuple[int, bytes, int]]:
    """The id, digest and reader of each content that an older reader or model described."""
    old = [row.id for row in models.all_models(db) if row.frames and not row.is_current]
    query = "SELECT id, digest, reader FROM contents WHERE reader < ?"
    if not old:
        return sorted(db.execute(query, (reader,)))
    query += f" OR id IN (SELECT content FROM frames WHERE model {AMONG})"
    return sorted(db.execute(query, (reader, among(old))))


def count_unread(db: Database, reader: int) -> int:
    """How many contents an older reader read."""
    return int(
        db.execute("SELECT count(*) FROM contents WHERE reader < ?", (reader,)).fetchone()[0]
    )


def drop_unused(db: Database, contents: Iterable[int]) -> None:
    """Drop those of `contents` that no file holds any more."""
    unused = "NOT EXISTS (SELECT 1 FROM files WHERE content = contents.id)"
    db.execute(f"DELETE FROM contents WHERE id {AMONG} AND {unused}", (among(contents),))
