"""The pictures that `como demo` indexes and asks about."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from comosearch.common.errors import require_extra
from comosearch.images.reading import load_picture

_SAMPLES = (
    *("astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "coins.png"),
    *("grass.png", "gravel.png", "hubble_deep_field.jpg", "ihc.png", "moon.png", "retina.jpg"),
    *("motorcycle_left.png", "motorcycle_right.png", "rocket.jpg"),
)


def sample_photos() -> list[str]:
    """The photographs in scikit-image's wheel."""
    require_extra("demo", "skimage")
    package = find_spec("skimage")
    assert package
    return [os.path.join(os.path.dirname(str(package.origin)), "data", name) for name in _SAMPLES]


def write_edits(originals: list[str], folder: Path) -> tuple[Path, Path]:
    """Write a crop and a turned copy, of different photos if there are three."""
    first, second = (
        Image.fromarray(load_picture(originals[number * len(originals) // 3], 1600).rgb)
        for number in range(2)
    )
    crop, turned = folder / "crop.jpg", folder / "turned.jpg"
    width, height = first.size
    first.crop((width // 5, height // 8, -(-width * 7 // 10), -(-height * 5 // 8))).save(crop)
    second.transpose(Image.Transpose.ROTATE_90).save(turned)
    return crop, turned


def write_copies(originals: list[str], folder: Path) -> tuple[Path, Path]:
    """Write an identical file and a smaller copy, of the photo that `write_edits` crops."""
    source = originals[0]
    twin, small = folder / f"photo copy{Path(source).suffix}", folder / "sent.jpg"
    shutil.copyfile(source, twin)
    photo = Image.fromarray(load_picture(source).rgb)
    photo.resize((-(-photo.width // 2), -(-photo.height // 2))).save(small, quality=80)
    return twin, small


def write_card(originals: list[str], folder: Path) -> Path:
    """Write a folder with one of the photos, a captioned one, and a picture of something else."""
    (card := folder / "card").mkdir()
    source = originals[len(originals) // 4]
    shutil.copyfile(source, card / f"imported{Path(source).suffix}")
    photo = Image.fromarray(load_picture(source, 1600).rgb)
    place, size = (photo.width // 10, photo.height // 10), max(photo.width // 10, 1)
    ImageDraw.Draw(photo).text(place, "Greetings!", "orange", font_size=size)
    photo.save(card / "captioned.jpg", quality=90)
    fractal = Image.effect_mandelbrot((640, 480), (-0.78, 0.08, -0.7, 0.14), 200)
    ImageOps.colorize(fractal, "navy", "white", "orange", midpoint=90).save(card / "fractal.jpg")
    return card
