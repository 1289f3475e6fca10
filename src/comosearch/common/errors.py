"""Errors whose message is written for the person at the keyboard."""

from importlib.util import find_spec


class ComoError(Exception):
    """A job could not be done. The message says why and, where it can, what to do."""


class InputError(ComoError, ValueError):
    """An argument, or the content of a file that the user supplied, is not usable."""


class ImageError(ComoError, OSError):
    """A file could not be read as a picture."""

    def __init__(self, reason: str, name: str = "", *, lasting: bool = False) -> None:
        super().__init__(f"{name}: {reason}" if name else reason)
        self.reason = reason
        self.lasting = lasting
        """The content is at fault, so there is no use in trying again until it changes."""


class ImageTooLargeError(ImageError):
    """A picture is past the pixel limit."""


class StoreError(ComoError):
    """An index cannot be opened or written."""


class BusyError(StoreError):
    """Another writer has the index."""


class ClusterError(ComoError):
    """A Dask cluster cannot do the work."""


def require_extra(extra: str, *modules: str) -> None:
    """Say how to install an optional part if any of its modules is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ComoError(
            f"This needs the '{extra}' extra ({', '.join(missing)} cannot be found). "
            f'In a clone of como-search, run: pip install ".[{extra}]"'
        )
