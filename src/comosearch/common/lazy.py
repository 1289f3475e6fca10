"""Public names that are imported on first use, so that light commands start at once."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_names(names_by_module: dict[str, str]) -> tuple[list[str], Callable[[str], Any]]:
    """Return a package's `__all__` and `__getattr__`."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def resolve(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"comosearch has no public name {name!r}")
        return getattr(import_module(homes[name]), name)

    return sorted(homes), resolve
