"""What the API gives, as its OpenAPI document shows it."""

import os
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from comosearch.common.text import encodable, printable
from comosearch.images import Region
from comosearch.index import Entry, Index, Info, Label, Problem
from comosearch.index.filters import Where
from comosearch.index.results import Point, Relation


class Answer(BaseModel):
    """These only describe answers. Sending plain dictionaries spares validating each one."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Failure(Answer):
    detail: str
    """What went wrong, for a person to read."""


class Image(Answer):
    id: int
    path: str
    """As `como --json` prints it: a byte that is not UTF-8 is a lone surrogate."""
    name: str
    """The file's name, safe to show: odd bytes and control characters are spelt out."""
    folder: str
    """The file's folder, safe to show."""
    width: int
    height: int
    size: int
    """Of the file, in bytes."""
    digest: str
    """Of the file's content, when it was indexed."""
    taken: str | None
    """When, by the camera's clock, in ISO 8601."""
    camera: str | None
    frame: int
    """Which page, or which frame of an animation, counted from 0."""


def image_json(entry: Entry) -> dict[str, Any]:
    """An `Image`, or for a hit a `FoundImage`."""
    return {**entry.to_dict(), **_shown(entry.path)}


def _shown(path: str) -> dict[str, str]:
    folder, name = os.path.split(path)
    return {"name": printable(name), "folder": printable(folder)}


class LabelledImage(Image):
    labels: list[Label]
    """Outlines are polygons, with x and y from 0 to 1 across the upright picture."""


class FoundImage(Image):
    score: Annotated[float, Field(ge=0, le=1)]
    confirmed: bool
    """Whether geometry showed that both pictures hold the same thing."""
    outline: list[Point] | None
    """If confirmed: the query's corners, clockwise from its top left, in this image's pixels."""
    box: Region | None
    """The part of this image that the outline covers, as x, y, width, height."""


class Results(Answer):
    query: str
    """The upload's name, the indexed image's path, the phrase or the keyword."""
    hits: list[FoundImage]
    unseen: int = 0
    """With `text`: how many images have not been described for it yet."""
    undated: int = 0
    """With `since` or `until`: how many images they left out for having no date."""


class Page(Answer):
    total: int
    """How many there are on all pages."""
    revision: int
    """Of the index. It grows whenever a file is added, edited, moved or removed."""
    undated: int = 0
    """With `since` or `until`: how many images they left out for having no date."""


def undated_json(index: Index, where: Where, keyword: str | None = None) -> dict[str, int]:
    if where.get("since") is None and where.get("until") is None:
        return {}
    return {"undated": index.undated(keyword=keyword, **where)}


class ImagePage(Page):
    images: list[Image]


class Activity(Answer):
    task: str
    done: int
    total: int
    """0 while it is not known."""


class Member(Image):
    relation: Relation
    reason: str
    """Why the keeper is the keeper, or how another file differs from it."""
    removable: bool
    placement: list[list[float]] | None
    """A 3 × 3 matrix from this picture to the keeper, each running from -0.5 to 0.5."""
    outline: list[Point] | None
    """This picture's corners, clockwise from its top left, in the keeper's pixels."""


class Regrouped(Answer):
    groups: list[list[Member]]
    """Each has its keeper first."""


class GroupPage(Page, Regrouped):
    keys: list[str]
    """One for each group, to act on it by."""
    spare_files: int
    """How many files are removable, on all pages."""
    spare_bytes: int
    outdated: bool
    """Whether a new run could find other groups."""
    update: Activity | None
    """How far that run has come, if it has begun."""
    can_undo: bool


class Pending(Activity):
    revision: int
    """Pass this when you ask again."""


class Preview(Answer):
    width: int
    """Of the upright picture at full size, which regions refer to."""
    height: int
    url: str
    """A reduced JPEG, as a `data:` URL."""


class Descriptor(Answer):
    codes: list[int]
    """CoMo's 144 bins, from 0 to 7, at 24 × texture class + colour."""
    colours: list[str]
    """The names of the 24 colours."""


class Keyword(Answer):
    keyword: str
    images: int


class Keywords(Answer):
    keywords: list[Keyword]


@dataclass(frozen=True)
class Facts(Info):
    """Facts about the index, and the limits on an upload."""

    revision: int
    max_upload_bytes: int
    max_upload_pixels: int


class Health(Answer):
    status: Literal["ok"]
    revision: int


class Folder(Answer):
    path: str
    """To pass back. A byte that is not UTF-8 is spelt out, as `\\udce9`."""
    name: str


def folder_json(path: str) -> dict[str, Any]:
    return {"path": encodable(path), "name": printable(os.path.basename(path) or path)}


def path_from(text: str) -> str:
    """The path that `folder_json` spelt out. Where a backslash parts folders, none needs it."""
    spelt_out = r"\\u(dc[89a-f][0-9a-f])"
    return re.sub(spelt_out, lambda code: chr(int(code[1], 16)), text) if os.sep == "/" else text


class CountedFolder(Folder):
    images: int


class Folders(Answer):
    trail: list[Folder]
    """From the outermost indexed folder down to the one asked about."""
    folders: list[CountedFolder]


class Listing(Answer):
    trail: list[Folder]
    """From the top of the drive down to the folder asked about."""
    folders: list[Folder]
    pictures: int
    """How many files directly in it have a picture's suffix."""


class Removed(Answer):
    removed: int


class Month(Answer):
    month: str | None
    """Such as 2019-07, or null for the images with no date."""
    images: int


class Months(Answer):
    months: list[Month]


class Skipped(Answer):
    path: str
    name: str
    folder: str
    reason: str


def problem_json(problem: Problem) -> dict[str, str]:
    return {"path": problem.path, **_shown(problem.path), "reason": printable(problem.reason)}


class Cleaning(Answer):
    files: int
    bytes: int
    plan: str
    """Names these files."""
    folders: list[str]
    """The holding folders."""
    left_files: int
    left: list[Skipped]
    """The first of the files that were left where they are."""


class Undone(Cleaning, Regrouped):
    """The files that were put back, and the first of the groups as it was."""


class SkippedPage(Answer):
    total: int
    files: list[Skipped]
    left_out: str
    """Such as "212 videos (mp4, mov)", once the server has walked the folders."""


class SemanticNeeds(Answer):
    download_megabytes: int
    obstacle: str | None
    """What must be installed first, if anything."""


class FollowedFolder(Folder):
    in_reach: bool


class Status(Answer):
    version: str
    images: int
    preset: str
    reads_text: bool
    """Whether a search takes a phrase."""
    folders: list[FollowedFolder]
    watching: bool
    """Whether the server keeps the index up to date."""
    activity: Activity | None
    trouble: str | None
    """Why its indexing last failed."""
    read_only: str | None
    """Why this client may not change anything, if it may not."""
