"""The form in which pictures pass between the parts of the package."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

_STRIP_PIXELS = 1 << 18


def as_rgb(rgb: np.ndarray) -> np.ndarray:
    """Check that `rgb` is a picture, and return a contiguous, read-only view of it.

    One layout means one compiled version of each kernel.
    """
    expected = "Expected a uint8 array of shape (height, width, 3), at least 1 × 1"
    if not isinstance(rgb, np.ndarray):
        raise ValueError(f"{expected}; got {type(rgb).__name__}. Read files with load_image.")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise ValueError(f"{expected}; got {rgb.dtype} of shape {rgb.shape}.")
    view = np.ascontiguousarray(rgb).view()
    view.flags.writeable = False
    return view


def pixels_of(image: "Image") -> np.ndarray:
    """`np.asarray` in strips, which for a large picture is twice as quick and holds a copy less."""
    if (rows := _STRIP_PIXELS // image.width + 1) * 8 > image.height:
        return np.asarray(image)
    first = np.asarray(image.crop((0, 0, 1, 1)))
    pixels = np.empty((image.height, image.width, *first.shape[2:]), first.dtype)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = image.crop((0, top, image.width, min(top + rows, image.height)))
    return pixels


def scaled_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """A size in whole pixels, never less than one."""
    return max(1, round(width * scale)), max(1, round(height * scale))


def resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resample to (width, height), averaging when shrinking so that nothing aliases."""
    import cv2

    if size == (pixels.shape[1], pixels.shape[0]):
        return pixels
    shrinking = size[0] < pixels.shape[1] or size[1] < pixels.shape[0]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def halved(pixels: np.ndarray, side: int) -> np.ndarray:
    """To a longer side of about `side`. Halving is several times as quick as other reductions.

    A large picture's odd row is left out, which moves nothing by a thousandth.
    """
    while max(pixels.shape[:2]) >= 1.5 * side:
        height, width = (length - length % 2 * (length > 1000) for length in pixels.shape[:2])
        pixels = resized(pixels[:height, :width], scaled_size(width, height, 0.5))
    return pixels


def fitted(pixels: np.ndarray, longer_side: int, least_side: int = 1) -> np.ndarray:
    """Shrink or enlarge a picture, keeping its proportions unless it would be too narrow."""
    height, width = pixels.shape[:2]
    width, height = scaled_size(width, height, longer_side / max(height, width))
    return resized(pixels, (max(width, least_side), max(height, least_side)))


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, in pieces too small for BLAS to spread over threads of its own.

    Those would fight the threads that describe pictures, and could change the rounding.
    """
    piece = max(1, 2**18 // matrix.size // 8 * 8)
    whole = len(rows) // piece * piece
    result = np.empty((len(rows), matrix.shape[1]), np.float32)
    pieces = rows[:whole].reshape(-1, piece, len(matrix))
    np.matmul(pieces, matrix, out=result[:whole].reshape(-1, piece, matrix.shape[1]))
    np.matmul(rows[whole:], matrix, out=result[whole:])
    return result


def least_squares(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The weights of the columns of `terms` that come nearest to one or more of `values`."""
    import cv2

    count, both = terms.shape[1], np.column_stack([terms, values]).astype(float)
    products = cv2.mulTransposed(both, True)[:count]  # BLAS would start threads of its own.
    weights = np.linalg.solve(products[:, :count] + 1e-3 * np.eye(count), products[:, count:])
    return weights if values.ndim > 1 else weights[:, 0]
