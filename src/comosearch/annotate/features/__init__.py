"""Features of regions, by name. Each takes `Regions` and gives a row for each region."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from comosearch.annotate.features.colour import como, histogram, layers, palette
from comosearch.annotate.features.context import energies, position, surroundings
from comosearch.annotate.features.haralick import haralick
from comosearch.annotate.features.moments import MAX_ORDER, hu, legendre, zernike
from comosearch.annotate.features.shape import fragments, hog, outline
from comosearch.annotate.features.texture import gradients, patterns
from comosearch.annotate.regions import Regions
from comosearch.common.errors import InputError

SEMANTIC = "semantic"

Measurements = dict[str, np.ndarray]
"""For each feature's name, float32 (regions, size), ready for a classifier."""


def _signed_log(invariants: np.ndarray) -> np.ndarray:
    """Hu's invariants span thirty orders of magnitude. The floors are those of rounding."""
    floors = np.tile([1e-6, 1e-10, 1e-14, 1e-14, 1e-26, 1e-18, 1e-26], 3)
    return np.arcsinh(invariants / floors)


@dataclass(frozen=True)
class Feature:
    """How a feature is computed. A saved model relies on it: a change needs a new name."""

    compute: Callable[..., np.ndarray]
    options: tuple[tuple[str, int, int], ...] = ()
    """The name, least and greatest value of each number that may follow the feature's name."""
    is_histogram: bool = False
    """Its bins share one unit, so they are scaled together and not one by one."""
    is_embedding: bool = False
    """Its values share one unit too, but have signs."""


_GRID = (("cells", 1, 24), ("directions", 2, 36))
FEATURES = {
    "hu": Feature(lambda regions: _signed_log(hu(regions))),
    "zernike": Feature(zernike, (("order", 0, MAX_ORDER),)),
    "legendre": Feature(legendre, (("order", 0, MAX_ORDER),)),
    "histogram": Feature(histogram, (("bins", 1, 256),), is_histogram=True),
    "haralick": Feature(haralick, (("levels", 2, 256), ("distance", 1, 64))),
    "como": Feature(como, is_histogram=True),
    "palette": Feature(palette, is_histogram=True),
    "layers": Feature(layers, is_histogram=True),
    "patterns": Feature(patterns, is_histogram=True),
    "gradients": Feature(gradients, is_histogram=True),
    "energies": Feature(energies),
    "hog": Feature(hog, _GRID, is_histogram=True),
    "outline": Feature(outline, _GRID, is_histogram=True),
    "fragments": Feature(fragments),
    "position": Feature(position),
    "surroundings": Feature(surroundings),
    SEMANTIC: Feature(lambda regions: regions.embeddings[1:], is_embedding=True),
}


def parse_feature(name: str) -> tuple[Feature, list[int]]:
    """The feature and options that a name such as "zernike:8" or "haralick:32:2" stands for."""
    base, *numbers = name.split(":")
    if base not in FEATURES:
        raise InputError(f"There is no feature '{base}'. Choose from {', '.join(FEATURES)}.")
    options = FEATURES[base].options
    if len(numbers) > len(options) or not all(
        number.isdecimal() and least <= int(number) <= most
        for number, (_, least, most) in zip(numbers, options, strict=False)
    ):
        takes = ", then ".join(f"{what} from {least} to {most}" for what, least, most in options)
        raise InputError(f"'{name}' is not valid: {base} takes {takes or 'no number'}.")
    return FEATURES[base], [int(number) for number in numbers]


def measure(regions: Regions, names: Iterable[str]) -> Measurements:
    """Compute features by name. Histograms are square-rooted, so rare bins count too."""
    found = {}
    for name in names:
        feature, options = parse_feature(name)
        values = feature.compute(regions, *options)
        found[name] = (np.sqrt(values.clip(0)) if feature.is_histogram else values).astype("f4")
    return found
