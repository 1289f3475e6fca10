"""Which colours lie next to which, in a picture that may be turned or mirrored."""

import numpy as np

from comosearch.common.arrays import fitted
from comosearch.common.jit import fast_kernel
from comosearch.common.lanes import item, load, store
from comosearch.model.extractors.fisher import FisherVector
from comosearch.model.extractors.working_image import WorkingImage

_SIDES_AND_STEPS = ((128, 2), (64, 1), (32, 1))
_EXPOSURE_CORRECTION = 0.7


class Colours(FisherVector):
    descriptor_length = 27

    @staticmethod
    def descriptors(image: WorkingImage) -> np.ndarray:
        colours = image.colours.copy()
        colours[..., 0] -= _EXPOSURE_CORRECTION * colours[..., 0].mean()
        grids = [(fitted(colours, side, 3), step) for side, step in _SIDES_AND_STEPS]
        turned, done = np.empty((sum(grid.size for grid, _ in grids) // 3, 27), np.float32), 0
        for grid, step in grids:
            done += _face_the_light(grid, step, turned[done:])
        return turned[:done]


@fast_kernel
def _face_the_light(grid: np.ndarray, step: int, turned: np.ndarray) -> int:
    """Of each 3 × 3 square's eight turns and flips, keep the one lightest at right, then below."""
    pitch, count = 3 * grid.shape[1], 0
    for y in range(1, len(grid) - 1, step):
        for x in range(1, grid.shape[1] - 1, step):
            centre, down, across = y * pitch + 3 * x, 0.0, 0.0
            for i in range(-1, 2):
                down += item(grid, centre + pitch + 3 * i) - item(grid, centre - pitch + 3 * i)
                across += item(grid, centre + i * pitch + 3) - item(grid, centre + i * pitch - 3)
            row_step, column_step = (9, 3) if abs(down) <= abs(across) else (3, 9)
            row_step *= 1 - 2 * (down < 0)
            column_step *= 1 - 2 * (across < 0)
            for row in range(-1, 2):
                for column in range(-1, 2):
                    colour = load(grid, centre + row * pitch + 3 * column, 3)
                    store(turned, 27 * count + 12 + row * row_step + column * column_step, colour)
            count += 1
    return count
