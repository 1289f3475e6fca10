"""Labelled regions drawn over their picture."""

from collections import Counter
from collections.abc import Sequence
from colorsys import hsv_to_rgb
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from comosearch.common.arrays import fitted
from comosearch.common.errors import require_extra
from comosearch.common.files import expanded, replacing
from comosearch.common.outputs import MAKER
from comosearch.common.text import printable
from comosearch.images import Source, load_picture
from comosearch.index.results import Label

_SIDE = 960


def draw_labels(source: Source, labels: Sequence[Label], keywords: Sequence[str]) -> Image.Image:
    """The picture, 960 pixels long, with each label's regions tinted, outlined and named.

    A label's colour comes from its place in `keywords`, so it is the same in every picture.
    """
    canvas = fitted(load_picture(source, _SIDE).rgb, _SIDE).copy()
    extent = np.array(canvas.shape[1::-1]) - 1
    captions = []
    for label in labels:
        hue = list(keywords).index(label.keyword) * 0.618 % 1
        colour = tuple(round(255 * value) for value in hsv_to_rgb(hue, 0.75, 1))
        polygons = [(np.array(points) * extent).round().astype("i4") for points in label.outlines]
        inside = np.zeros(canvas.shape[:2], np.uint8)
        cv2.fillPoly(inside, polygons, (1,))
        canvas[inside > 0] = canvas[inside > 0] * 0.7 + np.array(colour) * 0.3
        cv2.polylines(canvas, polygons, True, colour, 2, cv2.LINE_AA)
        depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)
        text = f"{printable(label.keyword)} {label.confidence:.0%}"
        captions.append((text, cv2.minMaxLoc(depth)[3], colour))

    image = Image.fromarray(canvas)
    draw, font = ImageDraw.Draw(image), _font()
    for text, (x, y), colour in captions:
        half = draw.textlength(text, font) / 2 + 8
        place = max(half, min(x, image.width - half)), max(18, min(y, image.height - 18))
        box = (place[0] - half, place[1] - 17, place[0] + half, place[1] + 17)
        draw.rounded_rectangle(box, 6, "black", colour, 2)
        draw.text(place, text, "white", font, anchor="mm")
    return image


def save_drawing(
    source: Source, labels: Sequence[Label], keywords: Sequence[str], path: Path
) -> None:
    """Write `draw_labels` as a PNG."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", MAKER)
    with replacing(path) as file:
        draw_labels(source, labels, keywords).save(file, "PNG", pnginfo=notes, compress_level=3)


def drawing_paths(pictures: Sequence[str], folder: Path) -> dict[str, Path]:
    """A file in `folder` for each picture's drawing, numbered where names would clash."""
    require_extra("plots", "matplotlib")
    paths, seen = {}, Counter[str]()
    for picture in pictures:
        stem = Path(picture).stem[:100]
        seen[stem.casefold()] += 1
        turn = seen[stem.casefold()]
        paths[picture] = expanded(folder) / f"{stem}.labelled{turn if turn > 1 else ''}.png"
    return paths


def _font() -> ImageFont.FreeTypeFont:
    """Matplotlib's, since Pillow's own has no accented, Greek or Cyrillic letters."""
    require_extra("plots", "matplotlib")
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 20)
