"""All that a file holds beside its visible pixels.

Whatever is not known to be mere packaging counts as worth keeping.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

import xxhash
from PIL import Image, IptcImagePlugin
from PIL.ExifTags import IFD, Base

from comosearch.images.colours import is_srgb
from comosearch.images.decoders.boxes import boxes
from comosearch.images.encoding import Encoding, encoding_of
from comosearch.images.metadata import text_of
from comosearch.images.reading import Header, opened, read_header

# What an asset is, in words that follow "has".
RAW_DATA = "the camera's raw data"
DEPTH = "more than 8 bits a colour"
ATTACHMENT = "a gain map, video or other attachment"
LAYERS = "layers or channels"
PROFILE = "a colour space"
CAMERA = "camera metadata"
TIMING = "frame timing"
LOCATION = "a location"
RATING = "a rating"
CAPTION = "a caption"
KEYWORDS = "keywords"
OTHER = "metadata"
UNINSPECTED = "a format whose extras cannot be checked"
ANNOTATIONS = frozenset({LOCATION, RATING, CAPTION, KEYWORDS, OTHER})
"""What people add to a file later. The rest is there from the start."""
_DEAREST_FIRST = (
    *(RAW_DATA, LAYERS, ATTACHMENT, DEPTH, LOCATION, RATING, CAPTION, KEYWORDS, CAMERA, PROFILE),
    *(TIMING, OTHER, UNINSPECTED),
)

_PACKAGING_TAGS = frozenset(
    {*range(254, 260), 262, 266, 273, 274, *range(277, 285), 292, 293, 296, 297, 305, 306, 317}
    | {318, 319, 320, *range(322, 326), 338, 339, 347, 513, 514, *range(529, 533), 700, 11}
    | {20752, 20753, 20754, 34665, 34675, 34853, 36864, 36880, 37121, 37122, 37520}
    | {*range(40960, 40964), 40965, 59932, 59933}
)
_TAG_KINDS = {
    **dict.fromkeys((Base.Make, Base.Model), CAMERA),
    **dict.fromkeys((Base.ImageDescription, Base.UserComment, 40091, 40092, 40095), CAPTION),
    **dict.fromkeys((18246, 18249), RATING),
    Base.XPKeywords: KEYWORDS,
    37724: LAYERS,
}
_PACKAGING_PROPERTIES = re.compile(
    r"about|format|CreatorTool|ModifyDate|MetadataDate|(Original)?DocumentID|InstanceID|History"
    r"|DerivedFrom|Orientation|[XY]Resolution|ResolutionUnit|Pixel[XY]Dimension|ColorSpace"
    r"|Image(Width|Length)|ColorMode|ICCProfile|NativeDigest|Compression|PhotometricInterpretation"
)
_PROPERTY_KINDS = {
    **dict.fromkeys(("Rating", "Label", "RatingPercent"), RATING),
    **dict.fromkeys(("description", "title", "Headline"), CAPTION),
    **dict.fromkeys(("subject", "hierarchicalSubject", "Regions"), KEYWORDS),
    **dict.fromkeys(("GPSLatitude", "GPSLongitude"), LOCATION),
    **dict.fromkeys(("Directory", "MotionPhoto", "MicroVideo"), ATTACHMENT),
}
_ENCODER_COMMENT = re.compile(
    rb"CREATOR: gd-jpeg v[\d.]+ \(using IJG JPEG v\d+\), (default quality|quality = \d+)"
    rb"|Lavc[\d.]+|Created with (The )?GIMP|Screenshot|"
)
_PACKAGING_SEGMENTS = (
    *(b"JFIF\0", b"JFXX\0", b"Exif\0", b"ICC_PROFILE\0", b"Adobe", b"Ducky", b"MPF\0"),
    *(b"Photoshop 3.0\0", b"http://ns.adobe.com/xap/1.0/\0"),
)
_PACKAGING_CHUNKS = frozenset(
    b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP sBIT bKGD pHYs tIME hIST eXIf iDOT acTL fcTL "
    b"fdAT orNT vpAg VP8X VP8 VP8L ALPH ANIM ANMF ICCP EXIF XMP".split()
)
_PACKAGING_TEXTS = (b"Software\0", b"date:", b"XML:com.adobe.xmp\0")
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_HEIF_ATTACHMENTS = re.compile(rb"tmap|ster|urn:com:|auxid:2|auxiliary:depth|uri ")


class Asset(NamedTuple):
    """One thing that would be lost with a file."""

    kind: str
    digest: int


@dataclass(frozen=True)
class Inventory:
    header: Header
    assets: frozenset[Asset]
    encoding: Encoding = field(default_factory=Encoding)
    software: str = ""
    rgb_profile: bytes | None = None
    """Empty for sRGB, and None if the samples are not RGB."""

    def kinds_beyond(self, other: "Inventory") -> set[str]:
        """The kinds of asset that this file has and the other lacks."""
        return {asset.kind for asset in self.assets - other.assets}


def dearest(kinds: set[str]) -> str:
    return min(kinds, key=_DEAREST_FIRST.index)


def take_inventory(file: IO[bytes], data: bytes) -> Inventory:
    """Go through a file, whose bytes are `data`. Raises `ImageError` if it is not a picture."""
    header = read_header(file)
    if header.partial or header.format not in _CONTAINERS:
        kind = {"RAW": RAW_DATA, "PSD": LAYERS}.get(header.format, UNINSPECTED)
        return Inventory(header, frozenset({_asset(kind, data)}))
    with opened(file) as decoder:
        try:
            return _inventory(header, decoder, data)
        except MemoryError:
            raise
        except Exception:  # Damaged metadata may still be worth something to its owner.
            return Inventory(header, frozenset({_asset(OTHER, data)}))


def _inventory(header: Header, decoder: Any, data: bytes) -> Inventory:
    encoding = encoding_of(decoder.image, data, decoder.orientation)
    software = text_of(Image.Image.getexif(decoder.image).get(Base.Software))
    found = {*_CONTAINERS[header.format](decoder.image, data), *_described(decoder.image, data)}
    profile = _wide_profile(decoder.image) if decoder.image.mode in ("RGB", "RGBA") else None
    durations = []
    for frame in range(header.frame_count if header.frame_count > 1 else 0):
        if frame:
            decoder.seek(frame)
        if header.animated:
            durations.append(round((decoder.decode().info.get("duration") or 0) / 10))
        else:
            found.update(_CONTAINERS[header.format](decoder.image, data))
            found.update(_described(decoder.image, data))
    if any(durations):
        found.add(_asset(TIMING, durations))
    return Inventory(header, frozenset(found), encoding, software, profile)


def _asset(kind: str, *value: object) -> Asset:
    parts = (part if isinstance(part, bytes) else ascii(part).encode() for part in value)
    return Asset(kind, xxhash.xxh3_128_intdigest(b"\0".join(parts)))


def _described(image: Image.Image, data: bytes) -> Iterator[Asset]:
    """What every format records in the same way. An asset made of `data` is in no other file."""
    exif = Image.Image.getexif(image)  # PNG's own method decodes the pixels first.
    yield from _tags(exif, OTHER)
    yield from _tags(exif.get_ifd(IFD.Exif), CAMERA)
    if location := {tag: value for tag, value in exif.get_ifd(IFD.GPSInfo).items() if tag}:
        yield _asset(LOCATION, sorted(location.items()))
    if xmp := image.info.get("xmp"):
        yield from _properties(xmp)
    if profile := _wide_profile(image):
        yield _asset(PROFILE, profile)
    if image.mode in ("CMYK", "LAB"):
        yield _asset(PROFILE, image.mode)
    if image.mode.startswith(("I", "F")):
        yield _asset(DEPTH, data)


def _wide_profile(image: Image.Image) -> bytes:
    """Its colour profile, unless that is only sRGB's."""
    profile = image.info.get("icc_profile") or b""
    is_usual = re.search(b"s\0?R\0?G\0?B", profile) and is_srgb(profile)
    return b"" if is_usual else profile


