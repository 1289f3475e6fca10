"""Edited copies of photos, from the everyday to the hard, made in memory from a seed."""

from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from comosearch.common.work import map_threads

LETTERS = list("abcdefghijklmnopqrstuvwxyz     ")


def cut(photo, share, rng, tries=1):
    """A crop of this share of the area. Of several tries, the one with the most contrast."""
    size = np.rint(np.array(photo.size) * share**0.5).astype(int)
    corners = rng.integers(photo.size - size + 1, size=(tries, 2))
    parts = [photo.crop(tuple(map(int, (*corner, *corner + size)))) for corner in corners]
    return max(parts, key=lambda part: np.abs(np.diff(np.asarray(part.convert("L"), int))).mean())


def titled(photo, rng):
    card = ImageOps.expand(photo, photo.height // 6, tuple(rng.integers(256, size=3)))
    where = card.width // 8, int(card.height * rng.uniform(0.1, 0.7))
    ImageDraw.Draw(card).text(where, "Greetings!", "orange", font_size=card.height // 7)
    return card


def on_a_page(photo, rng):
    """A sixth of a page of boxes and lettering."""
    page = Image.new("RGB", photo.size, "ivory")
    draw = ImageDraw.Draw(page)
    for corner in rng.random((50, 2)) * page.size:
        draw.rectangle(
            (*corner, *corner + rng.integers(15, 110, 2)), tuple(rng.integers(256, size=3))
        )
    for corner in rng.random((50, 2)) * page.size - 30:
        line = "".join(rng.choice(LETTERS, 14))
        draw.text(tuple(corner), line, "black", font_size=int(rng.integers(11, 28)))
    inset = photo.resize([round(side / 6**0.5) for side in photo.size])
    page.paste(inset, tuple(rng.integers(np.subtract(page.size, inset.size)).tolist()))
    return page


def as_a_print(photo, rng):
    """On a table, seen at a slant, a little blurred and in warm light."""
    corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)])
    seen = np.float32([(0.2, 0.2), (0.8, 0.2), (0.95, 0.9), (0.05, 0.9)]) + rng.normal(
        0, 0.03, (4, 2)
    )
    view = cv2.getPerspectiveTransform(*(np.float32(each * photo.size) for each in (corners, seen)))
    laid = cv2.warpPerspective(np.asarray(photo), view, photo.size, borderValue=(110, 70, 40))
    return Image.fromarray(np.uint8(cv2.GaussianBlur(laid, (0, 0), 1.2) * (1, 0.9, 0.65)))


def everything_at_once(photo, rng):
    part = ImageOps.grayscale(ImageOps.mirror(cut(photo, 0.25, rng, 3))).convert("RGB")
    return titled(part, rng).rotate(rng.uniform(8, 16), Image.Resampling.BILINEAR)


EVERYDAY = {
    "brighter": lambda photo, rng: ImageEnhance.Brightness(photo).enhance(rng.uniform(1.2, 1.5)),
    "captioned": titled,
    "compressed": lambda photo, rng: Image.open(BytesIO(encoded(photo, 15))),
    "grey": lambda photo, rng: ImageOps.grayscale(photo),
    "half": lambda photo, rng: cut(photo, 1 / 2, rng),
    "mirrored": lambda photo, rng: ImageOps.mirror(photo),
    "quarter": lambda photo, rng: cut(photo, 1 / 4, rng),
    "smaller": lambda photo, rng: photo.reduce(2),
    "tilted": lambda photo, rng: photo.rotate(rng.uniform(5, 25), Image.Resampling.BILINEAR),
    "turned": lambda photo, rng: photo.rotate(90 * int(rng.integers(1, 4)), expand=True),
}
HARD = {
    "pasted": on_a_page,
    "twenty-fifth": lambda photo, rng: cut(photo, 1 / 25, rng, 3),
    "tenth": lambda photo, rng: cut(photo, 1 / 10, rng, 3),
    "several": everything_at_once,
    "photographed": as_a_print,
    "thumbnail": lambda photo, rng: ImageOps.contain(photo, (64, 64)),
}


def encoded(picture, quality=85):
    picture.save(file := BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def source_first(index, folder, edit, count=100, seed=0):
    """The share of so many of a folder's photos whose edited copy finds them first."""
    files = sorted(Path(folder).resolve().glob("*.jpg"))

    def finds(number):
        copy = edit(Image.open(files[number]).convert("RGB"), np.random.default_rng([seed, number]))
        return index.search(encoded(copy), 1)[0].path == str(files[number])

    return np.mean(
        list(map_threads(finds, np.random.default_rng(seed).permutation(len(files))[:count]))
    )
