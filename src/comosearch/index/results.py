"""What an index hands back."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from comosearch.common.skipping import Problem as Problem
from comosearch.images.left_out import LeftOut

Point = tuple[float, float]
Relation = Literal["keeper", "identical", "copy", "edit", "unchecked", "similar"]
CHOSEN = "your choice"
"""The reason of a keeper that the user chose."""
Status = Literal["identical", "copy", "variant", "new", "unread"]


@dataclass(frozen=True, slots=True)
class Entry:
    """An indexed file."""

    id: int
    path: str
    width: int
    height: int
    size: int
    """Of the file, in bytes."""
    _: KW_ONLY
    digest: str = ""
    """Of the file's content, which is what an index knows a picture by."""
    taken: str | None = None
    """When, by the camera's clock, in ISO 8601."""
    camera: str | None = None
    frame: int = 0
    """Which page, or which frame of an animation, counted from 0."""

    def __fspath__(self) -> str:
        """An entry serves wherever a path or a picture does."""
        return self.path

    def to_dict(self) -> dict[str, object]:
        """The form that the command line and the web API print."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True, slots=True)
class Hit(Entry):
    """An indexed file that a search found."""

    score: float
    """From 0 to 1. It depends on the two pictures alone, not on the rest of the collection."""
    confirmed: bool = False
    """Whether geometry showed that both pictures hold the same thing."""
    outline: tuple[Point, ...] | None = None
    """If confirmed: the query's corners, clockwise from its top left, in this picture's pixels."""

    @classmethod
    def of(cls, entry: Entry, score: float, outline: tuple[Point, ...] | None = None) -> "Hit":
        """A hit is confirmed if it has an `outline`."""
        return cls(
            *(entry.id, entry.path, entry.width, entry.height, entry.size),
            *(score, outline is not None, outline),
            digest=entry.digest,
            taken=entry.taken,
            camera=entry.camera,
            frame=entry.frame,
        )

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """The part of this picture that the outline covers, as x, y, width, height."""
        if self.outline is None:
            return None
        xs = [round(min(max(x, 0), self.width)) for x, _ in self.outline]
        ys = [round(min(max(y, 0), self.height)) for _, y in self.outline]
        return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)

    def to_dict(self) -> dict[str, object]:
        return Entry.to_dict(self) | {"box": self.box}


@dataclass(frozen=True, slots=True)
class Duplicate(Entry):
    """A file in a group, and what it is to the group's keeper."""

    relation: Relation
    reason: str
    """Why the keeper is the keeper, or how another file differs from it."""
    removable: bool = False
    """Whether removing it loses nothing, and frees its space."""
    placement: tuple[tuple[float, ...], ...] | None = None
    """A 3 × 3 matrix from this picture to the keeper, each running from -0.5 to 0.5."""
    outline: tuple[Point, ...] | None = None
    """This picture's corners, clockwise from its top left, in the keeper's pixels."""


class Group(list[Duplicate]):
    """The files of one picture, the keeper first."""

    @property
    def reclaimable(self) -> int:
        """The bytes of the removable files."""
        return sum(file.size for file in self if file.removable)

    def to_dict(self) -> dict[str, object]:
        return {
            "paths": [file.path for file in self],
            "files": [file.to_dict() for file in self],
            "reclaimable": self.reclaimable,
        }


@dataclass(frozen=True)
class Checked:
    """Whether the library has a file."""

    path: str
    status: Status
    match: str | None = None
    """The library's file, unless the status is "new" or "unread"."""
    reason: str = ""


@dataclass
class CleanReport:
    """The files that are set aside or put back, or that would be."""

    paths: list[str] = field(default_factory=list)
    """Their own places, in the library."""
    bytes: int = 0
    left: list[Problem] = field(default_factory=list)
    """Files that were left where they are, and why."""
    folders: list[str] = field(default_factory=list)
    """The holding folders."""

    @property
    def files(self) -> int:
        return len(self.paths)

    def add(self, path: str, size: int, folder: str) -> None:
        self.paths.append(path)
        self.bytes += size
        if folder not in self.folders:
            self.folders.append(folder)


@dataclass(frozen=True)
class Label:
    """A keyword of a picture, and the regions that it names."""

    keyword: str
    confidence: float
    outlines: list[list[Point]] = field(default_factory=list)
    """Polygons, with x and y from 0 to 1 across the upright picture."""


@dataclass
class IndexReport:
    """What one run of `Index.add` did, in files."""

    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: list[Problem] = field(default_factory=list)
    offline: list[Problem] = field(default_factory=list)
    """Folders that were out of reach, and kept their entries."""
    incomplete: list[Problem] = field(default_factory=list)
    """Files that were read in this run, but not to their last page or frame."""
    left_out: LeftOut = field(default_factory=LeftOut)


@dataclass
class UpgradeReport:
    """What one run of `Index.upgrade` did."""

    images: int
    """How many files the index holds."""
    preset: str
    upgraded: int = 0
    """How many of them gained features or facts in this run."""
    waiting: int = 0
    """How many are out of reach. They stay findable, and catch up when they are back."""
    skipped: list[Problem] = field(default_factory=list)
    incomplete: list[Problem] = field(default_factory=list)
    """Files that could not be read to their last page or frame."""
    saved_model: str | None = None
    """Where the model that the index had is kept, if it was not a shipped one."""


@dataclass
class TagReport:
    """What one run of `Index.tag` did, in files."""

    tagged: int = 0
    unchanged: int = 0
    skipped: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Info:
    """Facts about an index."""

    path: str
    images: int
    preset: str
    format: int
    model: str
    """A digest of the index's own copy of its model."""
    exact: bool
    """False once the collection is large enough to be searched through compressed keys."""
    bytes: int
    folders: list[str]
    skipped: int
    tagged: int
    upgrade: str | None
    """What `como upgrade` would gain, if anything."""
