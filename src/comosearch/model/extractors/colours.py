"""Which colours lie next to which, in a picture that may be turned or mirrored."""

import numpy as np

from comosearch.common.arrays import fitted
from comosearch.common.jit import fast_kernel
from comosearch.matching.gradients import windows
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
        squares = [windows(fitted(colours, side, 3), 3, step) for side, step in _SIDES_AND_STEPS]
        found = np.concatenate([square.reshape(-1, 3, 3, 3) for square in squares])
        turned = np.empty((len(found), 27), np.float32)
        _face_the_light(found, turned)
        return turned


@fast_kernel
def _face_the_light(squares: np.ndarray, turned: np.ndarray) -> None:
    """Of each 3 × 3 square's eight turns and flips, keep the one lightest at right, then below."""
    for number in range(len(squares)):
        square, down, across = squares[number], 0.0, 0.0
        for i in range(3):
            down += square[2, i, 0] - square[0, i, 0]
            across += square[i, 2, 0] - square[i, 0, 0]
        row_step, column_step = (9, 3) if abs(down) <= abs(across) else (3, 9)
        row_step, column_step = (
            row_step * (1 - 2 * (down < 0)),
            column_step * (1 - 2 * (across < 0)),
        )
        for row in range(3):
            for column in range(3):
                place = np.uint64(12 + (row - 1) * row_step + (column - 1) * column_step)
                for channel in range(3):
                    turned[number, place + np.uint64(channel)] = square[row, column, channel]
