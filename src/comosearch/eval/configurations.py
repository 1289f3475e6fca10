"""Many CoMo configurations, evaluated on features that are computed once."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from comosearch.common.errors import ComoError
from comosearch.common.work import Progress, map_threads, tracked
from comosearch.como import Parameters
from comosearch.como.parameters import BINS
from comosearch.eval.datasets import Dataset
from comosearch.eval.evaluation import Evaluation
from comosearch.eval.features import measure_images
from comosearch.eval.ranking import rank
from comosearch.model import Model, training
from comosearch.model.extractors import WorkingImage
from comosearch.model.extractors.global_como import GlobalCoMo
from comosearch.model.extractors.words import Words
from comosearch.model.presets import preset_settings

PAPER_WORDS: dict[str, Any] = preset_settings("paper")["extractors"]["words"]

_KEYS_AT_ONCE = 512


class Configurations:
    """A set's global and patch codes under some parameters, and what can be ranked from them."""

    def __init__(
        self,
        dataset: Dataset,
        parameters: Sequence[Parameters],
        depth: int | None,
        seed: int,
        progress: Progress,
    ) -> None:
        whole = GlobalCoMo({}, {})

        def described(_: int, rgb: np.ndarray) -> list[tuple[bytes, bytes]]:
            images = (WorkingImage(rgb, one) for one in parameters)
            # Patch codes are mostly zeros, and the full UKBench's would otherwise take 880 MB.
            return [(whole.describe(i), zlib.compress(i.patch_codes.tobytes(), 1)) for i in images]

        found, skipped = measure_images(dataset.pictures, described, "Describing", progress)
        if skipped:
            raise ComoError(f"{skipped[0].path} can no longer be read: {skipped[0].reason}")
        self._dataset, self._parameters = dataset, list(parameters)
        self._depth, self._seed, self._progress = depth, seed, progress
        self._codes = list(zip(*found.values(), strict=True))
        self._learned: dict[tuple[int, int], Model] = {}
        self._words: dict[tuple[int, bytes], list[bytes]] = {}

    def can_learn(self, words: int) -> bool:
        """Whether the set is large enough for a codebook of this size."""
        return len(self._dataset.images) >= Words.images_needed({"words": words})

    def global_model(self, parameters: Parameters) -> Model:
        """One descriptor for each picture."""
        return Model(preset_settings("global") | {"parameters": parameters.to_dict()}, {})

    def words_model(
        self, parameters: Parameters, words: int | None = None, weighting: str | None = None
    ) -> Model:
        """The model that `train` would learn on this set for the paper preset."""
        settings = training.recipe("paper", words, weighting) | {"parameters": parameters.to_dict()}
        key = (self._parameters.index(parameters), settings["extractors"]["words"]["words"])
        if key not in self._learned:
            chosen = training.choose_images(len(self._dataset.images), settings, self._seed)
            samples = [{"words": self._patch_codes(key[0], image)} for image in chosen]
            self._learned[key] = training.learn(settings, samples, self._seed, self._progress)
        learned = self._learned[key]
        return Model(learned.settings | settings, learned.arrays)

    def adopt(self, model: Model) -> None:
        """Take over the codebook of a model that was learned on this set, if it is of use."""
        if "words" in model.descriptors and model.parameters in self._parameters:
            size = model.descriptors["words"].settings["words"]
            self._learned[self._parameters.index(model.parameters), size] = model

    def evaluate(self, model: Model) -> Evaluation:
        """Rank by a model's one descriptor, global CoMo or CoMo words, and by nothing else."""
        which = self._parameters.index(model.parameters)
        [(name, descriptor)] = model.descriptors.items()
        if isinstance(descriptor, Words):
            records = self._word_lists(which, descriptor)
        else:
            records = [record for record, _ in self._codes[which]]
        starts = range(0, len(records), _KEYS_AT_ONCE)
        keys = np.vstack(
            [model.keys(name, records[at : at + _KEYS_AT_ONCE], compressed=False) for at in starts]
        )
        return Evaluation(self._dataset, model, rank(model, keys, self._dataset, self._depth))

    def _word_lists(self, which: int, words: Words) -> list[bytes]:
        if (key := (which, words.arrays["codebook"].tobytes())) not in self._words:
            images = range(len(self._dataset.pictures))
            records = map_threads(lambda i: words.record(self._patch_codes(which, i)), images)
            self._words[key] = list(tracked(records, "Finding words", len(images), self._progress))
        return self._words[key]

    def _patch_codes(self, which: int, image: int) -> np.ndarray:
        content = bytearray(zlib.decompress(self._codes[which][image][1]))
        return np.frombuffer(content, np.uint8).reshape(-1, BINS)
