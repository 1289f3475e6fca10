"""Reading labelled examples: a folder for each keyword, or pictures with label maps."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageOps

from comosearch.common.arrays import fitted
from comosearch.common.errors import InputError
from comosearch.common.files import PathLike
from comosearch.common.text import folded
from comosearch.images import find_images, load_picture
from comosearch.images.formats import open_image
from comosearch.images.reading import explained, open_file
from comosearch.images.sifting import is_clutter

_CLASS_LINE = re.compile(r"""["']?(\d{1,9})["']?[\s,;:=]+["']?(.*?[^\s,;"'])["']?[\s,;]*""")
_VOID = 255  # What many labelling tools give to pixels that were left out.


@dataclass(frozen=True)
class Example:
    """A picture with one keyword and perhaps a mask, or with a label map."""

    path: str
    keyword: int | None
    map_path: str | None = None


@dataclass(frozen=True)
class Examples:
    """The examples in a folder. Each refers to `keywords` by position."""

    keywords: list[str]
    items: list[Example]
    numbers: dict[int, int] | None = None
    """For label maps: the keyword that each pixel value stands for."""

    def load(self, example: Example, side: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The picture at working size, with its mask or its map of 1 + keyword, if it has one."""
        rgb, values = load_with_map(example.path, example.map_path, side)
        if values is None or self.numbers is None:
            return rgb, None if values is None else as_mask(values)
        present, places = np.unique(values, return_inverse=True)
        if unknown := set(present.tolist()) - {0, _VOID, *self.numbers}:
            raise InputError(
                f"{example.map_path} has pixels of value {min(unknown)}, which classes.txt does "
                "not list. Save label maps as PNG, without smoothing."
            )
        return rgb, np.array([self.numbers.get(value, -1) + 1 for value in present])[places]


def find_examples(folder: PathLike, masks: PathLike | None = None) -> Examples:
    """List a folder of keyword folders, or one that holds `images` and `labels`."""
    root = Path(os.path.abspath(os.path.expanduser(folder)))
    if not root.is_dir():
        raise InputError(f"{folder}: no such folder.")
    inside = {
        path.name: path for path in sorted(root.iterdir()) if path.is_dir() and not is_clutter(path)
    }
    lowered = {name.lower(): path for name, path in inside.items()}
    keywords: dict[str, str] = {}

    def place_of(keyword: str) -> int:
        keywords.setdefault(folded(keyword), unicodedata.normalize("NFC", keyword))
        return list(keywords).index(folded(keyword))

    if {"images", "labels"} <= lowered.keys():
        if masks is not None:
            raise InputError(f"{folder} has label maps, which leave no use for masks.")
        numbers = {number: place_of(name) for number, name in _read_classes(root).items()}
        maps = MapFolder(lowered["labels"])
        items = [Example(path, None, maps.of(path)) for path in find_images(lowered["images"])]
    else:
        numbers, items = None, []
        mask_folder = None if masks is None else MapFolder(masks)
        for name, path in inside.items():
            if masks is None or not path.samefile(os.path.expanduser(masks)):
                place = place_of(name)
                items += [
                    Example(file, place, mask_folder.of(file) if mask_folder else None)
                    for file in find_images(path)
                ]
    if not items:
        raise InputError(
            f"{folder} has no examples. It should hold a folder of pictures for each keyword, "
            "or the folders images and labels, with classes.txt."
        )
    return Examples(list(keywords.values()), items, numbers)


class MapFolder:
    """Masks or label maps, each named like its picture but for the suffix."""

    def __init__(self, folder: PathLike) -> None:
        self._folder = folder
        self._by_stem = defaultdict(list)
        for path in find_images(folder):
            self._by_stem[folded(Path(path).stem)].append(path)

    def of(self, picture: str) -> str:
        """The path of a picture's map."""
        path = Path(picture)
        found = self._by_stem[folded(path.stem)] or self._by_stem[folded(path.name)]
        if len(found) > 1:
            found = [
                other for other in found if Path(other).parent.name == path.parent.name
            ] or found
        if not found:
            raise InputError(f"{picture} has no mask or label map in {self._folder}.")
        if len(found) > 1:
            raise InputError(f"Both {found[0]} and {found[1]} could belong to {picture}.")
        return found[0]


def load_with_map(
    path: str, map_path: str | None, side: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """A picture and its map's values, both with a longer side of `side`."""
    picture = load_picture(path, side)
    rgb = fitted(picture.rgb, side)
    if map_path is None:
        return rgb, None
    with explained(map_path), open_file(map_path) as file:
        image = ImageOps.exif_transpose(open_image(file))
        values = np.asarray(image)
    if image.size != (picture.width, picture.height):
        raise InputError(
            f"{map_path} is {image.width} × {image.height} pixels, but its picture {path} is "
            f"{picture.width} × {picture.height}. They must be the same size."
        )
    values = sampled(values, rgb.shape[:2])
    if values.ndim == 3:
        has_alpha = image.mode.endswith("A")
        colours = values[..., :-1] * (values[..., -1:] > 0) if has_alpha else values
        if (colours != colours[..., :1]).any():
            raise InputError(f"{map_path} is in colour. Save it as a grey or palette PNG.")
        values = colours[..., 0]
    return rgb, values.astype(np.int64)


def sampled(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize a map without mixing its values."""
    rows, columns = (
        (2 * np.arange(n) + 1) * m // (2 * n) for n, m in zip(shape, values.shape[:2], strict=True)
    )
    return values[rows[:, None], columns]


def as_mask(values: np.ndarray) -> np.ndarray:
    """The brighter half of a mask's range, so that soft edges and JPEG noise do no harm."""
    return values > values.max() / 2


def _read_classes(folder: Path) -> dict[int, str]:
    files = [file for place in (folder, folder.parent) if (file := place / "classes.txt").is_file()]
    if not files:
        raise InputError(f"{folder} has label maps, but no classes.txt in it or beside it.")
    try:
        lines = files[0].read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{files[0]} is not UTF-8 text. Save it as UTF-8.") from error
    names: dict[int, str] = {}
    for count, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        where = f"{files[0]}, line {count}"
        if not (match := _CLASS_LINE.fullmatch(line)):
            raise InputError(
                f"{where}: expected a number and a keyword, as in '4 sky'; got {line!r}."
            )
        if names.setdefault(int(match[1]), match[2]) != match[2]:
            raise InputError(f"{where}: {match[1]} already stands for '{names[int(match[1])]}'.")
    names.pop(0, None)
    if not names:
        raise InputError(f"{files[0]} lists no keywords.")
    return dict(sorted(names.items()))
