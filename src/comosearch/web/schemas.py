"""What the API takes and gives, as its OpenAPI document shows it."""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic_core import PydanticCustomError

from comosearch.common.text import printable
from comosearch.images import Region
from comosearch.index import Entry, Info, Label
from comosearch.index.filters import Where
from comosearch.index.results import Point
from comosearch.web import limits

_REGION = r"^-?[0-9]{1,9},-?[0-9]{1,9},[1-9][0-9]{0,8},[1-9][0-9]{0,8}$"

Count = Annotated[int, Field(ge=1, le=limits.PAGE)]
Offset = Annotated[int, Field(ge=0)]


class Options(BaseModel):
    """Query parameters. A misspelt one is an error."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class RegionOptions(Options):
    region: Annotated[str, Field(pattern=_REGION)] | None = None
    """Use only this box of the upright picture: `x,y,width,height`, in its full-size pixels."""

    @field_validator("region", mode="wrap")
    @classmethod
    def _explain(cls, text: object, validate: Any) -> str | None:
        try:
            return validate(text)
        except ValueError:
            message = "Give x,y,width,height, with sides above 0, such as 40,60,300,200"
            raise PydanticCustomError("region", message) from None

    @property
    def box(self) -> Region | None:
        if self.region is None:
            return None
        x, y, width, height = map(int, self.region.split(","))
        return x, y, width, height


class FilterOptions(Options):
    model_config = ConfigDict(populate_by_name=True)

    within: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = Field(None, alias="in")
    """Only files in this folder."""
    since: str | None = None
    """Only pictures taken from this year, month or day on: 2019, 2019-07 or 2019-07-14."""
    until: str | None = None
    """Only pictures taken by the end of this year, month or day."""

    @property
    def where(self) -> Where:
        return {"within": self.within, "since": self.since, "until": self.until}


class SearchOptions(RegionOptions, FilterOptions):
    k: Count = 10
    """How many hits."""
    offset: Offset = 0
    """How many of the best hits to skip."""
    keyword: str | None = None
    """Only images that are tagged with this word."""
    min_score: Annotated[float, Field(ge=0, le=1)] = 0
    """Drop weaker hits."""


class IndexedSearchOptions(SearchOptions):
    id: int | None = None
    """The indexed image to search by."""


class PageOptions(FilterOptions):
    offset: Offset = 0
    limit: Count = 100


class DuplicatesOptions(PageOptions):
    similar: bool = False
    """Also group separate shots of one thing."""
    wait: Annotated[float, Field(ge=0, le=3600)] | None = None
    """Answer 202 if the groups are not ready after this many seconds."""
    revision: Offset | None = None
    """Accept groups from this revision on, although the index has changed since."""


class ThumbnailOptions(Options):
    size: Annotated[int, Field(ge=16, le=limits.THUMBNAIL_SIDE)] = 256
    """The most pixels on the longer side."""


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
    folder, name = os.path.split(entry.path)
    return {**entry.to_dict(), "name": printable(name), "folder": printable(folder)}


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
    """The upload's name, the indexed image's path, or the keyword."""
    hits: list[FoundImage]
    undated: int = 0
    """With `since` or `until`: how many images they left out for having no date."""


class Page(Answer):
    total: int
    """How many there are on all pages."""
    revision: int
    """Of the index. It grows whenever a file is added, edited, moved or removed."""
    undated: int = 0
    """With `since` or `until`: how many images they left out for having no date."""


class ImagePage(Page):
    images: list[Image]


class GroupPage(Page):
    groups: list[list[Image]]
    """Each has its best copy first."""
    spare_files: int
    """How many files there are beside the best copies, on all pages."""
    spare_bytes: int


class Pending(Answer):
    revision: int
    """Pass this when you ask again."""
    task: str
    done: int
    total: int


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
