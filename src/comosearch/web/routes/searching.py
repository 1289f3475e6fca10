"""Searching by a picture, a part of one, a phrase or a keyword."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request

from comosearch.common.errors import InputError
from comosearch.images import Source, load_picture
from comosearch.index import Entry, Index
from comosearch.web import answers, limits
from comosearch.web.answers import image_json, undated_json
from comosearch.web.library import Library
from comosearch.web.options import IndexedSearchOptions, SearchOptions
from comosearch.web.responses import READS_A_FILE, Json
from comosearch.web.uploads import TAKES_AN_UPLOAD, read_upload

router = APIRouter(tags=["Search"])


@router.post("/search", response_model=answers.Results, **TAKES_AN_UPLOAD)
async def search_by_upload(request: Request, options: Annotated[SearchOptions, Query()]) -> Json:
    """The images most like an upload, or a region of it. Options may be form fields too."""
    library, upload = Library.of(request), await read_upload(request)
    options = upload.completing(options)

    def search() -> Json:
        with upload.opened() as file:
            return _results(library.index, upload.name, file, options)

    return await library.searchers.run(search)


@router.get("/search", response_model=answers.Results, responses=READS_A_FILE)
async def search_by_id_or_keyword(
    request: Request, options: Annotated[IndexedSearchOptions, Query()]
) -> Json:
    """The images most like an indexed one, or a region of it; or those that fit some words."""
    library = Library.of(request)

    def search() -> Json:
        if options.id is None:
            words = options.keyword if options.text is None else options.text
            if words is None or options.region is not None:
                raise InputError("Give the id of an image, or a text or keyword and no region.")
            return _results(library.index, words, None, options)
        entry = replace(library.entry(options.id), frame=options.frame)
        if options.box is None:  # The stored features serve, even while the file is out of reach.
            return _results(library.index, entry.path, entry, options)
        with library.opened(entry, options.digest) as file:
            frame = load_picture(file, frame=entry.frame).rgb if entry.frame else file
            return _results(library.index, entry.path, frame, options)

    return await library.searchers.run(search)


def _results(index: Index, name: str, query: Source | Entry | None, options: SearchOptions) -> Json:
    if (query is not None or options.text is not None) and options.offset > limits.SEARCH_OFFSET:
        raise InputError(
            f"A search by picture or phrase skips at most {limits.SEARCH_OFFSET:,} hits."
        )
    hits = index.search(
        query,
        options.k,
        text=options.text,
        region=options.box,
        keyword=options.keyword,
        min_score=options.min_score,
        offset=options.offset,
        **options.where,
    )
    passed_over = undated_json(index, options.where, options.keyword)
    if options.text is not None:
        passed_over["unseen"] = index.unseen(keyword=options.keyword, **options.where)
    return Json({"query": name, "hits": list(map(image_json, hits)), **passed_over})
