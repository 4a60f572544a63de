"""Optimise the whole loop once, rather than each function in it again at every level of nesting.

Numba optimises each function and turns it into machine code, and does so again in each caller. Only the
outermost function is ever called from Python, so the others need only be linked into it.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import binding
from numba.core import codegen, inline_closurecall
from numba.core.registry import cpu_target


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's code. It is finished only if it has an entry point for Python or C."""

    def _is_inner(self) -> bool:
        return not any(f.name.startswith(("_ZN7cpython", "cfunc.", "__ufunc__")) for f in self._final_module.functions)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        if not self._is_inner():
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_inner():
            super()._finalize_final_module()
            return
        # Numba still stores a pointer in each function's environment variable, so those must exist.
        names = [v.name for v in self._final_module.global_variables if v.name.startswith("_ZN08NumbaEnv")]
        engine = self._codegen._engine
        if text := "\n".join(f'@"{n}" = common global ptr null' for n in names if not engine.is_symbol_defined(n)):
            engine.add_module(binding.parse_assembly(text))
            engine.finalize_object()
        self._finalize_dynamic_globals()
        self._finalized = True


@contextlib.contextmanager
def optimised_once() -> Iterator[None]:
    """Compile this way for a while. The caller holds Numba's compiler lock."""
    generator = cpu_target.target_context.codegen()
    generator._library_class = Library
    inline_closurecall.enable_inline_arraycall = False  # it breaks np.array([...]) of vectors
    try:
        yield
    finally:
        del generator._library_class
        inline_closurecall.enable_inline_arraycall = True
