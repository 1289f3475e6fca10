"""The pixels, the bytes and the descriptor of an indexed image or an upload."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from comosearch.common.text import printable
from comosearch.como import describe
from comosearch.como.colour import COLOUR_NAMES
from comosearch.images import Region, load_picture, thumbnail
from comosearch.index import Entry, Index
from comosearch.web import answers, originals
from comosearch.web.library import Library
from comosearch.web.options import (
    FrameOptions,
    FrameRegionOptions,
    RegionOptions,
    SizeOptions,
    ThumbnailOptions,
)
from comosearch.web.responses import READS_A_FILE, Json
from comosearch.web.uploads import TAKES_AN_UPLOAD, read_upload

_CHUNK_BYTES = 1 << 20
_GIVES_A_JPEG: dict[str, Any] = {
    "response_model": None,
    "responses": {
        200: {"content": {"image/jpeg": {}}},
        304: {"description": "The same as the one that `If-None-Match` names."},
        **READS_A_FILE,
    },
}

router = APIRouter(tags=["Pictures"])


@router.get("/images/{id}/thumbnail", **_GIVES_A_JPEG)
async def get_thumbnail(
    request: Request, id: int, options: Annotated[ThumbnailOptions, Query()]
) -> Response:
    """An upright sRGB JPEG of an image in any format, with none of its metadata."""

    def paint(entry: Entry, version: str) -> bytes:
        return originals.thumbnail_of(entry.path, version, options.size, options.frame)

    return await _jpeg(request, id, options, paint)


@router.get("/images/{id}/full", **_GIVES_A_JPEG)
async def get_full_size(
    request: Request, id: int, options: Annotated[FrameOptions, Query()]
) -> Response:
    """As a thumbnail, but with every pixel, up to the most that browsers can show."""
    return await _jpeg(request, id, options, lambda e, _: originals.full_size_of(e, options.frame))


@router.get(
    "/images/{id}/original",
    response_model=None,
    responses={200: {"content": {"application/octet-stream": {}}}, **READS_A_FILE},
)
def get_original(request: Request, id: int) -> Response:
    """The file's bytes, as a download that no browser shows or runs."""
    library = Library.of(request)
    entry, stack = library.entry(id), ExitStack()
    file = stack.enter_context(library.opened(entry, entry.digest))

    def chunks() -> Iterator[bytes]:
        with stack:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")

    name = quote(printable(os.path.basename(entry.path)), safe="")
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{name}",
        "content-length": str(os.fstat(file.fileno()).st_size),
        "content-security-policy": "sandbox",
    }
    return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")


@router.get("/images/{id}/descriptor", response_model=answers.Descriptor, responses=READS_A_FILE)
async def describe_image(
    request: Request, id: int, options: Annotated[FrameRegionOptions, Query()]
) -> Json:
    """The CoMo histogram of an image, or a region of it, at the size that the index works at."""
    library = Library.of(request)

    def work() -> Json:
        with library.opened(library.entry(id), options.digest) as file:
            return _descriptor(library.index, file, options.box, options.frame)

    return await library.thumbnailers.run(work)


@router.post("/descriptor", response_model=answers.Descriptor, **TAKES_AN_UPLOAD)
async def describe_upload(request: Request, options: Annotated[RegionOptions, Query()]) -> Json:
    """The CoMo histogram of an upload, or a region of it."""
    library, upload = Library.of(request), await read_upload(request)
    region = upload.completing(options).box

    def work() -> Json:
        with upload.opened() as file:
            return _descriptor(library.index, file, region)

    return await library.thumbnailers.run(work)


@router.post("/preview", response_model=answers.Preview, **TAKES_AN_UPLOAD)
async def preview_upload(request: Request, options: Annotated[SizeOptions, Query()]) -> Json:
    """An upload as a JPEG, for the formats that browsers cannot show, and its upright size."""
    upload = await read_upload(request)
    side = upload.completing(options).size

    def paint() -> Json:
        with upload.opened() as file:
            picture = load_picture(file, side)
        url = f"data:image/jpeg;base64,{b64encode(thumbnail(picture.rgb, side)).decode()}"
        return Json({"width": picture.width, "height": picture.height, "url": url})

    return await Library.of(request).thumbnailers.run(paint)


async def _jpeg(
    request: Request, id: int, options: FrameOptions, paint: Callable[[Entry, str], bytes]
) -> Response:
    """A browser that has the picture already is told so, and nothing is decoded."""
    library = Library.of(request)

    def answer() -> Response:
        entry = library.entry(id)
        library.require_content(entry, options.digest)
        version = originals.version_of(entry)
        etag = "-".join(map(str, (version, *options.model_dump(exclude={"digest"}).values())))
        headers = {"etag": f'"{etag}"', "cache-control": "private, no-cache"}
        if request.headers.get("if-none-match") == headers["etag"]:
            return Response(status_code=304, headers=headers)
        return Response(paint(entry, version), headers=headers, media_type="image/jpeg")

    return await library.thumbnailers.run(answer)


def _descriptor(index: Index, file: IO[bytes], region: Region | None, frame: int = 0) -> Json:
    picture = load_picture(file, index.model.max_side, region=region, frame=frame)
    codes = describe(picture.rgb, index.model.parameters)
    return Json({"codes": codes.tolist(), "colours": COLOUR_NAMES})
