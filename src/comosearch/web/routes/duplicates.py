"""Listing and reviewing duplicates."""

import asyncio
from concurrent.futures import Future
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from comosearch.common.text import printable
from comosearch.index import CleanReport, Group
from comosearch.web import answers
from comosearch.web.answers import image_json, problem_json, undated_json
from comosearch.web.grouping import SECONDS_OF_CALM, Asked, Grouping, key_of
from comosearch.web.guard import require_control
from comosearch.web.library import Library
from comosearch.web.marks import marks_around
from comosearch.web.options import (
    CleanChoice,
    DuplicatesOptions,
    GroupChoice,
    GroupingOptions,
    MemberChoice,
)
from comosearch.web.responses import READS_A_FILE, Json, failures
from comosearch.web.reviewing import member_of, plan_of

_PROBLEMS_LISTED = 100


def _postpone_indexing(request: Request) -> None:
    """Each move would start a walk of every folder, which the next step must wait for."""
    if request.method == "POST":
        Library.of(request).upkeep.postpone(SECONDS_OF_CALM)


router = APIRouter(prefix="/duplicates", tags=["Duplicates"])
_CHANGES: dict[str, Any] = {
    "dependencies": [Depends(require_control), Depends(_postpone_indexing)],
    "responses": failures(404, 409),
}


@router.get(
    "",
    response_model=answers.GroupPage,
    responses={202: {"model": answers.Pending, "description": "Still at work, after `wait`."}},
)
async def list_duplicates(request: Request, options: Annotated[DuplicatesOptions, Query()]) -> Json:
    """The files of each picture that has several, the largest saving first."""
    library, asked = Library.of(request), _asked(options)
    latest = await run_in_threadpool(library.index.revision)
    undated = await run_in_threadpool(undated_json, library.index, options.where)
    revision = latest if options.revision is None else min(latest, options.revision)

    def look() -> Json | Future[None]:
        groupings = library.groupings
        found = groupings.since(revision, asked, patched=options.patched)
        if not isinstance(found, Grouping):
            return found
        groups = groupings.checked(found, options.offset + options.limit)
        page = groups[options.offset :][: options.limit]
        spare = [file.size for group in groups for file in group if file.removable]
        return Json(
            {
                "total": len(groups),
                "revision": found.revision,
                **undated,
                "spare_files": len(spare),
                "spare_bytes": sum(spare),
                "groups": list(map(_group_json, page)),
                "keys": list(map(key_of, page)),
                "outdated": found.is_outdated or found.revision < latest,
                "update": groupings.progress[asked] if groupings.is_running(asked) else None,
                "can_undo": library.review.can_undo,
            }
        )

    try:
        async with asyncio.timeout(None) as deadline:
            while isinstance(outcome := await run_in_threadpool(look), Future):
                if options.wait is not None and deadline.when() is None:
                    deadline.reschedule(asyncio.get_running_loop().time() + options.wait)
                await asyncio.wrap_future(outcome)
    except TimeoutError:
        return Json({"revision": revision, **library.groupings.progress[asked]}, 202)
    return outcome


@router.get(
    "/differences",
    response_model=None,
    responses={200: {"content": {"image/png": {}}}, **READS_A_FILE},
)
async def mark_differences(request: Request, choice: Annotated[MemberChoice, Query()]) -> Response:
    """A picture to lay over a group's keeper, which is clear but for where one file differs."""
    library = Library.of(request)

    def paint() -> Response:
        group = library.review.group(_asked(choice), choice.group)
        file = member_of(group, choice.id)
        with library.opened(group[0], group[0].digest), library.opened(file, file.digest):
            mask = library.index.differences(group, file)
        return Response(marks_around(mask), media_type="image/png")

    return await library.thumbnailers.run(paint)


@router.post("/clean", response_model=answers.Cleaning, **_CHANGES)
def clean(request: Request, choice: CleanChoice) -> Json:
    """Set spare files aside, as `como clean` does. Without `apply`, only say which."""
    report = Library.of(request).review.clean(
        _asked(choice),
        choice.group,
        choice.ids,
        copies=choice.copies,
        apply=choice.apply,
        plan=choice.plan,
    )
    return Json(_cleaning_json(report))


@router.post("/keeper", response_model=answers.Regrouped, **_CHANGES)
def choose_keeper(request: Request, choice: MemberChoice) -> Json:
    """Make a file its group's keeper from now on, and judge the others against it."""
    groups = Library.of(request).review.choose_keeper(_asked(choice), choice.group, choice.id)
    return Json({"groups": list(map(_group_json, groups))})


@router.post("/dismiss", response_model=answers.Answer, **_CHANGES)
def dismiss(request: Request, choice: GroupChoice) -> Json:
    """Never group these files with each other again."""
    Library.of(request).review.dismiss(_asked(choice), choice.group)
    return Json({})


@router.post("/undo", response_model=answers.Undone, **_CHANGES)
def undo(request: Request) -> Json:
    """Take back the last of the three steps above. Called again, the one before it."""
    report, groups = Library.of(request).review.undo()
    return Json({**_cleaning_json(report), "groups": list(map(_group_json, groups[:1]))})


@router.get("/aside", response_model=answers.Cleaning, **_CHANGES)
def get_last_cleaning(request: Request) -> Json:
    """What was last set aside, by this server or by `como clean`."""
    return Json(_cleaning_json(Library.of(request).index.set_aside()))


@router.post("/restore", response_model=answers.Cleaning, **_CHANGES)
def restore(request: Request) -> Json:
    """Put back what was last set aside, as `como clean --undo` does."""
    return Json(_cleaning_json(Library.of(request).review.restore()))


@router.post("/reconsider", response_model=answers.Answer, **_CHANGES)
def reconsider(request: Request) -> Json:
    """Forget every chosen keeper and every dismissed group."""
    Library.of(request).review.forget_choices()
    return Json({})


def _asked(options: GroupingOptions) -> Asked:
    prefer = (options.prefer,) if options.prefer else ()
    return Asked(options.similar, prefer, options.within, options.since, options.until)


def _group_json(group: Group) -> list[dict[str, Any]]:
    return [{**image_json(file), "reason": printable(file.reason)} for file in group]


def _cleaning_json(report: CleanReport) -> dict[str, Any]:
    return {
        "files": report.files,
        "bytes": report.bytes,
        "plan": plan_of(report),
        "folders": list(map(printable, report.folders)),
        "left_files": len(report.left),
        "left": list(map(problem_json, report.left[:_PROBLEMS_LISTED])),
    }
