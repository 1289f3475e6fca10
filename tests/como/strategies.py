"""Random pictures and parameters, for property tests."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from comosearch import Parameters

PUBLISHED = Parameters.published()


@st.composite
def pictures(draw, largest=260):
    """Noise over colour fields. Faint noise puts blocks on both sides of the entropy floor."""
    height, width = draw(st.integers(1, largest)), draw(st.integers(1, largest))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    field = draw(st.sampled_from([3, 8, 50]))
    colours = rng.integers(0, draw(st.sampled_from([12, 256])), (largest, largest, 3))
    base = colours[np.arange(height) // field][:, np.arange(width) // field]
    noise = rng.integers(0, draw(st.sampled_from([1, 2, 3, 60])), (height, width, 1))
    return (base + noise).clip(0, 255).astype(np.uint8)


@st.composite
def parameter_sets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return Parameters(
        PUBLISHED.texture_centres * rng.lognormal(0, 1, (6, 7)),
        rng.random(6),
        draw(st.sampled_from([0, 0.5, 1, 1.5, 1.9, 2.5])),
        np.sort(rng.choice(rng.random(12) ** 4, (6, 8))),
    )


@st.composite
def weighted_parameter_sets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return replace(
        draw(parameter_sets()),
        texture_centres=rng.uniform(0, 0.7, (6, 7)),
        texture_thresholds=rng.uniform(0.3, 1, 6),
        moment_weights=rng.random(7),
    )
