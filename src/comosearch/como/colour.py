"""The colour unit: two fuzzy stages that spread a mean colour over 24 bins.

Every membership is a whole number of steps, so histograms are exact and add up in any order.
"""

import numpy as np

from comosearch._jit import kernel

_FIRST_STAGE_STEPS = 1560  # The least common multiple of the lengths of the first stage's slopes.
_SECOND_STAGE_STEPS = 120
FULL_MEMBERSHIP = _FIRST_STAGE_STEPS * _SECOND_STAGE_STEPS

HUE_NAMES = ("red", "orange", "yellow", "green", "cyan", "blue", "magenta")
COLOUR_NAMES = (
    *("white", "grey", "black"),
    *(f"{shade}{hue}" for hue in HUE_NAMES for shade in ("light ", "", "dark ")),
)


def _ramp(start: int, end: int, steps: int, length: int = 256) -> np.ndarray:
    return (np.arange(length) - start).clip(0, end - start) * (steps // (end - start))


# Each hue fades into the next over these degrees; magenta fades back into red.
_HUE_FADES = ((5, 10), (35, 50), (70, 85), (150, 165), (195, 205), (265, 280), (315, 330))
_HUE_POSITION = sum(_ramp(start, end, _FIRST_STAGE_STEPS, 360) for start, end in _HUE_FADES)
_HUES_PASSED, _NEXT_HUE_SHARE = np.divmod(_HUE_POSITION, _FIRST_STAGE_STEPS)
_HUE_BIN = (3 + 3 * (_HUES_PASSED % 7)).astype(np.uint8)
_NEXT_HUE_BIN = (3 + 3 * ((_HUES_PASSED + 1) % 7)).astype(np.uint8)
_PAST_LOW = _ramp(10, 75, _FIRST_STAGE_STEPS)  # "vivid" for S, "not dim" for V
_BRIGHT = _ramp(180, 220, _FIRST_STAGE_STEPS)
_HIGH = _ramp(68, 188, _SECOND_STAGE_STEPS)
# Indexed by largest and smallest channel. The rounding of these very operations is the definition.
_SATURATION = (
    (255 - 255 * (np.arange(256) / np.arange(256).clip(1)[:, None])).clip(0).astype(np.uint8)
)
_SATURATION[0] = 0


@kernel
def memberships(red: int, green: int, blue: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The nine bins that a colour can touch, and its weight in each."""
    value, least = max(red, green, blue), min(red, green, blue)
    if value == red:
        offset, difference = (359 if green < blue else 0), green - blue
    elif value == green:
        offset, difference = 119, blue - red
    else:
        offset, difference = 239, red - green
    spread = max(value - least, 1)
    hue = np.uint32(np.float32(offset * spread + 60 * difference) / np.float32(spread))
    saturation = _SATURATION[np.uint8(value), np.uint8(least)]

    second = _NEXT_HUE_SHARE[hue]
    first = _FIRST_STAGE_STEPS - second
    vivid = _PAST_LOW[saturation]
    pale = _FIRST_STAGE_STEPS - vivid
    dim = _FIRST_STAGE_STEPS - _PAST_LOW[np.uint8(value)]
    bright = _BRIGHT[np.uint8(value)]
    middle = _FIRST_STAGE_STEPS - dim - bright

    first_pale, second_pale = min(first, pale), min(second, pale)
    first_vivid, second_vivid = min(first, vivid), min(second, vivid)
    white = min(first_pale, bright) + min(second_pale, bright)
    grey = min(first_pale, middle) + min(second_pale, middle)
    black = min(first_pale, dim) + min(second_pale, dim)
    black += min(first_vivid, dim) + min(second_vivid, dim)
    first = min(first_vivid, middle) + min(first_vivid, bright)
    second = min(second_vivid, middle) + min(second_vivid, bright)

    high_s, high_v = _HIGH[saturation], _HIGH[np.uint8(value)]
    low_s, low_v = _SECOND_STAGE_STEPS - high_s, _SECOND_STAGE_STEPS - high_v
    light, normal = min(low_s, high_v), min(high_s, high_v)
    dark = min(low_s, low_v) + min(high_s, low_v)

    a, b = int(_HUE_BIN[hue]) + 0, int(_NEXT_HUE_BIN[hue]) + 0
    whole = _SECOND_STAGE_STEPS
    return (0, 1, 2, a, a + 1, a + 2, b, b + 1, b + 2), (
        white * whole,
        grey * whole,
        black * whole,
        first * light,
        first * normal,
        first * dark,
        second * light,
        second * normal,
        second * dark,
    )
