"""Filling in what contents lack: the current model's features, and the present reader's facts."""

from collections import defaultdict
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, NamedTuple

from comosearch.common.files import PathLike
from comosearch.common.skipping import Problem
from comosearch.common.work import Progress
from comosearch.images import READER
from comosearch.images.placeholders import is_at_hand
from comosearch.index.ingest.commits import store_as_they_come
from comosearch.index.ingest.crashes import surviving_crashes
from comosearch.index.ingest.describing import Described, Describer, Failed, Job
from comosearch.index.results import UpgradeReport
from comosearch.index.store import contents, entries, files, models
from comosearch.index.store.connection import Database
from comosearch.index.store.database import Store
from comosearch.index.store.files import Stored
from comosearch.model.presets import SUPERSEDED, is_shipped

if TYPE_CHECKING:
    from comosearch.model import Model


class _Behind(NamedTuple):
    content: int
    digest: bytes
    reader: int
    files: dict[str, Stored]


def upgrade(
    store: Store,
    preset: str | None,
    model: "Model | PathLike | None",
    describer: Describer,
    progress: Progress,
) -> UpgradeReport:
    """Make another model the current one, and move every content to it that can be."""
    from comosearch.model import choose_model

    with store.writing() as db:
        before, saved = models.load_current(db), None
        is_unfinished = any(row.frames for row in models.all_models(db)[1:])
        if model is None and preset is None:
            is_resumed = is_unfinished and before.digest not in SUPERSEDED
            target = before if is_resumed else choose_model(before.preset, None)
        else:
            target = choose_model(preset, model)
        target.prepare(progress)
        if target.is_equivalent(before):
            target = before
        elif not is_shipped(before.quick.digest):  # The index may hold the only copy.
            before.save(saved := store.folder / f"model-{before.digest}.npz")
            saved.chmod(0o600)
        models.make_current(db, target)
    store.remember(target)
    report = catch_up(store, surviving_crashes(describer, store.folder), progress)
    report.saved_model = str(saved) if saved else None
    return report


def catch_up(
    store: Store,
    describer: Describer,
    progress: Progress,
    *,
    among: Container[str] | None = None,
) -> UpgradeReport:
    """Bring up to date every content that is behind, or those that a file `among` some holds."""
    with store.reading() as db:
        report = UpgradeReport(entries.count(db), models.current(db).preset)
        if not (behind := _behind(db, among)):
            return report
        model = models.load_current(db)
        # A model that adds no extractor to a frame's own needs no file.
        served = {
            row.id
            for row in models.all_models(db)
            if row.frames and models.load(db, row.digest).versions.items() >= _extracted(model)
        }
        frames = defaultdict(list)
        for row in contents.frames_of(db, (each.content for each in behind)):
            frames[row.content].append(row)
    in_place, to_read = [], {}
    for each in behind:
        is_served = all(row.model in served for row in frames[each.content])
        path = next(filter(is_at_hand, each.files), None)
        if path and not (is_served and each.reader == READER):
            to_read[path] = each
        elif is_served:
            in_place.append(each)
        if not path and not (is_served and each.reader == READER):
            report.waiting += len(each.files)

    def move(db: Database, each: _Behind) -> None:
        for row in frames[each.content]:
            model.complete([features := contents.features_of(db, model, row.id)], [{}])
            contents.put_features(db, row.id, features, model)
        report.upgraded += len(each.files) * (each.reader == READER)

    def jobs() -> Iterator[Job]:
        for path, each in to_read.items():
            with store.reading() as db:
                known = {
                    r.number: contents.features_of(db, model, r.id) for r in frames[each.content]
                }
            yield Job(path, known, each.digest, each.files[path].stamp, each.reader)

    def record(db: Database, item: tuple[str, Described | Failed]) -> None:
        path, result = item
        if isinstance(result, Failed):
            report.skipped.append(Problem(path, result.reason))
        else:
            contents.put_content(db, result.digest, result.header, result.frames, model)
            if result.shortfall:
                report.incomplete.append(Problem(path, result.shortfall))
            report.upgraded += len(to_read[path].files)

    if in_place:
        store_as_they_come(store, in_place, move, "Upgrading", len(in_place), progress)
    if to_read:
        model.prepare(progress)
        results = zip(to_read, describer(model, jobs()), strict=True)
        task = "Embedding" if model.embedding else "Upgrading"
        store_as_they_come(store, results, record, task, len(to_read), progress)
    return report


def _extracted(model: "Model") -> set[tuple[str, str]]:
    return {(name, model.versions[name]) for name in model.extractors}


def _behind(db: Database, among: Container[str] | None) -> list[_Behind]:
    rows = {row[0]: _Behind(*row, {}) for row in contents.behind(db, READER)}
    for path, stored in files.files_holding(db, rows):
        if stored.content and (among is None or path in among):
            rows[stored.content].files[path] = stored
    return [each for each in rows.values() if each.files]