def _tags(tags: Mapping[int, Any], usual_kind: str) -> Iterator[Asset]:
    for tag, value in tags.items():
        written = value.encode(errors="replace") if isinstance(value, str) else value
        if tag == Base.UserComment and isinstance(written, bytes):
            written = written.removeprefix(b"ASCII\0\0\0")
        if isinstance(written, bytes) and not (written := written.strip(b"\0 ")):
            continue
        if tag not in _PACKAGING_TAGS:
            yield _asset(_TAG_KINDS.get(tag, usual_kind), tag, written)


def _properties(xmp: bytes | str) -> Iterator[Asset]:
    packet = (xmp if isinstance(xmp, bytes) else xmp.encode()).strip(b"\0 \r\n")
    if b"<!DOCTYPE" in packet:
        raise ValueError("XMP has no entities")
    root = ElementTree.fromstring(packet)
    descriptions = root.findall("{*}RDF/*") or list(root)
    for description in descriptions:
        elements = (
            (child.tag, [part for node in child.iter() for part in _values(node)])
            for child in description
        )
        attributes = ((name, [value]) for name, value in description.items())
        for name, values in (*attributes, *elements):
            local = name.rpartition("}")[2]
            if values and not _PACKAGING_PROPERTIES.fullmatch(local):
                yield _asset(_PROPERTY_KINDS.get(local, OTHER), name, values)


