"""Reading a search model of format 1, which had channels, and one size for all their records."""

from itertools import accumulate

import numpy as np

from comosearch.common.archive import read_archive
from comosearch.model.extractors import GlobalDescriptor, extractor_class
from comosearch.model.extractors.base import Arrays, Settings, arrays_of
from comosearch.model.presets import MODELS

_VOCABULARY = "local_features/vocabulary"


def to_format_2(settings: Settings, arrays: Arrays) -> tuple[Settings, Arrays]:
    """The same model, which gives the same records."""
    settings = dict(settings)
    arrays = {name.replace("/rarity", "/idf"): array for name, array in arrays.items()}
    channels, keypoints = settings.pop("channels"), settings.pop("keypoints", 0)
    settings["extractors"] = {**channels, "thumbnail": {}}
    if "keypoint_projection" in arrays:
        settings["extractors"]["local_features"] = {"count": keypoints}
        arrays["local_features/projection"] = arrays.pop("keypoint_projection")
        # Words only divide codes among lists, so the shipped ones serve any projection's.
        arrays[_VOCABULARY] = read_archive(MODELS / "default.npz")[1][_VOCABULARY]
    if "cohort" in arrays:
        sizes = [_record_size(name, own, arrays) for name, own in channels.items()]
        parts = np.split(arrays.pop("cohort"), list(accumulate(sizes))[:-1], axis=1)
        arrays |= {f"cohort/{name}": part for name, part in zip(channels, parts, strict=True)}
    return settings, arrays


def _record_size(name: str, settings: Settings, arrays: Arrays) -> int:
    extractor = extractor_class(name)(settings, arrays_of(name, arrays))
    if not isinstance(extractor, GlobalDescriptor):
        raise ValueError(f"{name} is no channel")
    return extractor.size
