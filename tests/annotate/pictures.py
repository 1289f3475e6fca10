"""Small synthetic examples: shapes on a plain backdrop, and landscapes with label maps."""

import numpy as np
from PIL import Image, ImageDraw

from tests.support import save

SHAPES = {"disc": 32, "square": 4, "triangle": 3}
LAND = {"sky": (120, 170, 235), "grass": (60, 140, 50), "road": (110, 108, 105)}


def shape(keyword, seed, side=96):
    """A shape of any colour and place on a dark backdrop, and its mask."""
    rng = np.random.default_rng(seed)
    mask = Image.new("1", (side, side))
    circle = (*(side * rng.uniform(0.42, 0.58, 2)), side * rng.uniform(0.25, 0.35))
    ImageDraw.Draw(mask).regular_polygon(circle, SHAPES[keyword], rng.uniform(-6, 6), fill=1)
    mask = np.array(mask)
    rgb = np.where(mask[..., None], rng.integers(110, 250, 3), 30) + rng.normal(
        0, 2, (side, side, 3)
    )
    return rgb.clip(0, 255).astype(np.uint8), mask


def landscape(seed, size=(120, 90)):
    """Sky over grass beside a road, and its map: 1, 2 and 3, with an unlabelled frame."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[0 : 1 : size[1] * 1j, 0 : 1 : size[0] * 1j]
    labels = np.where(y < rng.uniform(0.3, 0.5), 1, 2 + ((x < rng.uniform(0.4, 0.6)) ^ seed % 2))
    colours = np.array(list(LAND.values())) + rng.normal(0, 6, (3, 3))
    grain = rng.normal(0, 1, (*labels.shape, 1)) * np.array([1, 9, 3])[labels - 1, None]
    rgb = (colours[labels - 1] + grain).clip(0, 255).astype(np.uint8)
    return rgb, np.where(y > 0.97, 0, labels).astype(np.uint8)


def write_shapes(folder, seeds=range(6), keywords=SHAPES):
    for number, keyword in enumerate(keywords):
        for seed in seeds:
            rgb, mask = shape(keyword, 3 * seed + number)
            save(rgb, folder / keyword / f"{keyword}{seed}.png")
            save(mask, folder.parent / "masks" / f"{keyword}{seed}.png")
    return folder


def write_landscapes(folder, seeds=range(8)):
    for seed in seeds:
        rgb, labels = landscape(seed)
        save(rgb, folder / "images" / f"{seed}.png")
        save(labels, folder / "labels" / f"{seed}.png")
    (folder.parent / "classes.txt").write_text("1 sky\n2 grass\n3 road\n")
    return folder
