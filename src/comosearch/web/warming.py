"""Doing before the first request whatever is slow only the first time."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from comosearch.como import describe
from comosearch.images import load_picture, thumbnail
from comosearch.index import Index


def warm_up(index: Index) -> None:
    """Compile or load every inner loop, import the decoders, and read the index's keys."""
    rng = np.random.default_rng(0)
    tiles = Image.fromarray(rng.integers(256, size=(30, 40, 3), dtype=np.uint8))
    sample = tiles.resize((640, 480), Image.Resampling.NEAREST)
    # Some loops run only when there is a match, which the real index need not hold.
    with TemporaryDirectory() as folder, Index(Path(folder, "index"), model=index.model) as trial:
        sample.save(path := Path(folder, "sample.png"))
        trial.add(path)
        for size in ((32, 24), (2048, 1536), sample.size):
            rgb = load_picture(sample.resize(size), index.model.max_side).rgb
            describe(rgb, index.model.parameters)
            trial.search(rgb)
        trial.duplicates(similar=True)
    index.search(rgb)

    sample.save(rare_format := BytesIO(), "TIFF")
    thumbnail(rare_format)
