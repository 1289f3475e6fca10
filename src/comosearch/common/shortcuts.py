"""Ways to load and to compile kernels sooner.

They lean on Numba's internals, so a release that they have not been tested with goes without.
"""

from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_TESTED_UP_TO = (0, 68)


def jit(function: Any, *, is_step: bool, **options: Any) -> Any:
    """`numba.njit`, of a kernel or of a step that only kernels call."""
    if numba.version_info.short > _TESTED_UP_TO or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return numba.njit(function, **options)
    if is_step:
        options |= {"_nrt": False, "no_cpython_wrapper": True}
    compiler = _StepCompiler if is_step else _KernelCompiler
    compiled: Any = numba.njit(function, pipeline_class=compiler, **options)
    load, resolve = compiled._cache.load_overload, compiled.get_call_template
    compiled._cache.load_overload = lambda types, context: load(types, _LoadingContext(context))
    # It would be compiled again for every constant that it is called with.
    compiled.get_call_template = lambda given, named: resolve(
        tuple(map(numba.types.unliteral, given)), named
    )
    return compiled


class _LoadingContext:
    """Spares a cached kernel the import of Numba's whole compiler, a third of a search's time."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        from numba.core.runtime import rtsys

        rtsys.initialize(self._context)


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module do all that these would."""
        module.data_layout = self._codegen._data_layout


class _StepLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Its callers optimise its code, and none is made for it alone."""
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _KernelCompiler(Compiler):
    library_class = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _StepCompiler(_KernelCompiler):
    library_class = _StepLibrary
