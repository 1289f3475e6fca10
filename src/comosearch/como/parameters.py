"""CoMo's constants, as data that a user can replace."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, expanded, replacing

COLOURS = 24
CLASSES = 6
BINS = COLOURS * CLASSES
LEVELS = 8
HU_MOMENTS = 7

_SHAPES = {
    "texture_centres": (CLASSES, HU_MOMENTS),
    "texture_thresholds": (CLASSES,),
    "min_entropy_bits": (),
    "quantisation_levels": (CLASSES, LEVELS),
    "moment_weights": (HU_MOMENTS,),
}
_OPTIONAL = {"moment_weights"}


@dataclass(frozen=True, eq=False)
class Parameters:
    """Everything that CoMo's definition leaves open. Vary it with `dataclasses.replace`."""

    texture_centres: np.ndarray
    """(6, 7): the Hu invariants at the centre of each texture class."""
    texture_thresholds: np.ndarray
    """(6,): a block joins a class if its distance, over its largest distance, is below this."""
    min_entropy_bits: float
    """Blocks whose grey values have less entropy are dropped."""
    quantisation_levels: np.ndarray
    """(6, 8): the ascending bin values that each class's codes 0 to 7 stand for."""
    moment_weights: np.ndarray | None = None
    """(7,), and not in the published method. If given, the centres are in, and distances are
    taken between, Hu invariants that are balanced (see `texture.balance`) and then weighted."""

    def __post_init__(self) -> None:
        for name in self._keys():
            values = _numbers(name, getattr(self, name), shape := _SHAPES[name])
            object.__setattr__(self, name, values if shape else float(values))
        if (np.diff(self.quantisation_levels) < 0).any():
            raise InputError("each row of quantisation_levels must be in ascending order")
        if (self.texture_thresholds < 0).any() or not 0 <= self.min_entropy_bits <= 8:
            raise InputError(
                "texture_thresholds must not be negative, and min_entropy_bits lies from 0 to 8"
            )

    def _keys(self) -> list[str]:
        return [key for key in _SHAPES if key not in _OPTIONAL or getattr(self, key) is not None]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parameters) and self.to_dict() == other.to_dict()

    @staticmethod
    @cache
    def published() -> "Parameters":
        """The authors' values."""
        return Parameters.load(Path(__file__).with_name("published.json"))

    @classmethod
    def from_dict(cls, values: Any) -> "Parameters":
        """The inverse of `to_dict`. A `note` may stand beside the values."""
        if not isinstance(values, dict):
            raise InputError(f"expected an object with the keys {', '.join(_SHAPES)}")
        if unknown := values.keys() - _SHAPES.keys() - {"note"}:
            raise InputError(f"unknown key {min(unknown)!r}; the keys are {', '.join(_SHAPES)}")
        if missing := _SHAPES.keys() - _OPTIONAL - values.keys():
            raise InputError(f"{min(missing)} is missing")
        return cls(**{name: values[name] for name in _SHAPES.keys() & values.keys()})

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and numbers, ready for JSON."""
        return {name: np.asarray(getattr(self, name)).tolist() for name in self._keys()}

    @classmethod
    def load(cls, path: PathLike) -> "Parameters":
        """Read a JSON parameters file."""
        try:
            return cls.from_dict(json.loads(expanded(path).read_bytes()))
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error
        except RecursionError as error:
            raise InputError(f"{path} is not a CoMo parameters file: it nests too deep") from error
        except ValueError as error:
            raise InputError(f"{path} is not a CoMo parameters file: {error}") from error

    def save(self, path: PathLike, note: str = "") -> None:
        """Write a JSON parameters file, with a row of each table on a line."""
        values = ({"note": note} if note else {}) | self.to_dict()
        lines = (f' "{key}": {json.dumps(value)}' for key, value in values.items())
        text = ",\n".join(
            line if line.startswith(' "note"') else line.replace("], [", "],\n  [")
            for line in lines
        )
        with replacing(path) as file:
            file.write(f"{{\n{text}\n}}\n".encode())


def _numbers(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    expected = f"{' × '.join(map(str, shape))} finite numbers" if shape else "a number"
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be {expected}") from None
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} must be {expected}")
    array.flags.writeable = False
    return array
