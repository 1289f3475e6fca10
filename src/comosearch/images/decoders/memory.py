"""Pictures that the caller already holds, as Pillow images or as arrays."""

from typing import Self

import numpy as np
from PIL import Image

from comosearch.common.errors import InputError
from comosearch.images.colours import to_8_bits, value_range
from comosearch.images.decoders.pillow import PillowDecoder


class InMemory(PillowDecoder):
    """One frame, which is left as it is."""

    def __init__(self, image: Image.Image) -> None:
        self.format = image.format or ""
        if self.format == "TIFF":  # Loading turns it upright, which can change its size.
            image.load()
        super().__init__(image)

    @classmethod
    def of_array(cls, array: np.ndarray) -> Self:
        """Grey, RGB or RGBA; of booleans, whole numbers, or floats from 0 to 1 or to 255."""
        shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
        if not shaped or array.size == 0 or array.dtype.kind not in "buif":
            raise InputError(
                "Expected a picture: numbers of shape (height, width), (height, width, 3) or "
                f"(height, width, 4), at least 1 × 1; got {array.dtype} of shape {array.shape}."
            )
        if array.dtype != np.uint8:
            array = to_8_bits(array, _span(array))
        return cls(Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array))

    def count_frames(self) -> int:
        return 1

    def draft(self, spare: float) -> None:
        pass


def _span(array: np.ndarray) -> tuple[float, float]:
    if array.dtype.kind == "b":
        return 0, 1
    low, high = value_range([array])
    if array.dtype.kind == "f":
        for white in (1, 255):
            if low >= -white / 4 and high <= white * 5 / 4:  # Filters overshoot a little.
                return 0, white
    return low, high
