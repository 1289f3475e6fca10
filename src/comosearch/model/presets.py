"""The recipes that models are trained from. A model keeps its own copy of its recipe."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from comosearch.common.errors import InputError
from comosearch.como import Parameters

MODELS = Path(__file__).with_name("shipped")

_PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "max_side": 480,
        "channels": {
            "keypoints": {"weight": 0.39, "dimensions": 48, "components": 64, "sketch": 160},
            "edges": {"weight": 0.32, "dimensions": 48, "components": 64, "sketch": 96},
            "colours": {"weight": 0.26, "dimensions": 24, "components": 64, "sketch": 128},
            "word_set": {"weight": 0.03, "words": 2048},
        },
        "cohort": 192,
        "keypoints": 440,
    },
    "paper": {"max_side": 640, "channels": {"words": {"words": 2048, "weighting": "lnc"}}},
    "global": {"max_side": 640, "channels": {"global_como": {}}},
}


def preset_settings(preset: str) -> dict[str, Any]:
    """A copy of a preset's settings, free to be changed."""
    if preset not in _PRESETS:
        raise InputError(f"The preset must be one of {', '.join(_PRESETS)}, not {preset!r}.")
    return {"preset": preset, **deepcopy(_PRESETS[preset])}


def preset_parameters(preset: str) -> Parameters:
    """The CoMo parameters that a preset is trained with, unless others are given."""
    if preset == "default":
        return Parameters.load(MODELS / "default-parameters.json")
    return Parameters.published()
