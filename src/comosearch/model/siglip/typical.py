"""The mean embedding of ordinary photos: python -m comosearch.model.siglip.typical FOLDER...

All embeddings lean one way, so that any two have a cosine near 0.5. Taking the mean away leaves
what is particular to each.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np

from comosearch.common.arrays import fitted
from comosearch.common.files import replacing
from comosearch.common.work import map_threads
from comosearch.images import find_images, load_picture
from comosearch.model.siglip.encoders import embed_picture
from comosearch.model.siglip.sizes import WORKING_SIDE

_FILE = Path(__file__).with_suffix(".npy")


@cache
def typical_embedding() -> np.ndarray:
    """The mean that comes with the package."""
    return np.load(_FILE)


def centred(embeddings: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Unit vectors from `centre` towards each of `embeddings`."""
    offsets = embeddings - centre
    return offsets / np.linalg.norm(offsets, axis=-1, keepdims=True).clip(1e-6)


if __name__ == "__main__":
    paths = find_images(sys.argv[1:], ["labels"])
    pictures = (fitted(load_picture(path, WORKING_SIDE).rgb, WORKING_SIDE) for path in paths)
    rows = list(map_threads(embed_picture, pictures))
    with replacing(_FILE) as file:
        np.save(file, np.mean(rows, axis=0).astype("<f4"))
