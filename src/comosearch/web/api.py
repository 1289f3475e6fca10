"""The REST API: a request in, one call of the index, JSON out."""

import asyncio
from base64 import b64encode
from contextlib import nullcontext
from dataclasses import asdict
from typing import IO, Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from comosearch.common.errors import InputError
from comosearch.como import describe
from comosearch.como.colour import COLOUR_NAMES
from comosearch.images import MAX_PIXELS, Region, load_picture, thumbnail
from comosearch.index import Entry, Index
from comosearch.web import limits, originals, schemas
from comosearch.web.grouping import Asked
from comosearch.web.library import Library
from comosearch.web.responses import Json
from comosearch.web.schemas import image_json
from comosearch.web.uploads import UPLOAD_BODY, Upload, read_upload

Options = TypeVar("Options", bound=schemas.Options)

_FAILURES = {
    400: "The request is malformed, or its Host header is not allowed.",
    401: "The server has a token, and the request lacks it.",
    403: "The request came from another site.",
    404: "The index has no image with this id.",
    410: "The image's file is gone or cannot be read.",
    413: "The upload is past the byte limit or the pixel limit.",
    415: "The upload is not a readable picture in a multipart form.",
    422: "A parameter is not usable.",
    503: "The index cannot be read.",
}


def _failures(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": schemas.Failure, "description": _FAILURES[code]} for code in statuses}


_READS_A_FILE = _failures(404, 410)
_TAKES_AN_UPLOAD: dict[str, Any] = {"responses": _failures(413, 415), "openapi_extra": UPLOAD_BODY}

router = APIRouter(prefix="/api", responses=_failures(400, 401, 403, 422, 503))


@router.post("/search", tags=["Search"], response_model=schemas.Results, **_TAKES_AN_UPLOAD)
async def search_by_upload(
    request: Request, options: Annotated[schemas.SearchOptions, Query()]
) -> Json:
    """The images most like an upload, or a region of it. Options may be form fields too."""
    library, upload = Library.of(request), await read_upload(request)
    options = _with_fields(options, upload)

    def search() -> Json:
        with upload.opened() as file:
            return _results(library.index, upload.name, file, options)

    return await library.searchers.run(search)


@router.get("/search", tags=["Search"], response_model=schemas.Results, responses=_READS_A_FILE)
async def search_by_id_or_keyword(
    request: Request, options: Annotated[schemas.IndexedSearchOptions, Query()]
) -> Json:
    """The images most like an indexed one, or a region of it; or those that have a keyword."""
    library = Library.of(request)

    def search() -> Json:
        if options.id is None:
            if options.keyword is None or options.region is not None:
                raise InputError("Give the id of an image to search by, or a keyword alone.")
            return _results(library.index, options.keyword, None, options)
        entry = library.entry(options.id)
        # Without a region, the stored features serve, even while the file is out of reach.
        with originals.opened(entry.path) if options.box else nullcontext(entry) as query:
            return _results(library.index, entry.path, query, options)

    return await library.searchers.run(search)


@router.get(
    "/duplicates",
    tags=["Search"],
    response_model=schemas.GroupPage,
    responses={202: {"model": schemas.Pending, "description": "Still at work, after `wait`."}},
)
async def list_duplicates(
    request: Request, options: Annotated[schemas.DuplicatesOptions, Query()]
) -> Json:
    """Groups of copies. They are found once, and again only when the index has changed."""
    library = Library.of(request)
    revision = await run_in_threadpool(library.index.revision)
    undated = await run_in_threadpool(_undated, library.index, options)
    asked = Asked(options.similar, options.within, options.since, options.until)
    if options.revision is not None:
        revision = min(revision, options.revision)
    try:
        async with asyncio.timeout(options.wait):
            found, groups = await library.groupings.since(revision, asked)
    except TimeoutError:
        return Json({"revision": revision, **library.groupings.progress[asked]}, 202)
    spare = [file.size for group in groups for file in group if file.removable]
    page = groups[options.offset : options.offset + options.limit]
    return Json(
        {
            "total": len(groups),
            "revision": found,
            **undated,
            "spare_files": len(spare),
            "spare_bytes": sum(spare),
            "groups": [list(map(image_json, group)) for group in page],
        }
    )


@router.get("/images", tags=["Images"], response_model=schemas.ImagePage)
def list_images(request: Request, options: Annotated[schemas.PageOptions, Query()]) -> Json:
    """A page of the indexed images, in the order of their paths."""
    index = Library.of(request).index
    where = options.where
    facts = {
        "revision": index.revision(),
        **_undated(index, options),
        "total": index.count(**where),
    }
    entries = index.entries(options.offset, options.limit, **where)
    return Json({**facts, "images": list(map(image_json, entries))})


@router.get(
    "/images/{id}", tags=["Images"], response_model=schemas.LabelledImage, responses=_failures(404)
)
def get_image(request: Request, id: int) -> Json:
    """One image, with its keywords and the regions that they name."""
    library = Library.of(request)
    labels = list(map(asdict, library.index.labels(id)))
    return Json({**image_json(library.entry(id)), "labels": labels})


@router.get(
    "/images/{id}/thumbnail",
    tags=["Images"],
    response_model=None,
    responses={
        200: {"content": {"image/jpeg": {}}},
        304: {"description": "The same as the one that `If-None-Match` names."},
        **_READS_A_FILE,
    },
)
async def get_thumbnail(
    request: Request, id: int, options: Annotated[schemas.ThumbnailOptions, Query()]
) -> Response:
    """An upright sRGB JPEG of an image in any format, with none of its metadata."""
    library = Library.of(request)

    def paint() -> Response:
        entry = library.entry(id)
        version = originals.version_of(entry)
        headers = {"etag": f'"{version}-{options.size}"', "cache-control": "private, no-cache"}
        if request.headers.get("if-none-match") == headers["etag"]:
            return Response(status_code=304, headers=headers)
        content = originals.thumbnail_of(entry, version, options.size)
        return Response(content, headers=headers, media_type="image/jpeg")

    return await library.thumbnailers.run(paint)


@router.get(
    "/images/{id}/descriptor",
    tags=["Images"],
    response_model=schemas.Descriptor,
    responses=_READS_A_FILE,
)
async def describe_image(
    request: Request, id: int, options: Annotated[schemas.RegionOptions, Query()]
) -> Json:
    """The CoMo histogram of an image, or a region of it, at the size that the index works at."""
    library = Library.of(request)

    def work() -> Json:
        with originals.opened(library.entry(id).path) as file:
            return _descriptor(library.index, file, options.box)

    return await library.thumbnailers.run(work)


@router.post("/descriptor", tags=["Uploads"], response_model=schemas.Descriptor, **_TAKES_AN_UPLOAD)
async def describe_upload(
    request: Request, options: Annotated[schemas.RegionOptions, Query()]
) -> Json:
    """The CoMo histogram of an upload, or a region of it."""
    library, upload = Library.of(request), await read_upload(request)
    region = _with_fields(options, upload).box

    def work() -> Json:
        with upload.opened() as file:
            return _descriptor(library.index, file, region)

    return await library.thumbnailers.run(work)


@router.post("/preview", tags=["Uploads"], response_model=schemas.Preview, **_TAKES_AN_UPLOAD)
async def preview_upload(
    request: Request, options: Annotated[schemas.ThumbnailOptions, Query()]
) -> Json:
    """An upload as a JPEG, for the formats that browsers cannot show, and its upright size."""
    upload = await read_upload(request)
    side = _with_fields(options, upload).size

    def paint() -> Json:
        with upload.opened() as file:
            picture = load_picture(file, side)
        url = f"data:image/jpeg;base64,{b64encode(thumbnail(picture.rgb, side)).decode()}"
        return Json({"width": picture.width, "height": picture.height, "url": url})

    return await Library.of(request).thumbnailers.run(paint)


@router.get("/keywords", tags=["Index"], response_model=schemas.Keywords)
def list_keywords(request: Request) -> Json:
    """Each keyword and how many images have it, the commonest first."""
    counts = Library.of(request).index.keywords()
    return Json({"keywords": [{"keyword": word, "images": n} for word, n in counts.items()]})


@router.get("/info", tags=["Index"], response_model=schemas.Facts)
def get_info(request: Request) -> Json:
    """What `como info` says, and the limits on an upload."""
    index = Library.of(request).index
    facts = schemas.Facts(
        **asdict(index.info()),
        revision=index.revision(),
        max_upload_bytes=limits.UPLOAD_BYTES,
        max_upload_pixels=MAX_PIXELS,
    )
    return Json(asdict(facts))


@router.get("/health", tags=["Index"], response_model=schemas.Health)
def check_health(request: Request) -> Json:
    """Answers if the index can be read. Cheap enough to poll for changes."""
    return Json({"status": "ok", "revision": Library.of(request).index.revision()})


def _with_fields(options: Options, upload: Upload) -> Options:
    return (
        options.model_validate(options.model_dump(by_alias=True) | upload.fields)
        if upload.fields
        else options
    )


def _results(
    index: Index, name: str, query: IO[bytes] | Entry | None, options: schemas.SearchOptions
) -> Json:
    if query is not None and options.offset > limits.SEARCH_OFFSET:
        raise InputError(f"A search by picture skips at most {limits.SEARCH_OFFSET:,} hits.")
    hits = index.search(
        query,
        options.k,
        region=options.box,
        keyword=options.keyword,
        min_score=options.min_score,
        offset=options.offset,
        **options.where,
    )
    undated = _undated(index, options, options.keyword)
    return Json({"query": name, "hits": list(map(image_json, hits)), **undated})


def _undated(
    index: Index, options: schemas.FilterOptions, keyword: str | None = None
) -> dict[str, int]:
    if options.since is None and options.until is None:
        return {}
    return {"undated": index.undated(keyword=keyword, **options.where)}


def _descriptor(index: Index, file: IO[bytes], region: Region | None) -> Json:
    picture = load_picture(file, index.model.max_side, region=region)
    codes = describe(picture.rgb, index.model.parameters)
    return Json({"codes": codes.tolist(), "colours": COLOUR_NAMES})
