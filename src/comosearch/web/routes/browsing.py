"""What the index holds, and how it is doing."""

import os
from dataclasses import asdict, replace
from typing import Annotated

from fastapi import APIRouter, Query, Request

from comosearch.common.paths import canonical, is_within_any, lineage
from comosearch.images import MAX_PIXELS, load_picture
from comosearch.web import answers, limits
from comosearch.web.answers import folder_json, image_json, problem_json, undated_json
from comosearch.web.guard import why_read_only
from comosearch.web.library import Library
from comosearch.web.options import FilterOptions, FrameOptions, ListOptions, PageOptions
from comosearch.web.responses import READS_A_FILE, Json

router = APIRouter(tags=["Index"])


@router.get("/images", response_model=answers.ImagePage)
def list_images(request: Request, options: Annotated[ListOptions, Query()]) -> Json:
    """A page of the indexed images."""
    index, where = Library.of(request).index, options.where
    facts = {
        "revision": index.revision(),
        **undated_json(index, where),
        "total": index.count(**where),
    }
    newest_first = options.order == "newest"
    entries = index.entries(options.offset, options.limit, newest_first=newest_first, **where)
    return Json({**facts, "images": list(map(image_json, entries))})


@router.get("/images/{id}", response_model=answers.LabelledImage, responses=READS_A_FILE)
def get_image(request: Request, id: int, options: Annotated[FrameOptions, Query()]) -> Json:
    """One image, with its keywords and the regions that they name."""
    library = Library.of(request)
    entry = library.entry(id)
    if not options.frame:
        return Json({**image_json(entry), "labels": list(map(asdict, library.index.labels(id)))})
    with library.opened(entry, options.digest) as file:
        picture = load_picture(file, limits.SMALLEST_SIDE, frame=options.frame)
    entry = replace(entry, width=picture.width, height=picture.height, frame=options.frame)
    return Json({**image_json(entry), "labels": []})


@router.get("/folders", response_model=answers.Folders)
def list_folders(request: Request, options: Annotated[FilterOptions, Query()]) -> Json:
    """The folders directly `in` one, or else the outermost, with the count of their images."""
    index, where = Library.of(request).index, options.where
    outermost = index.folders() if options.within else ()
    above = lineage(canonical(options.within)) if options.within else ()
    trail = [folder_json(path) for path in above if is_within_any(path, outermost)]
    folders = [{**folder_json(path), "images": n} for path, n in index.folders(**where).items()]
    return Json({"trail": trail[::-1], "folders": folders})


@router.get("/months", response_model=answers.Months)
def list_months(request: Request, options: Annotated[FilterOptions, Query()]) -> Json:
    """How many images were taken in each month, the latest first."""
    counts = Library.of(request).index.months(**options.where)
    return Json({"months": [{"month": month, "images": n} for month, n in counts.items()]})


@router.get("/keywords", response_model=answers.Keywords)
def list_keywords(request: Request) -> Json:
    """Each keyword and how many images have it, the commonest first."""
    counts = Library.of(request).index.keywords()
    return Json({"keywords": [{"keyword": word, "images": n} for word, n in counts.items()]})


@router.get("/skipped", response_model=answers.SkippedPage)
def list_skipped(request: Request, options: Annotated[PageOptions, Query()]) -> Json:
    """The files that could not be read, or not wholly, and the kinds that were left out."""
    library = Library.of(request)
    report = library.upkeep.report
    reasons = {p.path: p for p in (*report.incomplete, *report.skipped, *library.index.skipped())}
    page = [reasons[path] for path in sorted(reasons)[options.offset :][: options.limit]]
    files = list(map(problem_json, page))
    return Json({"total": len(reasons), "files": files, "left_out": report.left_out.summary()})


@router.get("/info", response_model=answers.Facts)
def get_info(request: Request) -> Json:
    """What `como info` says, and the limits on an upload."""
    index = Library.of(request).index
    facts = answers.Facts(
        **asdict(index.info()),
        revision=index.revision(),
        max_upload_bytes=limits.UPLOAD_BYTES,
        max_upload_pixels=MAX_PIXELS,
    )
    return Json(asdict(facts))


@router.get("/status", response_model=answers.Status)
def get_status(request: Request) -> Json:
    """What the server is doing. Any earlier answer holds for as long as `version` is the same."""
    library = Library.of(request)
    index, upkeep = library.index, library.upkeep
    waiting = upkeep.waiting_folders()
    paths = sorted({*index.followed_folders(), *waiting})
    away = {problem.path for problem in upkeep.report.offline}
    away.update(path for path in paths if not os.path.isdir(path))
    folders = [{**folder_json(path), "in_reach": path not in away} for path in paths]
    return Json(
        {
            "version": library.version(folders, index.preset),
            "images": len(index),
            "preset": index.preset,
            "reads_text": index.reads_text(),
            "folders": folders,
            "watching": upkeep.is_watching,
            "activity": upkeep.activity,
            "trouble": upkeep.trouble,
            "read_only": why_read_only(request),
        }
    )


@router.get("/health", response_model=answers.Health)
def check_health(request: Request) -> Json:
    """Answers if the index can be read. Cheap enough to poll for changes."""
    return Json({"status": "ok", "revision": Library.of(request).index.revision()})
