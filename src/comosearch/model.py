"""A model: CoMo parameters, channels with their vocabularies, and how their scores combine."""

import hashlib
from collections.abc import Sequence
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from comosearch._archive import read_archive, write_archive
from comosearch._files import PathLike, replacing
from comosearch.channels import View, channel_class
from comosearch.como import Parameters
from comosearch.errors import InputError
from comosearch.presets import preset_settings

_KIND = "como search model"
_FORMAT = 1


class Features(NamedTuple):
    """All that an index keeps of a picture."""

    signature: bytes
    """The channels' records, end to end. Every candidate's is compared."""
    details: bytes
    """Only the best candidates' are compared."""


class Model:
    """Describes pictures, and scores one against others. It never changes once made."""

    def __init__(self, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """`settings` are a preset's, with `parameters`; `arrays` are named `channel/array`."""
        self.settings, self.arrays = settings, arrays
        self.preset: str = settings["preset"]
        self.max_side: int = settings["max_side"]
        self.parameters = Parameters.from_dict(settings["parameters"])
        self.channels = {
            name: channel_class(name)(own, self._arrays_of(name))
            for name, own in settings["channels"].items()
        }
        self._ends = np.cumsum([channel.size for channel in self.channels.values()])

    def _arrays_of(self, owner: str) -> dict[str, np.ndarray]:
        prefix = f"{owner}/"
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}

    @classmethod
    def load(cls, source: PathLike | bytes) -> "Model":
        """Read a model file, from its path or its bytes."""
        settings, arrays = read_archive(source)
        name = "The model" if isinstance(source, bytes) else source
        if settings.pop("kind", None) != _KIND:
            raise InputError(f"{name} is not a search model. `como train` makes one.")
        if settings.pop("format") > _FORMAT:
            raise InputError(f"{name} has a newer format. Upgrade como-search to use it.")
        try:
            model = cls(settings, arrays)
        except (KeyError, TypeError) as error:
            raise InputError(f"{name} is incomplete or damaged ({error}).") from error
        model.archive = (
            source if isinstance(source, bytes) else Path(source).expanduser().read_bytes()
        )
        return model

    @staticmethod
    @cache
    def shipped(preset: str = "default") -> "Model":
        """The model that comes with the package."""
        settings = preset_settings(preset)
        if preset == "global":  # It has nothing to learn.
            return Model(settings | {"parameters": Parameters.published().to_dict()}, {})
        return Model.load(Path(__file__).with_name("models") / f"{preset}.npz")

    def save(self, path: PathLike) -> None:
        """Write the model to one file."""
        with replacing(path) as file:
            file.write(self.archive)

    @cached_property
    def archive(self) -> bytes:
        """The content of the model's file."""
        file = BytesIO()
        write_archive(file, {"kind": _KIND, "format": _FORMAT, **self.settings}, self.arrays)
        return file.getvalue()

    @cached_property
    def digest(self) -> str:
        """What tells this model from every other."""
        return self.digest_of(self.archive)

    @staticmethod
    def digest_of(archive: bytes) -> str:
        return hashlib.sha256(archive).hexdigest()[:16]

    def describe(self, rgb: np.ndarray) -> Features:
        """The features of a picture whose longer side is at most `max_side`."""
        view = View(rgb, self.parameters)
        signature = b"".join(channel.describe(view).tobytes() for channel in self.channels.values())
        return Features(signature, b"")

    def stack(self, signatures: Sequence[bytes]) -> np.ndarray:
        """Signatures as the rows of a uint8 array."""
        return np.frombuffer(b"".join(signatures), np.uint8).reshape(-1, self._ends[-1])

    def keys(self, signatures: np.ndarray, *, compressed: bool) -> np.ndarray:
        """What FAISS holds for each of the stacked `signatures`."""
        parts = zip(self.channels.values(), self._records(signatures), strict=True)
        return np.hstack([c.sketches(part) if compressed else c.keys(part) for c, part in parts])

    def similarities(self, query: np.ndarray, signatures: np.ndarray) -> np.ndarray:
        """Each channel's similarity of one signature to many, as (channels, n)."""
        parts = zip(
            self.channels.values(), self._records(query), self._records(signatures), strict=True
        )
        return np.array([channel.compare(one, many) for channel, one, many in parts])

    def _records(self, signatures: np.ndarray) -> list[np.ndarray]:
        return np.split(signatures, self._ends[:-1], axis=-1)


def choose_model(preset: str | None, model: Model | PathLike | None) -> Model:
    """The model that the `preset` and `model` arguments of a function or command ask for."""
    if model is None:
        return Model.shipped(preset or "default")
    chosen = model if isinstance(model, Model) else Model.load(model)
    if preset not in (None, chosen.preset):
        raise InputError(f"That model is for the {chosen.preset} preset, not {preset}.")
    return chosen
