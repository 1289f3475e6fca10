"""Where one picture lies in another, and whether it lies there as a copy would.

A placement is a 3 × 3 matrix, for coordinates from -0.5 to 0.5 across each picture.
"""

import numpy as np

_MARGIN = 0.01
_CORNERS = np.array([(-0.5, -0.5, 1), (0.5, -0.5, 1), (0.5, 0.5, 1), (-0.5, 0.5, 1)]).T


def placement_of(affine: np.ndarray, size: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    """From an `affine` map between the pixels of pictures of these widths and heights."""
    linear = affine[:, :2] * size / other_size[:, None]
    centre = (affine @ (*(size - 1) / 2, 1) + 0.5) / other_size - 0.5
    return np.vstack([np.column_stack([linear, centre]), (0, 0, 1)])


def share_of_area(placement: np.ndarray) -> float:
    """The smaller picture's area as a share of the larger one's, where they lie."""
    ratio = abs(float(placement[0, 0] * placement[1, 1] - placement[0, 1] * placement[1, 0]))
    return max(min(ratio, 1 / max(ratio, 1)), 1e-4)


def is_placed_as_a_copy(placement: np.ndarray, affine: np.ndarray, matches: float) -> bool:
    """Whether one picture could have been made from the other, given so many exact `matches`.

    A second shot has perspective, and a frame of its own.
    """
    # A copy is turned and zoomed, or stretched along its sides to fill another frame.
    longer, shorter = np.linalg.svd(affine[:, :2], compute_uv=False)
    undistorted = longer <= shorter * (1.002 + 0.04 / np.sqrt(matches * share_of_area(placement)))
    fills = np.abs(np.abs(placement @ _CORNERS)[:2] - 0.5).max() < _MARGIN
    if not (undistorted or fills):
        return False
    # It is cut from its source, framed, or turned about its centre. Two frames that merely
    # overlap come from a camera that moved.
    reaches = (np.abs(way @ _CORNERS)[:2].max() for way in (placement, np.linalg.inv(placement)))
    return bool(min(reaches) < 0.5 + _MARGIN or np.abs(placement[:2, 2]).max() < _MARGIN / 2)


def outline(placement: np.ndarray, size: tuple[int, int]) -> tuple[tuple[float, float], ...]:
    """The first picture's corners in the second, whose full `size` is given."""
    corners = ((placement @ _CORNERS)[:2].T + 0.5) * size
    return tuple((x, y) for x, y in corners.round(1).tolist())
