"""What the API takes, as its OpenAPI document shows it."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator
from pydantic_core import PydanticCustomError

from comosearch.images import Region
from comosearch.index.filters import Where
from comosearch.web import limits
from comosearch.web.answers import path_from

_REGION = r"^-?[0-9]{1,9},-?[0-9]{1,9},[1-9][0-9]{0,8},[1-9][0-9]{0,8}$"

Count = Annotated[int, Field(ge=1, le=limits.PAGE)]
Offset = Annotated[int, Field(ge=0)]
Path = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=32_767), AfterValidator(path_from)]
Key = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Options(BaseModel):
    """Query parameters, or a JSON body. A misspelt one is an error."""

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


class FrameOptions(Options):
    frame: Annotated[int, Field(ge=0, le=2**31)] = 0
    """Which page, or which frame of an animation, counted from 0."""
    digest: Digest | None = None
    """Answer 409 rather than read a file whose content is not this."""


class FrameRegionOptions(FrameOptions, RegionOptions):
    pass


class FilterOptions(Options):
    model_config = ConfigDict(populate_by_name=True)

    within: Path | None = Field(None, alias="in")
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
    text: Annotated[str, Field(max_length=2000)] | None = None
    """An English phrase, alone or beside a picture. It needs the semantic preset."""
    min_score: Annotated[float, Field(ge=0, le=1)] | None = None
    """Drop weaker hits. Without it, a phrase that fits no picture has no hits."""


class IndexedSearchOptions(FrameOptions, SearchOptions):
    id: int | None = None
    """The indexed image to search by."""


class PageOptions(Options):
    offset: Offset = 0
    limit: Count = 100


class ListOptions(FilterOptions, PageOptions):
    order: Literal["path", "newest"] = "path"
    """`newest` goes by the date taken, and puts images without one last."""


class GroupingOptions(FilterOptions):
    similar: bool = False
    """Also group separate shots of one thing."""
    prefer: Path | None = None
    """Of equally good files, keep the one in this folder."""


class DuplicatesOptions(GroupingOptions, PageOptions):
    patched: bool = False
    """While the groups are found again, answer with the last ones, less what has changed."""
    wait: Annotated[float, Field(ge=0, le=3600)] | None = None
    """Answer 202 if the groups are not ready after this many seconds."""
    revision: Offset | None = None
    """Accept groups from this revision on, although the index has changed since."""


class GroupChoice(GroupingOptions):
    """With the options that the group was listed by."""

    group: Key
    """One of the list's `keys`."""


class MemberChoice(GroupChoice):
    id: int


class CleanChoice(GroupingOptions):
    """With the options that the groups were listed by."""

    group: Key | None = None
    """One of the list's `keys`. Without it, every group."""
    ids: list[int] | None = None
    """Only these files."""
    copies: bool = False
    """Resized and re-encoded copies too, not only identical files."""
    apply: bool = False
    plan: Key | None = None
    """From the same call without `apply`: answer 409 rather than move any other files."""


class SizeOptions(Options):
    size: Annotated[int, Field(ge=limits.SMALLEST_SIDE, le=limits.THUMBNAIL_SIDE)] = 256
    """The most pixels on the longer side."""


class ThumbnailOptions(FrameOptions, SizeOptions):
    pass


class DiskOptions(Options):
    path: Path | None = None


class FolderChoice(Options):
    path: Path
