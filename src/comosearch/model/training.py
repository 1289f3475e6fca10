"""Learning a model from pictures."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from comosearch.bovw.weighting import check_weighting
from comosearch.common.errors import ImageError, InputError
from comosearch.common.files import PathLike
from comosearch.common.skipping import Problem, map_readable
from comosearch.common.work import Progress, map_threads, no_progress, tracked
from comosearch.como import Parameters
from comosearch.images import find_images, load_picture
from comosearch.model.extractors import WorkingImage, extractor_class
from comosearch.model.extractors.base import Settings
from comosearch.model.extractors.words import MOST_WORDS
from comosearch.model.model import Model
from comosearch.model.presets import preset_parameters, preset_settings

MOST_IMAGES = 3000
"""A larger collection is sampled: more pictures no longer improve the vocabularies."""

Sample = dict[str, np.ndarray]
"""What each extractor needs of one training picture."""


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
    if preset == "semantic":  # The embedding has nothing to learn.
        return train(
            paths,
            parameters=parameters,
            words=words,
            weighting=weighting,
            exclude=exclude,
            seed=seed,
            progress=progress,
            on_skip=on_skip,
        ).with_embedding()
    parameters = parameters or preset_parameters(preset)
    settings: Settings = recipe(preset, words, weighting) | {"parameters": parameters.to_dict()}
    kinds = {name: extractor_class(name) for name in settings["extractors"]}
    files = find_images(paths, exclude)
    _require(len(files), settings)
    files = [files[at] for at in choose_images(len(files), settings, seed)]

    def image_of(at: int) -> WorkingImage:
        return WorkingImage(load_picture(files[at], settings["max_side"]).rgb, parameters)

    def sampled(at: int) -> Sample:
        image = image_of(at)
        return {name: kind.sample(image) for name, kind in kinds.items()}

    skipped: list[Problem] = []
    samples = dict(map_readable(sampled, files, skipped, "Describing", progress))
    for problem in skipped:
        on_skip(ImageError(problem.reason, problem.path))
    model = learn(settings, list(samples.values()), seed, progress)
    if "cohort" not in settings:
        return model

    def records(at: int) -> dict[str, bytes]:
        image = image_of(at)
        return {name: each.describe(image) for name, each in model.descriptors.items()}

    chosen = np.random.default_rng(seed).permutation(list(samples))[: settings["cohort"]]
    cohort = list(map_threads(records, chosen))
    stacked = {
        f"cohort/{name}": each.stack([features[name] for features in cohort])
        for name, each in model.descriptors.items()
    }
    return Model(model.settings, model.arrays | stacked)


def choose_images(count: int, settings: Settings, seed: int) -> np.ndarray:
    """The positions of the pictures to learn from, among `count`."""
    most = max(MOST_IMAGES, images_needed(settings))
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def images_needed(settings: Settings) -> int:
    """The fewest pictures that a recipe can be learned from."""
    extractors = settings["extractors"].items()
    return max(extractor_class(name).images_needed(own) for name, own in extractors)


def learn(settings: Settings, samples: Sequence[Sample], seed: int, progress: Progress) -> Model:
    """The model of a recipe with `parameters`, from what its extractors sampled of each picture."""
    _require(len(samples), settings)
    arrays: dict[str, np.ndarray] = {}
    extractors = settings["extractors"]
    for name, own in tracked(extractors.items(), "Learning", len(extractors), progress):
        learned = extractor_class(name).learn([s[name] for s in samples if name in s], own, seed)
        arrays |= {f"{name}/{key}": array for key, array in learned.items()}
    return Model(settings | {"images": len(samples), "seed": seed}, arrays)


def recipe(preset: str, words: int | None = None, weighting: str | None = None) -> Settings:
    """A preset's settings, with another codebook size or weighting if those are given."""
    settings = preset_settings(preset)
    if words is not None and not 2 <= words <= MOST_WORDS:
        raise InputError(f"A codebook has from 2 to {MOST_WORDS} words, not {words}.")
    if weighting is not None:
        check_weighting(weighting)
    for key, value in {"words": words, "weighting": weighting}.items():
        if value is not None:
            users = [own for own in settings["extractors"].values() if key in own]
            if not users:
                raise InputError(f"The {preset} preset has no {key} setting; the paper preset has.")
            users[0][key] = value
    return settings


def _require(images: int, settings: Settings) -> None:
    if images < (needed := images_needed(settings)):
        raise InputError(
            f"Training needs at least {needed} readable images, and there are {images}. "
            "The shipped model works without training."
        )
