"""Extractors: the ways in which a model describes a picture.

Each is the one subclass of `Extractor` in a module here, and a model names it by that module.
"""

from importlib import import_module
from inspect import isabstract

from comosearch.common.errors import InputError
from comosearch.model.extractors.base import Extractor, Features, GlobalDescriptor
from comosearch.model.extractors.working_image import WorkingImage

__all__ = ["Extractor", "Features", "GlobalDescriptor", "WorkingImage", "extractor_class"]


def extractor_class(name: str) -> type[Extractor]:
    """The extractor that the module `name` defines."""
    try:
        module = import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        if error.name != f"{__name__}.{name}":
            raise
        raise InputError(
            f"The model uses an extractor, {name!r}, that this version lacks."
        ) from None
    [found] = (
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Extractor)
        and value.__module__ == module.__name__
        and not isabstract(value)
    )
    return found
