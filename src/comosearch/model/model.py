"""A model: CoMo parameters, channels with their vocabularies, and how their scores combine."""

import hashlib
from collections.abc import Sequence
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from comosearch.common.archive import read_archive, write_archive
from comosearch.common.errors import InputError, StoreError
from comosearch.common.files import PathLike, replacing
from comosearch.como import Parameters
from comosearch.matching.details import details_type, fill_keypoints, fill_layout
from comosearch.model.extractors import View, channel_class
from comosearch.model.presets import MODELS, preset_settings

_KIND = "como search model"
_FORMAT = 1
_LEAST_DEVIATION = 0.02


class Features(NamedTuple):
    """All that an index keeps of a picture."""

    signature: bytes
    """The channels' records, then two float32 for `resemblances`. Every candidate's is compared."""
    details: bytes
    """A thumbnail and keypoints. Only the best candidates' are compared."""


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
        self._weights = np.array([own.get("weight", 1) for own in settings["channels"].values()])
        self._cohort = arrays.get("cohort")
        self._projection = arrays.get("keypoint_projection")
        self.verifies = self._projection is not None
        """Whether the model keeps keypoints, and checks hits by their geometry."""
        self.details_type = details_type(settings.get("keypoints", 0))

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
        return Model.load(MODELS / f"{preset}.npz")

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
        details = np.zeros((), self.details_type)
        fill_layout(details, view.rgb, view.small)
        if self._projection is not None:
            fill_keypoints(details, view.keypoints, view.grey.shape, self._projection)
        signature = self.records(view)
        spread = np.array((0, 1) if self._cohort is None else self._spread(signature), "<f4")
        return Features(signature.tobytes() + spread.tobytes(), details.tobytes())

    def records(self, view: View) -> np.ndarray:
        """The channels' records of a picture, end to end."""
        return np.concatenate([channel.describe(view) for channel in self.channels.values()])

    def _spread(self, records: np.ndarray) -> tuple[float, float]:
        """The mean and deviation of a picture's similarity to the model's unrelated pictures."""
        assert self._cohort is not None
        similarities = np.sort(self.similarities(records, self._cohort))
        # The nearest few may be the picture itself and other shots of it.
        unrelated = similarities[: -min(4, len(similarities) // 4) or None]
        return float(unrelated.mean()), max(float(unrelated.std()), _LEAST_DEVIATION)

    def stack(self, signatures: Sequence[bytes]) -> np.ndarray:
        """Signatures as the rows of a uint8 array."""
        return _rows(signatures, np.dtype((np.uint8, int(self._ends[-1]) + 8)))

    def stack_details(self, details: Sequence[bytes]) -> np.ndarray:
        """Details as an array of records."""
        return _rows(details, self.details_type)

    def keys(self, signatures: np.ndarray, *, compressed: bool) -> np.ndarray:
        """What FAISS holds for each of the stacked `signatures`."""
        parts = zip(self.channels.values(), self._split(signatures), strict=True)
        return np.hstack([c.sketches(part) if compressed else c.keys(part) for c, part in parts])

    def similarities(self, query: np.ndarray, signatures: np.ndarray) -> np.ndarray:
        """The weighted sum of the channels' similarities, of one signature to many."""
        parts = zip(
            self.channels.values(), self._split(query), self._split(signatures), strict=True
        )
        each = np.array([channel.compare(one, many) for channel, one, many in parts])
        return (self._weights[:, None] * each).sum(axis=0)

    def resemblances(self, query: np.ndarray, signatures: np.ndarray) -> np.ndarray:
        """Similarities in deviations above what is usual for the two pictures.

        Some pictures are a little like everything, and this discounts them. A model with no
        cohort of unrelated pictures leaves the similarities as they are.
        """
        similarities = self.similarities(query, signatures)
        mean, deviation = query[-8:].view("<f4")
        means, deviations = signatures[:, -8:].view("<f4").T
        return ((similarities - mean) / deviation + (similarities - means) / deviations) / 2

    def _split(self, signatures: np.ndarray) -> list[np.ndarray]:
        return np.split(signatures, self._ends, axis=-1)[:-1]


def _rows(blobs: Sequence[bytes], row: np.dtype) -> np.ndarray:
    if len(joined := b"".join(blobs)) != len(blobs) * row.itemsize:
        raise StoreError("The index is damaged (features have the wrong size). Build it again.")
    return np.frombuffer(joined, row)


def choose_model(preset: str | None, model: Model | PathLike | None) -> Model:
    """The model that the `preset` and `model` arguments of a function or command ask for."""
    if model is None:
        return Model.shipped(preset or "default")
    chosen = model if isinstance(model, Model) else Model.load(model)
    if preset == "paper" and "word_set" in chosen.channels:  # It has all that `paper` needs.
        settings = {key: chosen.settings[key] for key in ("parameters", "images", "seed")}
        settings |= preset_settings("paper")
        settings["channels"]["words"]["words"] = chosen.settings["channels"]["word_set"]["words"]
        words = chosen.channels["word_set"].arrays
        return Model(settings, {f"words/{name}": array for name, array in words.items()})
    if preset not in (None, chosen.preset):
        raise InputError(f"That model is for the {chosen.preset} preset, not {preset}.")
    return chosen
