"""`como index`, `upgrade`, `remove`, `relocate` and `info`."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from comosearch.cli.options import (
    AsJson,
    Cluster,
    Exclude,
    IndexFolder,
    ModelFile,
    Preset,
    paths_argument,
)
from comosearch.cli.output import emit, progress_bar, say, say_skipped, show
from comosearch.common.errors import InputError
from comosearch.common.text import counted, file_size

if TYPE_CHECKING:
    from comosearch.index.results import IndexReport, UpgradeReport

app = typer.Typer()


@app.command()
def index(
    paths: Annotated[
        list[str] | None,
        paths_argument("Folders or files. With none, refresh all that the index knows."),
    ] = None,
    folder: IndexFolder = None,
    preset: Annotated[
        Preset | None,
        typer.Option(help="For a new index. semantic adds search by words; paper is CoMo alone."),
    ] = None,
    model: ModelFile = None,
    exclude: Exclude = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Add pictures to the index, or bring it up to date. Your files are only ever read."""
    from comosearch.index import Index

    # A mistyped path should not leave a new, empty index behind.
    there = [os.path.exists(os.path.expanduser(path)) for path in paths or ()]
    if paths and not all(there) and not Index.exists(folder):
        raise InputError(f"{paths[there.index(False)]}: no such file or folder.")
    with (
        Index(folder, preset=preset and preset.value, model=model, create=bool(paths)) as library,
        progress_bar() as progress,
    ):
        report = library.add(paths or (), exclude=exclude, cluster=cluster, progress=progress)
        total = len(library)
    _say_gaps(report)
    if report.left_out.needs_formats_extra:
        say('To read RAW and JPEG XL, run pip install ".[formats]" in a clone, then `como index`.')
    for problem in report.offline:
        say(f"{problem.path} {problem.reason}.")
    if report.offline:
        say("If a folder has moved, run `como relocate OLD NEW`; if it is gone, `como remove`.")
    if as_json:
        emit(asdict(report))
    else:
        counts = {name: n for name, n in vars(report).items() if isinstance(n, int)}
        counts["skipped"] = len(report.skipped)
        done = ", ".join(f"{n:,} {name}" for name, n in counts.items() if n) or "No pictures found"
        show(f"{done}. The index holds {counted(total, 'image')}.")
        if left_out := report.left_out.summary():
            show(f"Left out: {left_out}.")


def _say_gaps(report: "IndexReport | UpgradeReport") -> None:
    say_skipped(report.skipped)
    for problem in report.incomplete:
        say(f"Only part of {problem.path} can be found: {problem.reason}")


@app.command()
def upgrade(
    folder: IndexFolder = None,
    preset: Annotated[Preset | None, typer.Option(help="Change to this preset.")] = None,
    model: ModelFile = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Move the index to the newest shipped model, or to another. It can be searched meanwhile."""
    from comosearch.index import Index

    with Index(folder, create=False) as library, progress_bar() as progress:
        report = library.upgrade(
            preset=preset and preset.value, model=model, cluster=cluster, progress=progress
        )
    _say_gaps(report)
    if report.saved_model:
        say(f"The model that the index had is kept as {report.saved_model}.")
    if report.waiting:
        say(
            f"Out of reach: {counted(report.waiting, 'image')}. They can still be found, "
            "and `como index` upgrades them when they are back."
        )
    if as_json:
        emit(asdict(report))
    else:
        held = (
            f"The index holds {counted(report.images, 'image')}, with the {report.preset} preset."
        )
        show(f"{report.upgraded:,} upgraded. {held}")


@app.command()
def remove(
    paths: Annotated[list[str], paths_argument("Folders or files.")],
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Drop files or folders from the index. They stay on the disk."""
    from comosearch.index import Index

    with Index(folder, create=False) as library:
        removed = library.remove(paths)
    if as_json:
        emit({"removed": removed})
    else:
        show(f"Removed {counted(removed, 'image')} from the index.")


@app.command()
def relocate(
    old: Annotated[str, typer.Argument(help="Where the folder was.")],
    new: Annotated[str, typer.Argument(help="Where it is now.")],
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Tell the index that a folder has moved, without indexing it again."""
    from comosearch.index import Index

    with Index(folder, create=False) as library:
        moved = library.relocate(old, new)
    if as_json:
        emit({"moved": moved})
    else:
        show(f"Re-pointed {counted(moved, 'image')}.")


@app.command()
def info(folder: IndexFolder = None, as_json: AsJson = False) -> None:
    """Say what the index holds."""
    from comosearch.index import Index

    with Index(folder, create=False) as library:
        facts = library.info()
    if as_json:
        emit(asdict(facts))
        return
    show(f"Index    {facts.path} ({file_size(facts.bytes)}, format {facts.format})")
    show(f"Images   {facts.images:,} ({facts.tagged:,} tagged); {facts.skipped:,} unreadable")
    show(f"Preset   {facts.preset} (model {facts.model})")
    show(f"Search   {'exact' if facts.exact else 'compressed'}")
    for number, path in enumerate(facts.folders):
        show(f"{'' if number else 'Folders':9}{path}")
    if facts.upgrade:
        show(f"Upgrade  `como upgrade` would help: {facts.upgrade}")
