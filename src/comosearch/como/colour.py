"""The colour unit: two fuzzy stages that spread a mean colour over 24 bins.

Every membership is a whole number of steps, so histograms are exact and add up in any order.
"""

import numpy as np
from numpy import float32, int32

from comosearch.common.jit import step
from comosearch.common.lanes import greater, lesser
from comosearch.como.texture import RUN

HUE_NAMES = ("red", "orange", "yellow", "green", "cyan", "blue", "magenta")
COLOUR_NAMES = (
    *("white", "grey", "black"),
    *(f"{shade}{hue}" for hue in HUE_NAMES for shade in ("light ", "", "dark ")),
)

MEMBERSHIP_ROWS = 11
"""How many rows `memberships` fills."""

# Steps in a full membership: the least common multiple of the lengths of a stage's slopes.
# Whole numbers this small are exact in float32, which has the widest vector instructions.
_FIRST_STAGE = float32(1560)
_SECOND_STAGE = float32(120)

GREATEST_WEIGHT = 2 * int(_FIRST_STAGE * _SECOND_STAGE)
"""The most that one block adds to one bin."""


@step
def memberships(means: np.ndarray, count: int, found: np.ndarray) -> None:
    """Fill `found`, flat (11, RUN), from the mean colours of `count` blocks, flat (3, RUN).

    Its rows are the weights of white, grey and black; those of light, normal and dark in each of
    two neighbouring hues; and the first bin of each of those hues.
    """
    for i in range(lesser(count, RUN)):
        red, green, blue = float32(means[i]), float32(means[RUN + i]), float32(means[2 * RUN + i])
        value, least = greater(red, greater(green, blue)), lesser(red, lesser(green, blue))
        offset = float32(119) if value == green else float32(239)
        offset = (float32(359) if green < blue else float32(0)) if value == red else offset
        difference = blue - red if value == green else red - green
        difference = green - blue if value == red else difference
        hue = np.floor(offset + float32(60) * difference / greater(value - least, float32(1)))
        # In doubles, because the rounding of these very operations is the definition.
        saturation = float32(
            np.floor(255 - 255 * (np.float64(least) / greater(np.float64(value), 1.0)))
        )
        saturation = saturation if value > float32(0) else float32(0)

        # Each hue fades into the next over these degrees; magenta fades back into red.
        position = _rise(hue, 5, 10) + _rise(hue, 35, 50) + _rise(hue, 70, 85)
        position += _rise(hue, 150, 165) + _rise(hue, 195, 205) + _rise(hue, 265, 280)
        position += _rise(hue, 315, 330)
        passed = np.floor(position / _FIRST_STAGE)
        second = position - passed * _FIRST_STAGE
        first = _FIRST_STAGE - second
        vivid = _rise(saturation, 10, 75)
        pale = _FIRST_STAGE - vivid
        dim, bright = _FIRST_STAGE - _rise(value, 10, 75), _rise(value, 180, 220)
        middle = _FIRST_STAGE - dim - bright

        first_pale, second_pale = lesser(first, pale), lesser(second, pale)
        first_vivid, second_vivid = lesser(first, vivid), lesser(second, vivid)
        white = lesser(first_pale, bright) + lesser(second_pale, bright)
        grey = lesser(first_pale, middle) + lesser(second_pale, middle)
        black = lesser(first_pale, dim) + lesser(second_pale, dim)
        black += lesser(first_vivid, dim) + lesser(second_vivid, dim)
        first = lesser(first_vivid, middle) + lesser(first_vivid, bright)
        second = lesser(second_vivid, middle) + lesser(second_vivid, bright)

        high_s, high_v = _climb(saturation, 68, 188), _climb(value, 68, 188)
        low_s, low_v = _SECOND_STAGE - high_s, _SECOND_STAGE - high_v
        light, normal = lesser(low_s, high_v), lesser(high_s, high_v)
        dark = lesser(low_s, low_v) + lesser(high_s, low_v)

        found[i] = int32(white * _SECOND_STAGE)
        found[RUN + i] = int32(grey * _SECOND_STAGE)
        found[2 * RUN + i] = int32(black * _SECOND_STAGE)
        found[3 * RUN + i] = int32(first * light)
        found[4 * RUN + i] = int32(first * normal)
        found[5 * RUN + i] = int32(first * dark)
        found[6 * RUN + i] = int32(second * light)
        found[7 * RUN + i] = int32(second * normal)
        found[8 * RUN + i] = int32(second * dark)
        found[9 * RUN + i] = 3 + 3 * int32(passed) if passed < float32(7) else 3
        found[10 * RUN + i] = 6 + 3 * int32(passed) if passed < float32(6) else 3


@step
def _climb(x: float32, start: int, end: int) -> float32:
    return lesser(greater(x, float32(start)), float32(end)) - float32(start)


@step
def _rise(x: float32, start: int, end: int) -> float32:
    return _climb(x, start, end) * (_FIRST_STAGE / float32(end - start))
