"""How the inner loops are compiled: once, cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any

import numba


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(function, cache=True, **options)
        except RuntimeError:  # Neither the installation nor the home folder is writable.
            return numba.njit(function, **options)

    return compile_lazily


kernel = _compiler()
"""Floating-point steps happen exactly as written."""

fast_kernel = _compiler(fastmath={"contract", "reassoc", "nsz", "arcp", "nnan", "ninf"})
"""Floating-point steps may be reordered, which lets sums use vector instructions."""
