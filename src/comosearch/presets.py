"""The recipes that models are trained from. A model keeps its own copy of its recipe."""

from copy import deepcopy
from typing import Any

from comosearch.errors import InputError

_PRESETS: dict[str, dict[str, Any]] = {
    "default": {"max_side": 640, "channels": {"words": {"words": 2048, "weighting": "lnc"}}},
    "paper": {"max_side": 640, "channels": {"words": {"words": 2048, "weighting": "lnc"}}},
    "global": {"max_side": 640, "channels": {"global_como": {}}},
}


def preset_settings(preset: str) -> dict[str, Any]:
    """A copy of a preset's settings, free to be changed."""
    if preset not in _PRESETS:
        raise InputError(f"The preset must be one of {', '.join(_PRESETS)}, not {preset!r}.")
    return {"preset": preset, **deepcopy(_PRESETS[preset])}
