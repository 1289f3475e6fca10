"""What a chromosome's genes stand for, and how far each one moves in a step."""

from collections.abc import Sequence

import numpy as np

from comosearch.como.parameters import CLASSES, HU_MOMENTS
from comosearch.tuning.centres import first_centres

ENCODINGS = ("balanced", "log", "raw")

# φ3 and φ4 measure contrast whatever a block's shape. φ2 mostly measures that shape, which is not
# the same in patches as in whole pictures, and φ5 to φ7 change sign with faint noise.
_FIRST_WEIGHTS = np.array([0.5, 0.05, 1, 1, 0.05, 0.2, 0.05])
_COVERED = 0.9  # Of the blocks nearest to a centre, the share that its class takes at first.
_CENTRE_GENES = CLASSES * HU_MOMENTS


class Encoding:
    """A chromosome is the 42 values of the centres; then, if `balanced`, the logarithms of the 7
    weights; then, if thresholds are searched, the logarithms of 6 factors that scale them.

    `raw` holds the centres as they are, as the paper does. `log` holds them on a logarithmic
    scale for either sign. `balanced` holds centres of balanced invariants.
    """

    def __init__(
        self, name: str, patches: np.ndarray, blocks: np.ndarray, seed: int, *, thresholds: bool
    ) -> None:
        """The Hu vectors of `patches` give the first centres; those of `blocks`, thresholds."""
        self._name, self._patches, self._searches_thresholds = name, patches, thresholds
        self._blocks = np.ascontiguousarray(blocks.T)
        self._unit = np.median(np.abs(patches), axis=0).clip(1e-30)
        weights = _FIRST_WEIGHTS if name == "balanced" else None
        centres = self._genes_of(first_centres(patches, seed, weights))
        spread = np.tile(self._genes_of(patches).std(axis=0), (CLASSES, 1))
        parts = [(centres.ravel(), (0.1 * abs(centres) if name == "raw" else 0.2 * spread).ravel())]
        if weights is not None:
            parts.append((np.log(weights), np.full(HU_MOMENTS, 0.3)))
        if thresholds:
            parts.append((np.zeros(CLASSES), np.full(CLASSES, 0.15)))
        self.first: list[float] = np.concatenate([genes for genes, _ in parts]).tolist()
        self.steps: list[float] = np.concatenate([steps for _, steps in parts]).tolist()

    def _genes_of(self, hu: np.ndarray) -> np.ndarray:
        return np.arcsinh(hu / self._unit) if self._name == "log" else hu

    def random(self, rng: np.random.Generator) -> list[float]:
        """A chromosome whose centres are random patches, so that they lie where the data does."""
        genes = rng.normal(self.first, self.steps)
        genes[:_CENTRE_GENES] = self._genes_of(rng.choice(self._patches, CLASSES)).ravel()
        return genes.tolist()

    def centres(self, genes: Sequence[float]) -> np.ndarray:
        """The texture centres, (6, 7)."""
        values = np.reshape(genes[:_CENTRE_GENES], (CLASSES, HU_MOMENTS))
        return np.sinh(values) * self._unit if self._name == "log" else values

    def weights(self, genes: Sequence[float]) -> np.ndarray | None:
        """The weights of the seven invariants, if this encoding has them."""
        logarithms = genes[_CENTRE_GENES : _CENTRE_GENES + HU_MOMENTS]
        return np.exp(logarithms) if self._name == "balanced" else None

    def thresholds(self, genes: Sequence[float]) -> np.ndarray:
        """Thresholds that follow the centres, so that moving a centre does not empty its class."""
        weights = self.weights(genes)
        gaps = self._blocks - self.centres(genes)[..., None]
        squares = (np.ones(HU_MOMENTS) if weights is None else weights**2) @ (gaps * gaps)
        ratios = np.sqrt(squares.min(axis=0) / squares.max(axis=0).clip(1e-300))
        nearest = squares.argmin(axis=0)
        own = (np.sort(ratios[nearest == index]) for index in range(CLASSES))
        reaches = np.array(
            [found[int(_COVERED * len(found))] if len(found) else 0 for found in own]
        )
        return reaches * (np.exp(genes[-CLASSES:]) if self._searches_thresholds else 1)
