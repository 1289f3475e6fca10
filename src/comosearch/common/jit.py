"""How the inner loops are compiled: once, cached on disk, and free of the GIL."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numba.extending
import numpy as np
from llvmlite import ir

from comosearch.common.kernel_cache import cached_kernel
from comosearch.common.shortcuts import jit

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
_REORDERING = {"contract", "reassoc", "nsz", "arcp", "nnan", "ninf"}
_step = partial(jit, is_step=True, forceinline=True)


def _compiler(compile_: Callable[..., Any], **options: Any) -> Callable[[Callable[..., Any]], Any]:
    return partial(compile_, **_OPTIONS | options)


kernel = _compiler(cached_kernel, nogil=True)
"""Floating-point steps happen exactly as written."""

fast_kernel = _compiler(cached_kernel, nogil=True, fastmath=_REORDERING)
"""Floating-point steps may be reordered, which lets sums use vector instructions."""

step = _compiler(_step)
fused_step = _compiler(_step, fastmath={"contract"})  # A product and a sum round once.
fast_step = _compiler(_step, fastmath=_REORDERING)
"""Steps are called only by kernels, and become part of them. They make no arrays."""

# For the few machine operations that Numba has no spelling for.
_intrinsic: Callable[[Callable[..., Any]], Any] = numba.extending.intrinsic


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, where vector loads and stores are fastest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@_intrinsic
def bit_count(_: Any, value: Any) -> Any:
    """The number of set bits in a uint64, as an int64."""
    signature = numba.int64(numba.uint64)
    return signature, lambda context, builder, _, arguments: builder.ctpop(arguments[0])


@_intrinsic
def lowest_bit(_: Any, value: Any) -> Any:
    """The place of the lowest set bit of an int64 that has one."""
    signature = numba.int64(numba.int64)
    return signature, lambda context, builder, _, given: builder.cttz(given[0], ir.IntType(1)(1))


@_intrinsic
def swapped_bytes(_: Any, value: Any) -> Any:
    """A uint64 with its bytes in the other order."""
    signature = numba.uint64(numba.uint64)
    return signature, lambda context, builder, _, arguments: builder.bswap(arguments[0])


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, number(0), number(3), number(1)])  # Data, to be read soon.

    return numba.void(array, numba.int64), generate
