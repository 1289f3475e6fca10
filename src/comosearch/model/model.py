"""A model: CoMo parameters, extractors with their vocabularies, their fusion and calibration."""

import hashlib
import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from comosearch.common.archive import read_archive, write_archive
from comosearch.common.errors import InputError
from comosearch.common.files import PathLike, replacing
from comosearch.common.work import Progress
from comosearch.como import Parameters
from comosearch.images import Picture, Region, Source, load_picture
from comosearch.model.calibration import Calibration
from comosearch.model.extractors import Features, GlobalDescriptor, WorkingImage, extractor_class
from comosearch.model.extractors.base import Arrays, Settings, arrays_of
from comosearch.model.extractors.local_features import LocalFeatureExtractor
from comosearch.model.format_1 import to_format_2
from comosearch.model.fusion import STATISTICS, Group, cohort_statistics
from comosearch.model.gallery import Gallery, Probe
from comosearch.model.presets import MODELS, digest_of, preset_settings

if TYPE_CHECKING:
    from comosearch.model.extractors.embedding import Embedding

_KIND = "como search model"
_FORMAT = 2
_SIDES = range(64, 4097)

Inputs = dict[str, WorkingImage]
"""A picture as each extractor wants it, by the extractor's name."""


class Model:
    """Describes pictures, and says how they compare. It never changes once made."""

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        """`settings` are a preset's, with `parameters`; `arrays` are named `extractor/array`."""
        self.calibration = Calibration(**settings.get("calibration", {}))
        self.settings: Settings = settings | {"calibration": asdict(self.calibration)}
        self.arrays = arrays
        self.preset: str = settings["preset"]
        self.max_side: int = settings["max_side"]
        self.parameters = Parameters.from_dict(settings["parameters"])
        self.extractors = {
            name: extractor_class(name)(own, arrays_of(name, arrays))
            for name, own in settings["extractors"].items()
        }
        self.descriptors = {
            name: each
            for name, each in self.extractors.items()
            if isinstance(each, GlobalDescriptor)
        }
        self.groups = self._groups()
        self.verifies = "local_features" in self.extractors
        """Whether the model keeps keypoints, and checks hits by their geometry."""
        self.embedding = cast("Embedding | None", self.extractors.get("embedding"))
        """The extractor that phrases are compared with, if the model has it."""
        self.batch_size = max(each.batch_size for each in self.extractors.values())
        self._check()

    def _groups(self) -> list[Group]:
        weights: dict[str, dict[str, float]] = {}
        for name, each in self.descriptors.items():
            group = weights.setdefault(each.settings.get("group", "appearance"), {})
            group[name] = each.settings.get("weight", 1)
        return [
            Group(name, own, any(f"cohort/{each}" in self.arrays for each in own))
            for name, own in weights.items()
        ]

    def _check(self) -> None:
        if not isinstance(self.preset, str) or not isinstance(self.max_side, int):
            raise ValueError("preset is a name, and max_side a whole number")
        if self.max_side not in _SIDES:
            raise ValueError(f"max_side is from {_SIDES[0]} to {_SIDES[-1]}")
        if not self.groups or "thumbnail" not in self.extractors:
            raise ValueError("it needs a global descriptor and a thumbnail")
        for group in self.groups:
            if (
                not all(0 <= weight < math.inf for weight in group.weights.values())
                or not group.weight
            ):
                raise ValueError("weights are numbers above 0")
            if group.is_normalised:
                cohorts = {name: self.arrays[f"cohort/{name}"] for name in group.weights}
                count = max(1, *map(len, cohorts.values()))
                for name, cohort in cohorts.items():
                    if (cohort.shape, cohort.dtype) != ((count, self.descriptors[name].size), "u1"):
                        raise ValueError(f"the cohort does not fit {name}")

    @classmethod
    def load(cls, source: PathLike | bytes) -> "Model":
        """Read a model file, from its path or its bytes."""
        settings, arrays = read_archive(source)
        name = "The model" if isinstance(source, bytes) else source
        if settings.pop("kind", None) != _KIND:
            raise InputError(f"{name} is not a search model. `como train` makes one.")
        try:
            if (written := settings.pop("format")) > _FORMAT:
                raise InputError(f"{name} has a newer format. Upgrade como-search to use it.")
            model = cls(*(to_format_2(settings, arrays) if written == 1 else (settings, arrays)))
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{name} is incomplete or damaged ({fault}).") from error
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
        if preset == "semantic":
            return Model.shipped().with_embedding()
        return Model.load(MODELS / f"{preset}.npz")

    def with_embedding(self) -> "Model":
        """A model of the default preset as one of the semantic preset, which shares its records."""
        own = preset_settings("semantic")["extractors"]["embedding"]
        learned = extractor_class("embedding").learn([], own, 0)
        extractors = self.settings["extractors"] | {"embedding": own}
        return Model(
            self.settings | {"preset": "semantic", "extractors": extractors},
            self.arrays | {f"embedding/{name}": array for name, array in learned.items()},
        )

    @cached_property
    def quick(self) -> "Model":
        """Without its slow extractors. New pictures are searched under that until they catch up."""
        if not (slow := {name for name, each in self.extractors.items() if each.is_slow}):
            return self
        extractors = {k: v for k, v in self.settings["extractors"].items() if k not in slow}
        model = Model(
            self.settings | {"preset": "default", "extractors": extractors},
            {k: v for k, v in self.arrays.items() if k.partition("/")[0] not in slow},
        )
        return shipped if (shipped := Model.shipped()).is_equivalent(model) else model

    def prepare(self, progress: Progress) -> None:
        """Fetch whatever describing needs, so that a failure comes before any work."""
        for each in self.extractors.values():
            each.prepare(progress)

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
        """What tells this model's file from every other."""
        return digest_of(self.archive)

    @property
    def local_features(self) -> LocalFeatureExtractor:
        """The extractor of a model that `verifies`."""
        return cast(LocalFeatureExtractor, self.extractors["local_features"])

    def is_equivalent(self, other: "Model") -> bool:
        """Whether the two are one model, even if their files have different formats."""
        return _fingerprint(self.settings, self.arrays) == _fingerprint(
            other.settings, other.arrays
        )

    @cached_property
    def versions(self) -> dict[str, str]:
        """For each of a picture's records, a text that is the same in every model that has it."""
        versions = {}
        for name, each in self.extractors.items():
            facts = [each.revision, self.max_side, each.uses_como and self.parameters.to_dict()]
            facts.append({k: v for k, v in each.settings.items() if k not in each.search_only})
            arrays = {k: v for k, v in each.arrays.items() if k not in each.search_only}
            versions[name] = _fingerprint(facts, arrays)
        for group in self.groups:
            if group.is_normalised:
                parts = [(versions[name], self.extractors[name].settings) for name in group.weights]
                cohort = {name: self.arrays[f"cohort/{name}"] for name in group.weights}
                versions[group.s_norm] = _fingerprint(parts, cohort)
        return versions

    def is_record(self, name: str, record: bytes) -> bool:
        """Whether stored bytes have the length that one of `versions` needs."""
        if name in self.extractors:
            return self.extractors[name].is_record(record)
        return len(record) == STATISTICS.itemsize

    def describe(
        self,
        source: Source,
        *,
        region: Region | None = None,
        frame: int = 0,
        known: Features | None = None,
    ) -> Features:
        """The features of a picture. It is read only if some are not `known` already."""
        features, inputs = dict(known or {}), {}

        def load(side: int) -> Picture:
            return load_picture(source, side, region=region, frame=frame)

        if missing := self.extractors.keys() - features.keys():
            inputs = self.inputs(load(self.max_side), load, missing)
        self.complete([features], [inputs])
        return features

    def inputs(
        self, picture: Picture, load: Callable[[int], Picture], names: Collection[str]
    ) -> Inputs:
        """From a picture at `max_side`, and a way to `load` it at any other side."""
        images = {self.max_side: WorkingImage(picture.rgb, self.parameters)}
        inputs = {}
        for name in names:
            side = self.extractors[name].side(picture.width, picture.height, self.max_side)
            if side not in images:
                images[side] = WorkingImage(load(side).rgb, self.parameters)
            inputs[name] = images[side]
        return inputs

    def complete(self, pictures: Sequence[Features], inputs: Sequence[Inputs]) -> None:
        """Add to each of a batch of pictures the records that it lacks."""
        for name, extractor in self.extractors.items():
            if lacking := [at for at, features in enumerate(pictures) if name not in features]:
                records = extractor.describe_many([inputs[at][name] for at in lacking])
                for at, record in zip(lacking, records, strict=True):
                    pictures[at][name] = record
        for features in pictures:
            self._normalise(features)

    def stand_in(self, features: Features, others: Mapping["Model", Features]) -> Features | None:
        """Enough to search by, if a picture's records under this model and others give that."""
        features = dict(features)
        for other, records in others.items():
            for name in self.extractors.keys() & records.keys() - features.keys():
                if self.extractors[name].can_compare(other.extractors[name]):
                    features[name] = records[name]
        self._normalise(features)
        can_rerank = self.extractors.keys() - self.descriptors.keys() <= features.keys()
        return features if can_rerank and self.groups_in(features) else None

    def groups_in(self, features: Features) -> list[Group]:
        """The groups whose every descriptor is among `features`."""
        return [group for group in self.groups if group.weights.keys() <= features.keys()]

    def _normalise(self, features: Features) -> None:
        for group in self.groups_in(features):
            if group.is_normalised and group.s_norm not in features:
                found = self._cohort.group_similarities(Probe(self, features), group)
                features[group.s_norm] = cohort_statistics(found)

    def keys(self, name: str, records: Sequence[bytes], *, compressed: bool) -> np.ndarray:
        """What FAISS holds for a global descriptor's records."""
        descriptor = self.descriptors[name]
        return (descriptor.sketches if compressed else descriptor.keys)(descriptor.stack(records))

    @cached_property
    def _cohort(self) -> Gallery:
        cohort = arrays_of("cohort", self.arrays)

        def records(name: str) -> list[list[bytes]]:
            return [[row.tobytes() for row in cohort[name]]]

        return Gallery(
            self, Gallery.index_descriptors(self, records, self.descriptors.keys() & cohort)
        )


def _fingerprint(facts: object, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps([facts, sorted(arrays)], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:16]


def choose_model(preset: str | None, model: Model | PathLike | None) -> Model:
    """The model that the `preset` and `model` arguments of a function or command ask for."""
    if model is None:
        return Model.shipped(preset or "default")
    chosen = model if isinstance(model, Model) else Model.load(model)
    if preset == "paper" and (words := chosen.extractors.get("word_set")):  # All that it needs.
        kept = ("parameters", "images", "seed")
        settings: Settings = {key: chosen.settings.get(key) for key in kept} | preset_settings(
            "paper"
        )
        settings["extractors"]["words"]["words"] = words.settings["words"]
        return Model(settings, {f"words/{name}": array for name, array in words.arrays.items()})
    if (preset, chosen.preset) == ("semantic", "default"):
        return chosen.with_embedding()
    if preset not in (None, chosen.preset):
        raise InputError(f"That model is for the {chosen.preset} preset, not {preset}.")
    return chosen