def _values(node: ElementTree.Element) -> list[str]:
    return [text for text in ((node.text or "").strip(), *node.attrib.values()) if text]


def _comment(text: bytes) -> Iterator[Asset]:
    if not _ENCODER_COMMENT.fullmatch(text := text.strip(b"\0 \r\n")):
        yield _asset(CAPTION, text)


def _trailer(rest: bytes) -> Iterator[Asset]:
    if rest.strip(b"\0\xff \r\n"):
        yield _asset(ATTACHMENT, rest)


def _jpeg(image: Image.Image, data: bytes) -> Iterator[Asset]:
    place = 2
    while marker := _JPEG_MARKER.search(data, place):
        code, place = marker[0][1], marker.end()
        if code == 0xD9:
            yield from _trailer(data[place:])
            break
        end = place + max(int.from_bytes(data[place : place + 2]), 2)
        if code == 0xFE:
            yield from _comment(data[place + 2 : end])
        elif code >= 0xE0 and not data.startswith(_PACKAGING_SEGMENTS, place + 2):
            yield _asset(OTHER, data[place:end])
        place = end
    for (record, number), value in (IptcImagePlugin.getiptcinfo(image) or {}).items():  # type: ignore[arg-type]
        if record == 2 and number:
            yield _asset({25: KEYWORDS, 120: CAPTION}.get(number, OTHER), number, value)
    for resource, value in image.info.get("photoshop", {}).items():
        if 2000 <= resource < 3000:  # Clipping paths.
            yield _asset(LAYERS, value)


def _png(_: Image.Image, data: bytes) -> Iterator[Asset]:
    if data[24] > 8:
        yield _asset(DEPTH, data)
    place, kind = 8, b""
    while kind != b"IEND" and place + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, place)
        if kind not in _PACKAGING_CHUNKS:
            body = data[place + 8 : place + 8 + size]
            if kind not in (b"tEXt", b"zTXt", b"iTXt"):
                yield _asset(PROFILE if kind == b"cICP" else OTHER, kind, body)
            elif not body.startswith(_PACKAGING_TEXTS):
                yield from _comment(body.removeprefix(b"Comment\0"))
        place += size + 12
    yield from _trailer(data[place:])


def _webp(_: Image.Image, data: bytes) -> Iterator[Asset]:
    place, end = 12, 8 + int.from_bytes(data[4:8], "little")
    while place + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, place)
        if kind.strip() not in _PACKAGING_CHUNKS:
            yield _asset(OTHER, data[place : place + 8 + size])
        place += 8 + size + size % 2
    yield from _trailer(data[end:])


def _heif(_: Image.Image, data: bytes) -> Iterator[Asset]:
    for kind, start, end in boxes(BytesIO(data)):
        if kind == b"meta":
            if _HEIF_ATTACHMENTS.search(box := data[start:end]):
                yield _asset(ATTACHMENT, data)
            if re.search(rb"pixi\0{4}.[\x09-\x20]", box, re.DOTALL):
                yield _asset(DEPTH, data)
            if space := re.search(rb"colrnclx\0([^\x01\x02\x05\x06]..|.\0[\x10\x12])", box):
                yield _asset(PROFILE, space[1])
        elif kind not in (b"ftyp", b"mdat", b"free"):
            yield _asset(ATTACHMENT, data[start:end])


def _tiff(image: Image.Image, data: bytes) -> Iterator[Asset]:
    tags = image.tag_v2  # type: ignore[attr-defined]
    if max(tags.get(Base.BitsPerSample, (1,))) > 8:
        yield _asset(DEPTH, data)
    elif Base.SubIFDs in tags or tags.get(Base.SamplesPerPixel, 1) > len(image.getbands()):
        yield _asset(LAYERS, data)


def _gif(image: Image.Image, _: bytes) -> Iterator[Asset]:
    yield from _comment(image.info.get("comment", b""))


def _pnm(_: Image.Image, data: bytes) -> Iterator[Asset]:
    head = re.match(rb"P\w(?:\s+|#.*|\d+(?=\s)){1,16}", data)
    lines = head[0] if head else b""
    for comment in re.findall(rb"#(.*)", lines):
        yield from _comment(comment)
    numbers = re.sub(rb"#.*", b"", lines).split()
    if data[1:2] not in b"14" and (len(numbers) < 4 or int(numbers[3]) > 255):
        yield _asset(DEPTH, data)


def _bmp(_: Image.Image, data: bytes) -> Iterator[Asset]:
    yield from _trailer(data[int.from_bytes(data[2:6], "little") or len(data) :])


_CONTAINERS = {
    "JPEG": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
    "HEIF": _heif,
    "AVIF": _heif,
    "TIFF": _tiff,
    "GIF": _gif,
    "PNM": _pnm,
    "BMP": _bmp,
}
