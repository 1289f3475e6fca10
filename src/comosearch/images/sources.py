"""The kinds of thing that pass for a picture, or for several, in the public functions."""

import os
from collections.abc import Iterable

import numpy as np
from PIL import Image

from comosearch.common.arrays import as_rgb
from comosearch.common.errors import InputError
from comosearch.images.reading import Source, load_picture


def pixels_of(source: Source) -> np.ndarray:
    """`as_rgb` of any kind of picture. An array that is in that form already is not copied."""
    if isinstance(source, np.ndarray) and source.dtype == np.uint8 and source.shape[2:] == (3,):
        return as_rgb(source)
    return as_rgb(load_picture(source).rgb)


def several_pictures(sources: Iterable[Source]) -> list[Source]:
    """From a list, a stack of arrays, or a table's one column."""
    shape: tuple[int, ...] = getattr(sources, "shape", ())
    is_one = isinstance(sources, str | bytes | os.PathLike | Image.Image) or hasattr(
        sources, "read"
    )
    if is_one or (len(shape) == 3 and shape[2] in (1, 3, 4)) or (len(shape) == 2 and shape[1] != 1):
        given = f"shape {shape}" if shape else f"one {type(sources).__name__}"
        raise InputError(
            f"Expected a list of pictures, or one column of them; got {given}. Put a single "
            "picture in a list."
        )
    return list(np.asarray(sources)[:, 0] if len(shape) == 2 else sources)
