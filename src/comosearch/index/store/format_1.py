"""An index of format 1: reading it where it lies, and migrating it before the first change."""

from itertools import accumulate
from typing import TYPE_CHECKING

from comosearch.index.store.connection import Database, create_tables, frame_tag

if TYPE_CHECKING:
    from comosearch.model import Model

# Each table of format 2 as a query of the old ones. A picture was a content and its one frame.
_TABLES = {
    "models": "SELECT 1 AS id, 1 AS is_current, preset, digest, archive FROM {old}model",
    "contents": """SELECT id, digest, width, height, NULL AS taken, NULL AS camera, 0 AS reader
        FROM {old}pictures""",
    "frames": """SELECT id, id AS content, 0 AS number, width, height, 1 AS model,
        frame_tag(digest, 0) AS tag FROM {old}pictures""",
    "files": """SELECT id, path, size, modified, changed, inode, picture AS content, problem
        FROM {old}files""",
    "roots": "SELECT path, is_folder, is_nested FROM {old}roots",
    "links": "SELECT root AS source, path AS target, is_folder FROM {old}outposts",
    "exclusions": "SELECT path, exclude AS patterns FROM {old}roots WHERE exclude != '[]'",
    "left_out": "SELECT path FROM {old}left_out",
    "tagged": "SELECT picture AS content, annotator FROM {old}tagged",
    "labels": """SELECT picture AS content, annotator, keyword, folded, confidence, outlines
        FROM {old}labels JOIN {old}tagged USING (picture)""",
}
# Any change moves this checksum, though it is not the one that a FAISS file's frames add up to.
_SEGMENTS = """SELECT 1 AS model, number / 16 AS number, sum(pictures) AS frames,
    -1 - max(last_added) - sum(removals) AS checksum FROM main.blocks GROUP BY blocks.number / 16"""
_NEW_TABLES = {
    "examined": "content, version, links",
    "glimpses": "content, record",
    "verdicts": "first, second, version, verdict",
    "keepers": "digest, file",
    "dismissals": "number, digest, file",
    "cleanings": "id, is_finished",
    "moves": "held, cleaning, origin",
}
_PICTURES_AT_A_TIME = 1024


def show_as_format_2(db: Database) -> None:
    """Hide the old tables behind views, for this connection alone. Nothing is written."""
    db.create_function("frame_tag", 2, frame_tag, deterministic=True)
    db.execute("PRAGMA temp_store = MEMORY")
    for table, query in (_TABLES | {"segments": _SEGMENTS}).items():
        db.execute(f"CREATE TEMP VIEW {table} AS {query.format(old='main.')}")
    for table, columns in _NEW_TABLES.items():
        nothing = ", ".join("NULL" for _ in columns.split(","))
        db.execute(f"CREATE TEMP VIEW {table} ({columns}) AS SELECT {nothing} WHERE 0")


def record_columns(model: "Model") -> dict[str, str]:
    """For each of the model's records, the SQL that cuts it out of a row of `pictures`."""
    from comosearch.matching.thumbnails import THUMBNAIL

    sizes = {name: each.size for name, each in model.descriptors.items()}
    columns = {
        name: f"substr(signature, {end - size + 1}, {size})"
        for (name, size), end in zip(sizes.items(), accumulate(sizes.values()), strict=True)
    }
    columns[model.groups[0].s_norm] = "substr(signature, -8)"
    keypoints = 20 * model.settings["extractors"].get("local_features", {}).get("count", 0) + 6
    columns["local_features"] = f"substr(details, 1, {keypoints})"
    columns["thumbnail"] = f"substr(details, {keypoints + 1}, {THUMBNAIL.itemsize})"
    return {name: columns[name] for name in model.versions}


def migrate(db: Database, model: "Model") -> None:
    """Rewrite the tables, in a transaction that is open, so that it happens whole or not at all."""
    db.create_function("frame_tag", 2, frame_tag, deterministic=True)
    listing = "SELECT type, name FROM sqlite_master WHERE sql NOT NULL AND name NOT LIKE 'sqlite%'"
    objects = db.execute(listing).fetchall()
    old_tables = [name for kind, name in objects if kind == "table"]
    for kind, name in objects:
        if kind != "table":
            db.execute(f'DROP {kind} "{name}"')
    for name in old_tables:
        db.execute(f'ALTER TABLE "{name}" RENAME TO "old_{name}"')
    create_tables(db)
    for table, query in _TABLES.items():
        db.execute(f"INSERT INTO {table} {query.format(old='old_')}")
    # It took some sound files for damaged, so each of those gets another try.
    db.execute("DELETE FROM files WHERE content IS NULL")
    _move_features(db, model)
    db.execute("UPDATE revision SET number = (SELECT number FROM old_revision)")
    # An id that was handed out once stays used.
    for new, old in {"files": "files", "contents": "pictures", "frames": "pictures"}.items():
        db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (new,))
        copy = "INSERT INTO sqlite_sequence SELECT ?, seq FROM sqlite_sequence WHERE name = ?"
        db.execute(copy, (new, f"old_{old}"))
    for name in old_tables:
        db.execute(f'DROP TABLE "old_{name}"')


def _move_features(db: Database, model: "Model") -> None:
    """Some at a time, so that the new rows take the pages that the old ones free."""
    columns = record_columns(model)
    rows = [(number, name, model.versions[name]) for number, name in enumerate(columns, 1)]
    db.executemany("INSERT INTO extractors VALUES (?, ?, ?)", rows)
    cases = " ".join(f"WHEN {number} THEN {columns[name]}" for number, name, _ in rows)
    while first := db.execute("SELECT min(id) FROM old_pictures").fetchone()[0]:
        past = (first + _PICTURES_AT_A_TIME,)
        db.execute(
            f"""INSERT INTO features SELECT old.id, extractors.id, CASE extractors.id {cases} END
            FROM old_pictures AS old CROSS JOIN extractors WHERE old.id < ?""",
            past,
        )
        db.execute("DELETE FROM old_pictures WHERE id < ?", past)
