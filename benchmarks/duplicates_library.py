"""A library of copies, edits and look-alikes, in which the right verdict on each file is known."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps, PngImagePlugin

pillow_heif.register_heif_opener()
Change = Callable[[Image.Image], bytes]


def encoded(image: Image.Image, format: str = "JPEG", **options: object) -> bytes:
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


jpeg = partial(encoded, format="JPEG", quality=90)
png = partial(encoded, format="PNG", compress_level=1)
webp = partial(encoded, format="WEBP", quality=80, method=1)


def decoded(data: bytes) -> Image.Image:
    return Image.open(BytesIO(data))


def resize(image: Image.Image, factor: float, method: str = "LANCZOS") -> Image.Image:
    size = round(factor * image.width), round(factor * image.height)
    return image.resize(size, Image.Resampling[method])


def aliased(image: Image.Image, factor: float) -> Image.Image:
    size = round(factor * image.width), round(factor * image.height)
    return Image.fromarray(cv2.resize(np.asarray(image), size))


def cut(image: Image.Image, *shares: float) -> Image.Image:
    return image.crop(
        tuple(round(s * side) for s, side in zip(shares, image.size * 2, strict=True))
    )


def written_on(
    image: Image.Image, text: str, opacity: float, places: list, size: int
) -> Image.Image:
    mask = Image.new("L", image.size)
    for x, y in places:
        place = x * image.width, y * image.height
        ImageDraw.Draw(mask).text(place, text, round(255 * opacity), font_size=size)
    is_dark = np.asarray(image.convert("L"))[np.asarray(mask) > 0].mean() < 128
    return Image.composite(
        Image.new("RGB", image.size, "white" if is_dark else "black"), image, mask
    )


def busiest_spot(image: Image.Image) -> tuple[int, int]:
    grey = np.asarray(cut(image, 0, 0, 0.8, 0.8).convert("L"), np.float32)
    detail = cv2.blur(np.abs(grey - cv2.blur(grey, (9, 9))), (15, 15))[30:, 30:]
    y, x = np.unravel_index(detail.argmax(), detail.shape)
    return int(x) + 30, int(y) + 30


def retouched(image: Image.Image, radius: int = 7) -> Image.Image:
    """With one small spot smoothed away, as a blemish or an open eye might be."""
    x, y = busiest_spot(image)
    box = x - radius, y - radius, x + radius, y + radius
    image = image.copy()
    image.paste(image.crop(box).filter(ImageFilter.GaussianBlur(radius)), box)
    return image


def grainy(image: Image.Image, rng: np.random.Generator, deviation: float = 2.5) -> Image.Image:
    noise = deviation * rng.standard_normal((image.height, image.width, 1), np.float32)
    return Image.fromarray((np.asarray(image) + noise).round().clip(0, 255).astype(np.uint8))


def faded_corner(image: Image.Image) -> Image.Image:
    opacity = Image.new("L", image.size, 255)
    ImageDraw.Draw(opacity).rectangle((0, 0, image.width // 8, image.height // 8), 200)
    return Image.merge("RGBA", (*image.split(), opacity))


def sixteen_bits(image: Image.Image) -> bytes:
    samples = np.asarray(image)[..., ::-1].astype(np.uint16) * 257
    return cv2.imencode(".png", samples ^ 37, [cv2.IMWRITE_PNG_COMPRESSION, 1])[1].tobytes()


def on_a_screen(image: Image.Image) -> Image.Image:
    screen = Image.new("RGB", (1440, 900), "#202124")
    screen.paste(ImageOps.contain(image, (900, 700)), (300, 110))
    ImageDraw.Draw(screen).text((30, 20), "File   Edit   View   Help", "white", font_size=22)
    return screen


def tags(image: Image.Image, **more: object) -> Image.Exif:
    exif = Image.Exif()
    exif.load(image.info.get("exif", b""))
    for name, value in more.items():
        exif[ExifTags.Base[name]] = value
    return exif


def sideways(image: Image.Image) -> bytes:
    return jpeg(
        image.transpose(Image.Transpose.ROTATE_90), quality=80, exif=tags(image, Orientation=6)
    )


def prompted(image: Image.Image) -> bytes:
    (notes := PngImagePlugin.PngInfo()).add_text("Description", "Grandmother's garden")
    return png(image, pnginfo=notes)


_RATING = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF
xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="5"/></rdf:RDF></x:xmpmeta>"""
_PLACE = {1: "N", 2: (48.0, 51.0, 24.0), 3: "E", 4: (2.0, 21.0, 8.0)}
_ALL_OVER = [(x / 4, y / 6) for x in range(4) for y in range(6)]

