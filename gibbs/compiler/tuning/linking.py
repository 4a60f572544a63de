"""Optimise the whole loop once, rather than each function in it again at every level of nesting.

Numba optimises each function and turns it into machine code, and does so again in each caller. Only the
outermost function is ever called from Python, so the others need only be linked into it.
"""

import contextlib
import gc
import re
from collections.abc import Iterator

from llvmlite import binding, ir
from numba.core import codegen
from numba.core.registry import cpu_target

from gibbs.compiler.core import build
from gibbs.compiler.support.table import INLINE
from gibbs.compiler.tuning import assume

ENTRY_POINTS = ("_ZN7cpython", "__ufunc__")
KERNELS = "_ZN5gibbs13distributions"  # how their names begin; they run once for each element


class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's code. It is linked and optimised only if it has an entry point for Python."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.own: set[str] = set()  # the names of its own functions and variables
        self.linked = False

    def add_ir_module(self, module: ir.Module) -> None:
        self.own |= {name for name, value in module.globals.items() if not getattr(value, "is_declaration", False)}
        for function in module.functions:
            if function.name.startswith("__excinfo_unwrap_args"):  # each function that raises with values has a copy
                function.linkage = "linkonce_odr"
        super().add_ir_module(module)

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        if any(name.startswith(ENTRY_POINTS) for name in self.own):
            self._link()
            self._optimize_final_module()
            self._final_module.verify()
            self._finalize_final_module()
            return
        # Numba still stores a pointer in each function's environment variable, so those must exist.
        engine = self._codegen._engine
        names = [name for name in self.own if name.startswith("_ZN08NumbaEnv") and not engine.is_symbol_defined(name)]
        engine.add_module(binding.parse_assembly("\n".join(f'@"{name}" = common global ptr null' for name in names)))
        engine.finalize_object()
        self._finalized = True

    def _link(self) -> None:
        """Bring in everything that this code calls, each piece once."""
        libraries = [self]
        finished: list[codegen.CodeLibrary] = []
        for library in libraries:  # it grows as callees are found
            for callee in library._linking_libraries:
                group = libraries if isinstance(callee, Library) and not callee.linked else finished
                group += [callee] * (callee not in group)
        for library in libraries[1:]:
            self._final_module.link_in(library._final_module, preserve=True)
        for library in finished:
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        for library in libraries + finished:
            self._reload_init.update(library._reload_init)
        self.linked = True

    def _get_module_for_linking(self) -> binding.ModuleRef:
        """Numba keeps its own functions that were compiled here, and other code may call them later."""
        self._ensure_finalized()
        if not self.linked:
            self._link()
        return super()._get_module_for_linking()

    def _optimize_final_module(self) -> None:
        module = self._final_module
        entries = {name.replace("_ZN7cpython", "_ZN") for name in self.own if name.startswith("_ZN7cpython")}
        for function in (function for function in module.functions if not function.is_declaration):
            if function.name in entries:
                function.add_function_attribute("noinline")  # or its wrapper would hold a second copy
            elif function.name.startswith("_ZN7cpython"):  # the wrapper is long, and runs once for many sweeps
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            elif function.name not in self.own and not function.name.startswith("NRT_"):
                # Private functions inline better, and can't be confused with those of another cached loop.
                function.linkage = "internal"
                if function.name.startswith(KERNELS) or re.match(rf"\w+{INLINE}B\d+v", function.name):
                    function.add_function_attribute("alwaysinline")
        # Needless reference counts are dropped before inlining hides which exits are errors, and again after it.
        self._run_passes(0)
        self._run_passes(1)
        self._run_passes(2)

    def _run_passes(self, level: int) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=max(level, 1))
        options.loop_vectorization = options.loop_interleaving = options.loop_unrolling = level == 2
        options.slp_vectorization = False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager() if level else binding.create_new_module_pass_manager()
        if level == 0:
            passes.add_sroa_pass()
            passes.add_instruction_combine_pass()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


@contextlib.contextmanager
def optimised_once() -> Iterator[None]:
    """Compile this way for a while. The caller holds Numba's compiler lock."""
    generator = cpu_target.target_context.codegen()
    generator._library_class = Library
    collecting = gc.isenabled()
    gc.disable()  # the compiler makes millions of objects, and the collector would walk them again and again
    try:
        yield
    finally:
        del generator._library_class
        if collecting:
            gc.enable()


def install() -> None:
    """Compile in this way from now on."""
    generator = cpu_target.target_context.codegen()
    library = generator.create_library("probe")
    needed = "_optimize_functions _optimize_final_module _finalize_final_module _get_module_for_linking"
    needed += " _ensure_finalized _linking_libraries _final_module _reload_init _finalized"
    assume(all(hasattr(library, name) for name in needed.split()), "Numba's code libraries have the parts it overrides")
    assume(generator._library_class is codegen.JITCodeLibrary and generator._tm, "Numba compiles with its usual JIT")
    assume(hasattr(binding.create_new_module_pass_manager(), "add_refprune_pass"), "llvmlite prunes reference counts")
    build.AROUND.append(optimised_once)
