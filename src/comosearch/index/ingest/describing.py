"""From a file to its features: the work that threads, or a cluster's workers, share out."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from functools import partial
from io import BytesIO
from itertools import islice
from typing import IO, TYPE_CHECKING, NamedTuple, TypeVar

from comosearch.common.errors import ImageError
from comosearch.common.stamps import Stamp
from comosearch.common.work import map_threads
from comosearch.images import (
    MAX_FRAMES,
    READER,
    Header,
    Picture,
    load_frames,
    load_picture,
    read_header,
)
from comosearch.images.reading import explained, open_file, read_file
from comosearch.index.store.contents import Frame

if TYPE_CHECKING:
    from comosearch.model import Features, Model
    from comosearch.model.model import Inputs

Item = TypeVar("Item")


class Job(NamedTuple):
    path: str
    known: "dict[int, Features] | None" = None
    """The records that its frames have already, by the frame's number."""
    digest: bytes | None = None
    """Of the content that they were made from."""
    stamp: Stamp | None = None
    """While the file has it, it holds that content."""
    reader: int = READER
    """The one that gave the pixels for those records."""


class Described(NamedTuple):
    digest: bytes
    header: Header
    frames: dict[int, Frame]
    shortfall: str | None
    """Why some of its frames cannot be found, if that is so."""


class Failed(NamedTuple):
    reason: str
    lasting: bool
    """The content is at fault, so there is no use in trying again until it changes."""


Describer = Callable[["Model", Iterable[Job]], Iterable[Described | Failed]]
"""Describes files, and yields the results in order."""


def describe_on_threads(
    model: "Model", jobs: Iterable[Job], threads: int | None = None
) -> Iterator[Described | Failed]:
    batches = in_batches(jobs, model.batch_size)
    for results in map_threads(partial(describe_files, model), batches, threads):
        yield from results


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def describe_files(model: "Model", jobs: Sequence[Job]) -> list[Described | Failed]:
    """Compute the records that each file's frames lack."""
    results: list[Described | Failed] = []

    def frames() -> "Iterator[tuple[Features, Inputs]]":
        for job in jobs:
            try:
                results.append((yield from _read(model, job)))
            except ImageError as error:
                results.append(Failed(error.reason, error.lasting))

    # Frames are described as they are read, so a long file is never held whole.
    for batch in in_batches(frames(), model.batch_size):
        model.complete(*zip(*batch, strict=True))
    return results


def _read(model: "Model", job: Job) -> "Generator[tuple[Features, Inputs], None, Described]":
    """Yield each frame's features, for the caller to complete, with the pixels that it needs."""
    frames, damaged = {}, dict[int, ImageError]()
    with explained(), ExitStack() as stack:
        stamp = Stamp.of(job.path)
        digest = job.digest if job.stamp and job.stamp.matches(stamp) else None
        file = stack.enter_context((open_file if digest else read_file)(job.path))
        header, digest = read_header(file), digest or digest_of(file)
        if job.digest not in (None, digest):
            raise ImageError("it has changed since it was indexed", lasting=False)
        known = (job.known or {}) if job.reader >= header.revised_in else {}
        if header.frame_count == 1 and known.get(0, {}).keys() >= model.extractors.keys():
            frames[0] = Frame(header.width, header.height, dict(known[0]))
            yield frames[0].features, {}
        else:
            for number, picture in load_frames(file, model.max_side, on_skip=damaged.__setitem__):
                features = dict(known.get(number, {}))
                frames[number] = Frame(picture.width, picture.height, features)
                load = partial(_load_again, file, job.path, number)
                yield (
                    features,
                    model.inputs(picture, load, model.extractors.keys() - features.keys()),
                )
        if Stamp.of(job.path) != stamp:
            raise ImageError("it changed while it was being read", lasting=False)
    return Described(digest, header, frames, _shortfall(header, damaged))


def _load_again(file: IO[bytes], path: str, frame: int, side: int) -> Picture:
    """Through another file object, since a decoder is still at work on this one."""
    return load_picture(copy(file) if isinstance(file, BytesIO) else path, side, frame=frame)


def _shortfall(header: Header, damaged: dict[int, ImageError]) -> str | None:
    noun, gaps = "frame" if header.animated else "page", []
    if damaged:
        first = min(damaged)
        others = f", nor can {len(damaged) - 1:,} more" if len(damaged) > 1 else ""
        gaps.append(f"{noun} {first + 1} cannot be read{others}: {damaged[first].reason}")
    if header.frame_count > MAX_FRAMES and not header.animated:
        gaps.append(f"only the first {MAX_FRAMES:,} of its {header.frame_count:,} pages are read")
    if header.broken:
        gaps.append(f"it breaks off after {noun} {header.frame_count:,}")
    return "; ".join(gaps) or None


def digest_file(path: str) -> bytes | None:
    """What identifies a file's content, or None if it cannot be read."""
    try:
        with open_file(path) as file:
            return digest_of(file)
    except OSError:
        return None


def digest_of(file: IO[bytes]) -> bytes:
    if isinstance(file, BytesIO):  # `file_digest` would have it copied.
        return hashlib.sha256(file.getvalue()).digest()[:16]
    file.seek(0)
    return hashlib.file_digest(file, "sha256").digest()[:16]  # type: ignore[call-overload]
