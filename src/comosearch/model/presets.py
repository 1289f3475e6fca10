"""The recipes that models are trained from. A model keeps its own copy of its recipe."""

import hashlib
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comosearch.common.errors import InputError

if TYPE_CHECKING:
    from comosearch.como import Parameters

MODELS = Path(__file__).with_name("shipped")

SUPERSEDED = frozenset({"985bd328295ca2fe"})
"""The digests of models that shipped once, and that the shipped one of their preset improves on."""

_PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "max_side": 480,
        "extractors": {
            "keypoints": {"weight": 0.37, "dimensions": 48, "components": 64, "sketch": 160},
            "edges": {"weight": 0.29, "dimensions": 48, "components": 64, "sketch": 96},
            "colours": {"weight": 0.28, "dimensions": 24, "components": 64, "sketch": 128},
            "word_set": {"weight": 0.06, "words": 2048},
            "thumbnail": {},
            "local_features": {"count": 640, "spread": True},
        },
        "cohort": 192,
    },
    "paper": {
        "max_side": 640,
        "extractors": {"words": {"words": 2048, "weighting": "lnc"}, "thumbnail": {}},
    },
    "global": {"max_side": 640, "extractors": {"global_como": {}, "thumbnail": {}}},
}
_EMBEDDING = {
    "group": "semantic",
    "weight": 0.72,
    "neutral": 0.55,  # The cosine of two pictures that is no evidence either way.
    "deviation": 0.03,
    "contrast": 0.3,
    "fitting": 0.06,  # The cosine of a phrase and a picture that scores 0.5.
    "softness": 0.012,
    "alike": 0.4,  # The same for two pictures, when a phrase comes with one of them.
}
_PRESETS["semantic"] = _PRESETS["default"] | {
    "extractors": _PRESETS["default"]["extractors"] | {"embedding": _EMBEDDING}
}

NEEDS_SEMANTIC = (
    "Searching by words needs the semantic preset. In a clone of como-search, run "
    '`pip install ".[semantic]"`, and then `como upgrade --preset semantic`.'
)


def preset_settings(preset: str) -> dict[str, Any]:
    """A copy of a preset's settings, free to be changed."""
    if preset not in _PRESETS:
        raise InputError(f"The preset must be one of {', '.join(_PRESETS)}, not {preset!r}.")
    return {"preset": preset, **deepcopy(_PRESETS[preset])}


def preset_parameters(preset: str) -> "Parameters":
    """The CoMo parameters that a preset is trained with, unless others are given."""
    from comosearch.como import Parameters

    if preset in ("default", "semantic"):
        return Parameters.load(MODELS / "default-parameters.json")
    return Parameters.published()


def digest_of(archive: bytes) -> str:
    """What tells a model's file from every other."""
    return hashlib.sha256(archive).hexdigest()[:16]


def is_shipped(digest: str) -> bool:
    """Whether a model came with this version or an earlier one."""
    return digest in SUPERSEDED or any(
        digest_of(f.read_bytes()) == digest for f in MODELS.glob("*.npz")
    )
