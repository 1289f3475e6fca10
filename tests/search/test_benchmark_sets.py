"""Floors under the accuracy on real images. `make benchmark` prints the figures themselves."""

import pytest

from comosearch import Model
from comosearch.eval import evaluate, load_dataset


@pytest.mark.parametrize(
    ("kind", "preset", "floor"),
    [
        ("ucid", "paper", 0.58),
        ("ucid", "default", 0.89),
        ("ukbench", "paper", 0.92),
        ("ukbench", "default", 0.996),
    ],
)
def test_shipped_models_keep_their_accuracy(shared_data, kind, preset, floor):
    result = evaluate(load_dataset(kind, shared_data / kind), Model.shipped(preset), depth=300)
    assert result.summary()["map"] >= floor