COPIES: dict[str, Change] = {
    "recompressed": partial(jpeg, quality=45),
    "recompressed finely": partial(jpeg, quality=97),
    "recompressed twice": lambda p: jpeg(decoded(jpeg(p, quality=65)), quality=85),
    "with its metadata": lambda p: jpeg(resize(p, 0.5), exif=tags(p)),
    "sent": lambda p: jpeg(resize(p, 0.4, "BICUBIC"), quality=70),
    "shrunk twice": lambda p: jpeg(resize(resize(p, 0.8, "BICUBIC"), 0.625), quality=80),
    "shrunk softly": lambda p: jpeg(resize(p, 0.7, "BILINEAR"), quality=85),
    "shrunk with aliasing": lambda p: jpeg(aliased(p, 0.45)),
    "thumbnail": lambda p: jpeg(resize(p, 200 / p.width), quality=80),
    "enlarged": lambda p: jpeg(resize(p, 1.4, "BICUBIC"), quality=85, exif=tags(p)),
    "turned": lambda p: jpeg(p.transpose(Image.Transpose.ROTATE_270), quality=80),
    "stored sideways": sideways,
    "PNG": png,
    "WebP": webp,
    "small WebP": lambda p: webp(resize(p, 0.6)),
    "AVIF": lambda p: encoded(resize(p, min(1, 1600 / p.width)), "AVIF", quality=65, speed=9),
}
EDITS: dict[str, Change] = {
    "faint watermark": lambda p: jpeg(written_on(p, "Studio North", 0.06, [(0.6, 0.85)], 26)),
    "faint watermark, shrunk": lambda p: jpeg(
        resize(written_on(p, "Studio North", 0.1, [(0.6, 0.85)], p.width // 22), 0.6), quality=80
    ),
    "watermarked all over": lambda p: webp(written_on(p, "PROOF", 0.1, _ALL_OVER, p.width // 20)),
    "captioned": lambda p: jpeg(written_on(p, "Summer 2019", 1, [(0.1, 0.8)], p.width // 12)),
    "retouched": lambda p: jpeg(retouched(p), exif=tags(p)),
    "retouched, WebP": lambda p: webp(retouched(p, 10)),
    "3 % brighter": lambda p: jpeg(ImageEnhance.Brightness(p).enhance(1.03)),
    "more colourful": lambda p: jpeg(resize(ImageEnhance.Color(p).enhance(1.25), 0.6)),
    "sharpened": lambda p: jpeg(p.filter(ImageFilter.UnsharpMask(2, 80, 0))),
    "sharpened, shrunk": lambda p: jpeg(
        resize(p.filter(ImageFilter.UnsharpMask(p.width / 280, 80, 0)), 0.6)
    ),
    "enlarged, with grain": lambda p: jpeg(grainy(resize(p, 1.2), np.random.default_rng(0), 3)),
    "sepia": lambda p: jpeg(ImageOps.colorize(p.convert("L"), "#2b1a08", "#fff2dc")),
    "mirrored": lambda p: jpeg(ImageOps.mirror(p), quality=80),
    "trimmed": lambda p: jpeg(cut(p, 0.02, 0.02, 0.99, 0.99)),
    "cropped": lambda p: jpeg(cut(p, 0.3, 0.2, 0.85, 0.8), exif=tags(p)),
    "straightened": lambda p: jpeg(cut(p.rotate(3, Image.Resampling.BICUBIC), 0.1, 0.1, 0.9, 0.9)),
    "squashed": lambda p: jpeg(cut(p, 0.05, 0.05, 0.9, 0.95).resize((256, 256))),
    "bordered": lambda p: jpeg(ImageOps.expand(p, p.width // 30, "black")),
    "screenshot": lambda p: png(on_a_screen(p)),
    "partly transparent": lambda p: png(faded_corner(p)),
    "16 bits": sixteen_bits,
    "a second page": lambda p: encoded(p, "TIFF", save_all=True, append_images=[ImageOps.flip(p)]),
    "motion photo": lambda p: jpeg(p, quality=80) + b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 40,
    "gain map": lambda p: encoded(p, "MPO", save_all=True, append_images=[resize(p, 0.25)]),
    "located": lambda p: jpeg(p, quality=80, exif=tags(p, GPSInfo=_PLACE)),
    "rated": lambda p: jpeg(p, quality=80, xmp=_RATING),
    "described": prompted,
}
_RICHER = ("a second page",)  # It may as well lead its group.


def form(values: list[str], scale: float = 1) -> Image.Image:
    """A statement whose layout is always the same."""
    page = Image.new("RGB", (round(1000 * scale), round(1400 * scale)), "white")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, page.width, 140 * scale), "#14532d")
    draw.text((60 * scale, 40 * scale), "Statement of account", "white", font_size=52 * scale)
    for row, value in enumerate(values):
        y = (300 + 90 * row) * scale
        draw.line((60 * scale, y, 940 * scale, y), "grey", round(2 * scale))
        draw.text(
            (70 * scale, y + 25 * scale), f"Quarter {row + 1}, metered", 0, font_size=26 * scale
        )
        draw.text((800 * scale, y + 25 * scale), value, 0, font_size=26 * scale)
    return page


def amounts(rng: np.random.Generator) -> list[str]:
    return [f"{amount:.2f}" for amount in rng.uniform(100, 999, 6)]


def night_sky(rng: np.random.Generator, size: tuple[int, int]) -> Image.Image:
    sky = Image.new("RGB", size, (6, 8, 18))
    for x, y, light in rng.random((60, 3)) * (*size, 200):
        ImageDraw.Draw(sky).circle((x, y), 1.2, (55 + int(light),) * 3)
    return grainy(sky, rng, 1.5)


def time_lapse(scene: Image.Image, rng: np.random.Generator, moment: float) -> Image.Image:
    """A frame in which the light has changed a little, and a cloud has moved."""
    frame = ImageEnhance.Brightness(scene).enhance(0.8 + 0.3 * moment)
    x = moment * scene.width
    ImageDraw.Draw(frame).ellipse((x - 50, 20, x + 50, 55), "#e8e8ee")
    return grainy(frame, rng)


class Library:
    """Files with random names and times, and for each the picture that it shows and how."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.rng = folder, np.random.default_rng(seed)
        self.truth: dict[str, dict[str, str]] = {}
        (folder / "files").mkdir(parents=True)

    def put(self, data: bytes, kind: str, relation: str = "original", source: str = "") -> str:
        suffix = {"MPO": "jpg", "JPEG": "jpg"}.get(format := decoded(data).format or "", format)
        name = f"{self.rng.bytes(6).hex()}.{suffix.lower()}"
        (path := self.folder / "files" / name).write_bytes(data)
        os.utime(path, (self.rng.uniform(1e9, 1.7e9),) * 2)
        self.truth[name] = {"picture": source or name, "relation": relation, "kind": kind}
        return name

    def from_a_camera(self, photo: Image.Image) -> bytes:
        exif = tags(Image.new("L", (1, 1)), Make="Acme", Model="One")
        taken = f"2019:07:{self.rng.integers(1, 29):02} 10:{self.rng.integers(60):02}:00"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        return jpeg(photo, quality=93, exif=exif)

    def versions(self, photos: Iterator[Image.Image], each: int) -> None:
        """Every other original has no metadata to give it away."""
        for relation, changes in (("copy", COPIES), ("edit", EDITS)):
            for place, (kind, change) in enumerate(changes.items()):
                for number in range(place, place + each):
                    photo = next(photos)
                    data = self.from_a_camera(photo) if number % 2 else jpeg(photo, quality=93)
                    source = self.put(data, "photo")
                    said = "richer" if kind in _RICHER else relation
                    self.put(change(decoded(data)), kind, said, source)
                    if number % 8 == 0:
                        self.put(data, "identical", "identical", source)

    def look_alikes(self, photos: Iterator[Image.Image], each: int) -> None:
        for _ in range(each):
            scene = next(photos)
            for kind, save in (("burst", jpeg), ("burst, WebP", partial(webp, quality=90))):
                for frame in (scene, scene, retouched(scene, 5)):
                    self.put(save(grainy(frame, self.rng)), kind)
                scene = next(photos)
            for moment in (0.3, 0.31, 0.32):
                self.put(jpeg(time_lapse(scene, self.rng, moment)), "time-lapse")
            values, scale = amounts(self.rng), max(1, scene.width / 1350)
            for digit in "356":
                page = form([*values[:-1], values[-1][:-1] + digit], scale)
                source = self.put(png(page), "one digit")
            self.put(jpeg(resize(page, 0.6), quality=75), "one digit, sent", "copy", source)
            for _ in range(2):
                self.put(jpeg(night_sky(self.rng, scene.size)), "night sky")


def small_photos(paths: list[Path]) -> Iterator[Image.Image]:
    """A little smaller than their files, which takes away the traces of those."""
    for path in paths:
        photo = resize(Image.open(path).convert("RGB"), 0.9)
        if np.asarray(photo.convert("HSV"))[..., 1].mean() > 40:
            yield photo


def large_photos(paths: list[Path], rng: np.random.Generator) -> Iterator[Image.Image]:
    """Twelve megapixels, as soft and as grainy as a phone's."""
    for photo in small_photos(paths):
        size = (4032, 3024) if photo.width > photo.height else (3024, 4032)
        yield grainy(photo.resize(size, Image.Resampling.BICUBIC), rng)
