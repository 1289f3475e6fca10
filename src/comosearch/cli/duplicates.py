"""`como duplicates`, `check` and `clean`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from comosearch.cli.filters import checked_filter
from comosearch.cli.options import (
    AsJson,
    Force,
    HtmlFile,
    IndexFolder,
    Since,
    Until,
    Within,
    paths_argument,
)
from comosearch.cli.output import emit, progress_bar, say, show, table
from comosearch.common.outputs import Output, check_outputs
from comosearch.common.text import counted, file_size

if TYPE_CHECKING:
    from comosearch.index import Checked, CleanReport, Group, Index

app = typer.Typer()

Prefer = Annotated[
    list[Path] | None,
    typer.Option(metavar="FOLDER", help="Of equally good files, keep the one in this folder."),
]


@app.command()
def duplicates(
    similar: Annotated[
        bool, typer.Option("--similar", help="Also group separate shots of one thing.")
    ] = False,
    prefer: Prefer = None,
    within: Within = None,
    since: Since = None,
    until: Until = None,
    html: HtmlFile = None,
    force: Force = False,
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Group the files of each picture, and say which to keep. Nothing is moved."""
    from comosearch.index import Index

    check_outputs([(html, Output.PAGE)], force=force)
    with Index(folder, create=False) as index:
        where = checked_filter(index, within, since, until)
        _require_indexed(index, prefer)
        with progress_bar() as progress:
            groups = index.duplicates(
                similar=similar, prefer=prefer or (), progress=progress, **where
            )
        if index.preset == "paper":
            say("This index has no keypoints, so crops, captions and other shots are not found.")
    for number, group in enumerate(groups, 1):
        if as_json:
            emit(group.to_dict())
        else:
            show_group(f"Group {number}", group)
    for line in _summary(groups):
        say(line)
    if html:
        from comosearch.reports.sheets import write_duplicates_sheet

        write_duplicates_sheet(html, groups)
        say(f"Wrote {html}.")


def _require_indexed(index: "Index", prefer: list[Path] | None) -> None:
    checked_filter(index, prefer, None, None)


def show_group(title: str, group: "Group") -> None:
    show(f"{title} ({file_size(group.reclaimable)} to gain)" if group.reclaimable else title)
    rows = [
        (f.relation, f"{f.width} × {f.height}", file_size(f.size), f"{f.path}  ({f.reason})")
        for f in group
    ]
    table(("Relation", "Pixels", "Size", "Path"), rows)
    show("")


def _summary(groups: "list[Group]") -> list[str]:
    if not groups:
        return ["No duplicates."]
    files = [file for group in groups for file in group]
    lines = [f"{counted(len(groups), 'group')}."]
    for relation, noun, command in (
        ("identical", "identical file", "como clean"),
        ("copy", "lesser or re-encoded file", "como clean --copies"),
    ):
        if sizes := [file.size for file in files if file.relation == relation and file.removable]:
            lines.append(
                f"{counted(len(sizes), noun)} ({file_size(sum(sizes))}) can go: `{command}`."
            )
    if not any(file.removable for file in files):
        lines.append("No file can go without losing something.")
    counts = Counter[str](file.relation for file in files)
    kept = [
        counted(counts[r], n) for r, n in (("edit", "edit"), ("similar", "other shot")) if counts[r]
    ]
    if kept:
        lines.append(f"To keep, beside the keepers: {' and '.join(kept)}.")
    if counts["unchecked"]:
        lines.append(f"{counted(counts['unchecked'], 'file')} could not be checked just now.")
    return lines


@app.command()
def check(
    paths: Annotated[list[Path], paths_argument("Files, or folders such as a memory card's.")],
    within: Within = None,
    since: Since = None,
    until: Until = None,
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Say of each file whether the library has it already. Nothing is changed."""
    from comosearch.index import Index

    with Index(folder, create=False) as index:
        where = checked_filter(index, within, since, until)
        with progress_bar() as progress:
            results = index.check(paths, progress=progress, **where)
    if as_json:
        for result in results:
            emit(asdict(result))
    elif results:
        show_checked(results)
    for line in _conclusion(results):
        say(line)


def show_checked(results: "list[Checked]") -> None:
    table(("Status", "Path"), [(result.status, _described(result)) for result in results])


def _described(result: "Checked") -> str:
    notes = ": ".join(filter(None, (result.match, result.reason)))
    return f"{result.path}  ({notes})" if notes else result.path


def _conclusion(results: "list[Checked]") -> list[str]:
    if not results:
        return ["There are no files to check."]
    counts = Counter[str](result.status for result in results)
    safe, total = counts["identical"] + counts["copy"], counted(len(results), "file")
    how = f"{counts['identical']:,} identical, {counts['copy']:,} at least as good"
    lines = [f"The library has {safe:,} of {total}: {how}."]
    for status, meaning in (
        ("variant", "only edited or worse"),
        ("new", "not at all"),
        ("unread", "perhaps not, since they are videos, documents or could not be compared"),
    ):
        if counts[status]:
            lines.append(f"It has {counts[status]:,} {meaning} ({status}).")
    for reason, count in Counter(
        r.reason for r in results if r.status == "identical" and r.reason
    ).items():
        lines.append(f"Take care: for {counted(count, 'file')}, the match is {reason}.")
    return lines


@app.command()
def clean(
    copies: Annotated[
        bool,
        typer.Option(
            "--copies", help="Resized and re-encoded copies too, not only identical files."
        ),
    ] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Move them to a holding folder.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Put back what was last set aside.")] = False,
    prefer: Prefer = None,
    within: Within = None,
    since: Since = None,
    until: Until = None,
    folder: IndexFolder = None,
    as_json: AsJson = False,
) -> None:
    """Set spare files aside, so that it can be undone. Without --apply, only say which."""
    from comosearch.index import Index

    if undo and (apply or prefer or within or since or until):
        raise typer.BadParameter("--undo puts back the whole of the last clean, and goes alone.")
    with Index(folder, create=False) as index:
        where = checked_filter(index, within, since, until)
        _require_indexed(index, prefer)
        with progress_bar() as progress:
            if undo:
                report = index.undo_clean(progress=progress)
            else:
                report = index.clean(
                    copies=copies, apply=apply, prefer=prefer or (), progress=progress, **where
                )
    if as_json:
        emit({"files": report.files, **asdict(report)})
    else:
        for path in report.paths:
            show(path)
    for problem in report.left:
        say(f"{'Not restored:' if undo else 'Left alone:'} {problem.path}: {problem.reason}")
    for line in _outcome(report, copies=copies, apply=apply, undo=undo):
        say(line)
    raise typer.Exit(int(undo and bool(report.left)))


def _outcome(report: "CleanReport", *, copies: bool, apply: bool, undo: bool) -> list[str]:
    amount = f"{counted(report.files, 'file')} ({file_size(report.bytes)})"
    if undo:
        return [f"Put back {amount}." if report.files else "Nothing was put back."]
    if not report.files:
        return [
            "Nothing to set aside." + " --copies adds resized and re-encoded files." * (not copies)
        ]
    if not apply:
        return [f"Would set aside {amount}. Nothing has moved: add --apply."]
    return [
        f"Set aside {amount}. `como clean --undo` puts them back.",
        *(f"To free the space, delete this hidden folder: {folder}" for folder in report.folders),
    ]
