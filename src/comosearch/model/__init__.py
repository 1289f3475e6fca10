"""Models: extractors, the presets that combine them, training, and the calibration of scores."""

from typing import TYPE_CHECKING

from comosearch.common.lazy import lazy_names

if TYPE_CHECKING:
    from comosearch.model.extractors import Features as Features
    from comosearch.model.model import Model as Model
    from comosearch.model.model import choose_model as choose_model

__all__, __getattr__ = lazy_names(
    {"comosearch.model.extractors": "Features", "comosearch.model.model": "Model choose_model"}
)
