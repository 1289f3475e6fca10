"""Choosing what is indexed."""

import os
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from comosearch.common.errors import ComoError, InputError
from comosearch.model.siglip import weights
from comosearch.web import answers, disk
from comosearch.web.guard import require_control
from comosearch.web.library import Library
from comosearch.web.options import DiskOptions, FolderChoice
from comosearch.web.responses import Json, failures

router = APIRouter(
    tags=["Changes"], dependencies=[Depends(require_control)], responses=failures(415)
)


@router.get("/disk", response_model=answers.Listing)
def list_disk(options: Annotated[DiskOptions, Query()]) -> Json:
    """The folders in one of this machine's, or with no path the usual places for pictures."""
    return Json(disk.listing(options.path) if options.path else disk.usual_places())


@router.post("/folders", status_code=202, response_model=answers.Folder)
def add_folder(request: Request, choice: FolderChoice) -> Json:
    """Start to index a folder, and follow it from now on. `/api/status` tells how it goes."""
    folder = disk.existing_folder(choice.path)
    Library.of(request).upkeep.add(folder)
    return Json(answers.folder_json(folder), 202)


@router.post("/folders/remove", response_model=answers.Removed)
def remove_folder(request: Request, choice: FolderChoice) -> Json:
    """Drop a folder from the index, never from the disk."""
    if not os.path.isabs(choice.path):
        raise InputError("Give the folder's whole path.")
    return Json({"removed": Library.of(request).upkeep.remove(choice.path)})


@router.post("/refresh", status_code=202, response_model=answers.Answer)
def refresh(request: Request) -> Json:
    """Start to bring the index up to date with its folders."""
    Library.of(request).upkeep.refresh()
    return Json({}, 202)


@router.get("/semantic", response_model=answers.SemanticNeeds)
def check_semantic() -> Json:
    """What it takes to switch on search by meaning."""
    try:
        weights.require_runtime()
    except ComoError as error:
        return Json({"download_megabytes": weights.DOWNLOAD_MEGABYTES, "obstacle": str(error)})
    megabytes = 0 if weights.is_prepared(weights.VOCABULARY) else weights.DOWNLOAD_MEGABYTES
    return Json({"download_megabytes": megabytes, "obstacle": None})


@router.post("/semantic", status_code=202, response_model=answers.Answer)
def switch_on_semantic(request: Request) -> Json:
    """Start to upgrade the index to the semantic preset, and download its model if need be."""
    Library.of(request).upkeep.upgrade("semantic")
    return Json({}, 202)
