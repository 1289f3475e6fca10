"""How the inner loops are compiled: once, cached on disk, and free of the GIL."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numba
import numba.extending
import numpy as np


class _LoadingContext:
    """Spares a cached kernel the import of Numba's whole compiler, a third of a search's time."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        from numba.core.runtime import rtsys

        rtsys.initialize(self._context)


def _load(load_cached: Callable[[Any, Any], Any], types: Any, context: Any) -> Any:
    if (loaded := load_cached(types, _LoadingContext(context))) is None:
        _announce_compiling()
    return loaded


@cache
def _announce_compiling() -> None:
    logging.getLogger("comosearch").info("Compiling for this processor. Later runs skip this.")


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            compiled: Any = numba.njit(function, cache=True, **options)
        except RuntimeError:  # Neither the installation nor the home folder is writable.
            return numba.njit(function, **options)
        with suppress(AttributeError):  # Numba's internals may change; this only saves time.
            compiled._cache.load_overload = partial(_load, compiled._cache.load_overload)
        return compiled

    return compile_lazily


kernel = _compiler()
"""Floating-point steps happen exactly as written."""

fast_kernel = _compiler(fastmath={"contract", "reassoc", "nsz", "arcp", "nnan", "ninf"})
"""Floating-point steps may be reordered, which lets sums use vector instructions."""

inlined = numba.njit(inline="always")
"""Becomes part of the kernel that calls it."""

intrinsic: Callable[[Callable[..., Any]], Any] = numba.extending.intrinsic
"""For the few machine operations that Numba has no spelling for."""


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, where vector loads and stores are fastest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@intrinsic
def bit_count(_: Any, value: Any) -> Any:
    """The number of set bits in a uint64, as an int64."""
    signature = numba.int64(numba.uint64)
    return signature, lambda context, builder, _, arguments: builder.ctpop(arguments[0])
