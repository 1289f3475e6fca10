"""Learning a model from pictures."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from comosearch.bovw.weighting import check_weighting
from comosearch.common.errors import ImageError, InputError
from comosearch.common.files import PathLike
from comosearch.common.work import Progress, map_threads, no_progress, tracked
from comosearch.como import Parameters
from comosearch.images import find_images, load_picture
from comosearch.matching.codes import learn_projection
from comosearch.model import Model
from comosearch.model.extractors import View, channel_class
from comosearch.model.presets import preset_parameters, preset_settings

MOST_IMAGES = 3000
"""A larger collection is sampled: more pictures no longer improve the vocabularies."""
MOST_WORDS = 32768
_KEYPOINTS_A_SAMPLE = 64


def train(
    paths: PathLike | Iterable[PathLike],
    *,
    preset: str = "default",
    parameters: Parameters | None = None,
    words: int | None = None,
    weighting: str | None = None,
    exclude: Collection[str] = (),
    seed: int = 0,
    progress: Progress = no_progress,
    on_skip: Callable[[ImageError], None] = lambda error: None,
) -> Model:
    """Learn a preset's vocabularies from the pictures at or under `paths`.

    `words` and `weighting` replace the preset's codebook size and SMART weighting. `on_skip` is
    told of each file that cannot be read.
    """
    parameters = parameters or preset_parameters(preset)
    settings = _settings(preset, words, weighting)
    channels = [(name, channel_class(name), own) for name, own in settings["channels"].items()]
    needed = max(channel.images_needed(own) for _, channel, own in channels)
    files = find_images(paths, exclude)
    _require(len(files), needed)
    chosen = np.sort(
        np.random.default_rng(seed).permutation(len(files))[: max(MOST_IMAGES, needed)]
    )

    def view_of(number: int) -> View:
        return View(load_picture(files[number], settings["max_side"]).rgb, parameters)

    def sampled(number: int) -> list[np.ndarray] | ImageError:
        try:
            view = view_of(number)
        except ImageError as error:
            return error
        sample = [channel.sample(view) for _, channel, _ in channels]
        if "keypoints" in settings:
            sample.append(view.keypoints.descriptors[:_KEYPOINTS_A_SAMPLE].copy())
        return sample

    samples, readable = [], []
    results = tracked(map_threads(sampled, chosen), "Describing", len(chosen), progress)
    for number, sample in zip(chosen, results, strict=True):
        if isinstance(sample, ImageError):
            on_skip(sample)
        else:
            samples.append(sample)
            readable.append(number)
    _require(len(samples), needed)

    arrays: dict[str, np.ndarray] = {}
    for at, (name, channel, own) in tracked(
        enumerate(channels), "Learning", len(channels), progress
    ):
        learned = channel.learn([sample[at] for sample in samples], own, seed)
        arrays |= {f"{name}/{key}": array for key, array in learned.items()}
    settings |= {"parameters": parameters.to_dict(), "images": len(samples), "seed": seed}
    if "keypoints" in settings:
        descriptors = np.concatenate([sample[-1] for sample in samples])
        arrays["keypoint_projection"] = learn_projection(descriptors, seed)
    if "cohort" in settings:
        model = Model(settings, arrays)
        cohort = np.random.default_rng(seed).permutation(readable)[: settings["cohort"]]
        arrays["cohort"] = np.array(list(map_threads(lambda n: model.records(view_of(n)), cohort)))
    return Model(settings, arrays)


def _settings(preset: str, words: int | None, weighting: str | None) -> dict[str, Any]:
    settings = preset_settings(preset)
    if words is not None and not 2 <= words <= MOST_WORDS:
        raise InputError(f"A codebook has from 2 to {MOST_WORDS} words, not {words}.")
    if weighting is not None:
        check_weighting(weighting)
    for key, value in {"words": words, "weighting": weighting}.items():
        if value is not None:
            users = [own for own in settings["channels"].values() if key in own]
            if not users:
                raise InputError(f"The {preset} preset has no {key} setting; the paper preset has.")
            users[0][key] = value
    return settings


def _require(images: int, needed: int) -> None:
    if images < needed:
        raise InputError(
            f"Training needs at least {needed} readable images, and there are {images}. "
            "The shipped model works without training."
        )
