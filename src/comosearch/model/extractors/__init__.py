"""Channels: the ways in which a model compares whole pictures.

Each module here defines one subclass of `Channel`, and a model names it by the module's name.
"""

from importlib import import_module

from comosearch.common.errors import InputError
from comosearch.model.extractors.base import Channel, View

__all__ = ["Channel", "View", "channel_class"]


def channel_class(name: str) -> type[Channel]:
    """The channel that the module `name` defines."""
    try:
        module = import_module(f"{__name__}.{name}")
    except ModuleNotFoundError:
        raise InputError(f"The model uses a channel, {name!r}, that this version lacks.") from None
    [found] = (
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Channel)
        and value.__module__ == module.__name__
    )
    return found
