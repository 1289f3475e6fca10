"""Camera RAW files, through rawpy and LibRaw."""

import os
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from itertools import islice
from typing import IO, Any

from PIL import Image
from PIL.ExifTags import Base

from comosearch.common.arrays import scaled_size
from comosearch.common.errors import ImageError
from comosearch.images.decoders.base import Decoder, library, require_formats_extra
from comosearch.images.decoders.boxes import boxes, boxes_by_kind
from comosearch.images.decoders.memory import InMemory
from comosearch.images.decoders.pillow import Jpeg
from comosearch.images.decoders.tiff import Directory, directories
from comosearch.images.metadata import Metadata, block_metadata, tiff_metadata

_ENOUGH = 1024  # Pixels along the longer side.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # By LibRaw's `flip`.
_SENSOR_PHOTOMETRICS = (32803, 34892)
_SENSOR_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
_PIECES = ((Base.StripOffsets, Base.StripByteCounts), (Base.TileOffsets, Base.TileByteCounts))
_CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")


class Raw(Decoder):
    """The camera's own preview where that is large enough, or else the developed sensor data.

    Either way, the size is the sensor's.
    """

    format, partial = "RAW", True
    _preview: Decoder | None = None

    def __init__(self, file: IO[bytes]) -> None:
        require_formats_extra("rawpy")
        self._rawpy, self._file = library("rawpy"), file
        _require_whole(file)
        try:
            self._raw = self._rawpy.imread(_path_or_rewound(file))
        except self._rawpy.LibRawFileUnsupportedError as error:
            # Not lasting: a later LibRaw may know the camera.
            raise ImageError("not a RAW file that this version of LibRaw knows") from error
        sizes = self._raw.sizes
        width, height = sizes.width, sizes.height
        if sizes.pixel_aspect > 1:
            width = round(width * sizes.pixel_aspect)
        elif sizes.pixel_aspect > 0:
            height = round(height / sizes.pixel_aspect)
        self.stored_size = self._sensor_size = width, height
        self.orientation = _ORIENTATIONS[sizes.flip & 7]
        self._embedded = self._embedded_preview()
        if self._embedded and max(self._embedded.stored_size) >= min(_ENOUGH, max(self.size) // 2):
            self._adopt(self._embedded)

    @property
    def pixels_held(self) -> int:
        if self._preview:
            return self._preview.pixels_held
        return (2 if self._halved else 4) * super().pixels_held

    def draft(self, spare: float) -> None:
        super().draft(spare)
        if self._preview:
            self._preview.draft(max(1, spare * max(self._preview.size) / max(self.size)))

    def decode(self) -> Image.Image:
        if self._preview:
            try:
                return self._preview.decode()
            except OSError:  # The sensor's data may be sound, and can stand in if it has the shape.
                if abs(_aspect(self.stored_size) / _aspect(self._sensor_size) - 1) > 0.02:
                    raise
        try:
            pixels = self._raw.postprocess(
                half_size=self._halved, use_camera_wb=True, user_flip=0, gamma=(2.4, 12.92)
            )
        except self._rawpy.LibRawUnsufficientMemoryError as error:
            raise MemoryError from error
        except self._rawpy.LibRawFileUnsupportedError as error:
            raise ImageError("this version of LibRaw cannot unpack it") from error
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)

    def metadata(self) -> Metadata:
        own = _metadata(self._file)
        tags = {**(self._embedded.metadata().exif if self._embedded else {}), **own.exif}
        found = replace(own, exif=tags)
        if found.taken:
            return found
        # No editor saves over a RAW file, so its plain date is the camera's.
        return replace(own, exif={**tags, Base.DateTimeOriginal: own.exif.get(Base.DateTime)})

    @property
    def _halved(self) -> bool:
        return self._spare >= 2 or max(self.size) >= 2 * _ENOUGH

    def _embedded_preview(self) -> Decoder | None:
        with suppress(self._rawpy.LibRawError, NotImplementedError, SyntaxError, OSError):
            kind, data = self._raw.extract_thumb()
            if kind == self._rawpy.ThumbFormat.JPEG:
                return Jpeg(BytesIO(data))
            return InMemory.of_array(data)
        self._raw = self._rawpy.imread(_path_or_rewound(self._file))  # An error may have closed it.
        return None

    def _adopt(self, preview: Decoder) -> None:
        """Take the preview's shape, since a camera may crop it or have turned it already."""
        (width, height), (full_width, full_height) = preview.stored_size, self.stored_size
        if self.orientation >= 5 and (width - height) * (full_width - full_height) < 0:
            self.orientation, full_width, full_height = 1, full_height, full_width
        scale = min(full_width / width, full_height / height)
        self._preview = preview
        if scale < 1.05:  # The sensor has only a margin more.
            self.stored_size = width, height
        elif abs(_aspect((width, height)) / _aspect((full_width, full_height)) - 1) < 0.01:
            self.stored_size = full_width, full_height
        else:
            self.stored_size = scaled_size(width, height, scale)


