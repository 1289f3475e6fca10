"""The rows for models: the current one, and those that some frames have not yet left."""

from typing import TYPE_CHECKING, NamedTuple

from comosearch.index.store.connection import Damage, Database
from comosearch.model.presets import digest_of

if TYPE_CHECKING:
    from comosearch.model import Model


class ModelRow(NamedTuple):
    id: int
    preset: str
    digest: str
    is_current: bool
    frames: int
    """How many are searched under it."""


def all_models(db: Database) -> list[ModelRow]:
    """The current one first."""
    query = """SELECT id, preset, digest, is_current,
        (SELECT ifnull(sum(frames), 0) FROM segments WHERE model = models.id)
        FROM models ORDER BY is_current DESC, id DESC"""
    if not (rows := [ModelRow(*row) for row in db.execute(query)]):
        raise Damage("its model is missing")
    return rows


def current(db: Database) -> ModelRow:
    return all_models(db)[0]


def load(db: Database, digest: str) -> "Model":
    """One of the index's own copies of its models."""
    from comosearch.model import Model

    if digest not in db.models:
        [archive] = db.execute("SELECT archive FROM models WHERE digest = ?", (digest,)).fetchone()
        if digest_of(archive) != digest:
            raise Damage("its model fails its checksum")
        db.models[digest] = Model.load(archive)
    return db.models[digest]


def load_current(db: Database) -> "Model":
    return load(db, current(db).digest)


def put_model(db: Database, model: "Model") -> int:
    """Store a model and its extractors' versions unless they are there, and return its id."""
    if row := db.execute("SELECT id FROM models WHERE digest = ?", (model.digest,)).fetchone():
        return int(row[0])
    db.executemany("INSERT OR IGNORE INTO extractors VALUES (NULL, ?, ?)", model.versions.items())
    values = (model.preset, model.digest, model.archive)
    return db.execute("INSERT INTO models VALUES (NULL, 0, ?, ?, ?)", values).lastrowid or 0


def make_current(db: Database, model: "Model") -> None:
    db.execute("UPDATE models SET is_current = (id = ?)", (put_model(db, model),))


def drop_unused(db: Database) -> None:
    """Drop the earlier models that every frame has left."""
    db.execute("DELETE FROM segments WHERE frames = 0")
    db.execute("DELETE FROM models WHERE NOT is_current AND id NOT IN (SELECT model FROM segments)")


def segments(db: Database) -> list[tuple]:
    """Each run of frame ids under one model: the model's id and digest, then the run's own row."""
    query = """SELECT model, digest, number, frames, checksum
        FROM segments JOIN models ON id = model WHERE frames > 0 ORDER BY model, number"""
    return db.execute(query).fetchall()
