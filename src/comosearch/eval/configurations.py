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
from comosearch.model import Model
from comosearch.model.extractors import View
from comosearch.model.extractors.global_como import GlobalCoMo
from comosearch.model.extractors.words import Words
from comosearch.model.presets import preset_settings
from comosearch.model.training import MOST_IMAGES

PAPER_WORDS: dict[str, Any] = preset_settings("paper")["channels"]["words"]

_KEYS_AT_ONCE = 512


class Configurations:
    """A set's global and patch codes under some parameters, and what can be ranked from them."""

    def __init__(
        self,
        dataset: Dataset,
        parameters: Sequence[Parameters],
        depth: int,
        seed: int,
        progress: Progress,
    ) -> None:
        whole = GlobalCoMo({}, {})

        def described(_: int, rgb: np.ndarray) -> list[tuple[np.ndarray, bytes]]:
            views = (View(rgb, one) for one in parameters)
            # Patch codes are mostly zeros, and the full UKBench's would otherwise take 880 MB.
            return [(whole.describe(v), zlib.compress(v.patch_codes.tobytes(), 1)) for v in views]

        found, skipped = measure_images(dataset.images, described, "Describing", progress)
        if skipped:
            raise ComoError(f"{skipped[0].path} can no longer be read: {skipped[0].reason}")
        self._dataset, self._parameters = dataset, list(parameters)
        self._depth, self._seed, self._progress = depth, seed, progress
        self._codes = list(zip(*found.values(), strict=True))
        self._learned: dict[tuple[int, int], dict[str, np.ndarray]] = {}
        self._words: dict[tuple[int, bytes], np.ndarray] = {}

    def can_learn(self, words: int) -> bool:
        """Whether the set is large enough for a codebook of this size."""
        return len(self._dataset.images) >= Words.images_needed({"words": words})

    def global_model(self, parameters: Parameters) -> Model:
        """One descriptor for each picture."""
        return Model(preset_settings("global") | {"parameters": parameters.to_dict()}, {})

    def words_model(self, parameters: Parameters, **changes: Any) -> Model:
        """The model that `train` would learn on this set for the paper preset."""
        which, own = self._parameters.index(parameters), PAPER_WORDS | changes
        count = len(self._dataset.images)
        chosen = np.sort(np.random.default_rng(self._seed).permutation(count)[:MOST_IMAGES])
        if (key := (which, own["words"])) not in self._learned:
            self._progress(f"Learning {own['words']} words", 0, 1)
            samples = [self._patch_codes(which, image) for image in chosen]
            self._learned[key] = Words.learn(samples, own, self._seed)
        facts = {"parameters": parameters.to_dict(), "images": len(chosen), "seed": self._seed}
        settings = preset_settings("paper") | {"channels": {"words": own}} | facts
        return Model(settings, {f"words/{k}": array for k, array in self._learned[key].items()})

    def adopt(self, model: Model) -> None:
        """Take over the codebook of a model that was learned on this set, if it is of use."""
        if model.preset == "paper" and model.parameters in self._parameters:
            words = model.channels["words"]
            key = (self._parameters.index(model.parameters), words.settings["words"])
            self._learned[key] = words.arrays

    def evaluate(self, model: Model) -> Evaluation:
        """Rank by a model's one channel, global CoMo or CoMo words, and by nothing else."""
        which, [channel] = self._parameters.index(model.parameters), model.channels.values()
        if isinstance(channel, Words):
            records = self._word_lists(which, channel)
        else:
            records = np.array([record for record, _ in self._codes[which]])
        parts = np.split(records, range(_KEYS_AT_ONCE, len(records), _KEYS_AT_ONCE))
        keys = np.vstack([channel.keys(part) for part in parts])
        return Evaluation(
            self._dataset, model, rank(keys, list(self._dataset.matches), self._depth)
        )

    def _word_lists(self, which: int, channel: Words) -> np.ndarray:
        if (key := (which, channel.arrays["codebook"].tobytes())) not in self._words:
            images = range(len(self._dataset.images))
            records = map_threads(lambda i: channel.record(self._patch_codes(which, i)), images)
            self._words[key] = np.array(
                list(tracked(records, "Finding words", len(images), self._progress))
            )
        return self._words[key]

    def _patch_codes(self, which: int, image: int) -> np.ndarray:
        content = bytearray(zlib.decompress(self._codes[which][image][1]))
        return np.frombuffer(content, np.uint8).reshape(-1, BINS)
