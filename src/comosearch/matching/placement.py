"""What an affine fit says about two pictures: where one lies in the other, and if it is a copy."""

import numpy as np

from comosearch.matching.layout import overlay

_MARGIN = 0.01
_CORNERS = np.array([(-0.5, -0.5, 1), (0.5, -0.5, 1), (0.5, 0.5, 1), (-0.5, 0.5, 1)]).T


def is_copy(query: np.ndarray, candidate: np.ndarray, affine: np.ndarray, matches: float) -> bool:
    """Whether one picture was made from the other, given a fit to this many exact `matches`.

    A second shot has perspective, parallax, and a background that does not line up.
    """
    mapping = _between_frames(query, candidate, affine)
    # A copy is turned and zoomed, or stretched along its sides to fill another frame.
    longer, shorter = np.linalg.svd(affine[:, :2], compute_uv=False)
    undistorted = longer <= shorter * (1.002 + 0.04 / np.sqrt(matches))
    fills = np.abs(np.abs(mapping @ _CORNERS)[:2] - 0.5).max() < _MARGIN
    if not (undistorted or fills):
        return False
    # It is cut from its source, framed, or turned about its centre. Two frames that merely
    # overlap come from a camera that moved.
    reaches = (np.abs(way @ _CORNERS)[:2].max() for way in (mapping, np.linalg.inv(mapping)))
    related = min(reaches) < 0.5 + _MARGIN or np.abs(mapping[:2, 2]).max() < _MARGIN / 2
    return related and overlay(query, candidate, affine) >= 0.75


def outline(
    query: np.ndarray, candidate: np.ndarray, affine: np.ndarray, size: tuple[int, int]
) -> tuple[tuple[float, float], ...]:
    """The query's corners in the candidate, whose full `size` is given."""
    corners = ((_between_frames(query, candidate, affine) @ _CORNERS)[:2].T + 0.5) * size
    return tuple((x, y) for x, y in corners.round(1).tolist())


def _between_frames(query: np.ndarray, candidate: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """`affine` as a 3 × 3 matrix, for coordinates from -0.5 to 0.5 across each picture."""
    linear = affine[:, :2] * query["size"] / candidate["size"][:, None]
    centre = (affine @ (*(query["size"] - 1) / 2, 1) + 0.5) / candidate["size"] - 0.5
    return np.vstack([np.column_stack([linear, centre]), (0, 0, 1)])