def holds_sensor_data(file: IO[bytes]) -> bool:
    """Whether a file laid out as a TIFF is a RAW file. Most are, with a small preview first."""
    return any(
        Base.DNGVersion in tags
        or tags.get(Base.PhotometricInterpretation) in _SENSOR_PHOTOMETRICS
        or tags.get(Base.Compression) in _SENSOR_COMPRESSIONS
        for tags in _first_directories(file)
    )


def _aspect(size: tuple[int, int]) -> float:
    return size[0] / size[1]


def _first_directories(file: IO[bytes]) -> list[Directory]:
    """The first directory and its children, or none if the file is not laid out as a TIFF."""
    found: list[Directory] = []
    with suppress(SyntaxError):
        found += islice(directories(file), 1)
    for offset in _numbers(found[0].get(Base.SubIFDs))[:8] if found else ():
        found += islice(directories(file, offset), 1)
    return found


def _numbers(value: Any) -> list[int]:
    values = value if isinstance(value, tuple) else (value,)
    return [number for number in values if isinstance(number, int)]


def _require_whole(file: IO[bytes]) -> None:
    """Refuse a cut-off DNG, whose preview may well be intact. Makers' own formats count loosely."""
    found, length = _first_directories(file), file.seek(0, os.SEEK_END)
    for tags in found if found and Base.DNGVersion in found[0] else ():
        for offsets, counts in _PIECES:
            pieces = zip(_numbers(tags.get(offsets)), _numbers(tags.get(counts)), strict=False)
            if (missing := max(map(sum, pieces), default=0) - length) > 0:
                raise OSError(f"{missing} bytes are missing")


def _path_or_rewound(file: IO[bytes]) -> str | IO[bytes]:
    """From a path, LibRaw reads only what it needs. From a file, rawpy reads it all."""
    with suppress(AttributeError, OSError, UnicodeError):
        if isinstance(name := file.name, str) and name.encode():
            same = os.path.samestat(os.stat(name), os.fstat(file.fileno()))
            if same and (os.name == "nt" or os.fsencode(name) == name.encode()):
                return name
    file.seek(0)
    return file


def _metadata(file: IO[bytes]) -> Metadata:
    file.seek(0)
    start = file.read(8)
    if start.startswith((b"II*\0", b"MM\0*")):
        return tiff_metadata(file)
    if start.startswith((b"II", b"MM")):  # Olympus and Panasonic change only TIFF's magic number.
        magic = b"II*\0" if start.startswith(b"II") else b"MM\0*"
        return block_metadata(magic + start[4:] + file.read(2 << 20))
    tags: dict[int, Any] = {}
    if start.endswith(b"ftyp") and (movie := boxes_by_kind(file).get(b"moov")):
        for box in boxes(file, movie):  # A CR3 has each EXIF directory in a box of its own.
            if box.kind == b"uuid" and box.read(file, 16) == _CANON_UUID:
                for part in boxes(file, box, skip=16):
                    if part.kind in (b"CMT1", b"CMT2"):
                        tags.update(block_metadata(part.read(file)).exif)
    return Metadata(tags)
