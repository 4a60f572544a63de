"""The optional back end: Numba runs the same functions as Python does. Start with `sweep.py`.

`core` is what any compiled sweep needs, `support` fills Numba's gaps in NumPy and SciPy, and `tuning` only adds speed.
This file imports none of them, nor Numba, until a run asks for them.
"""

import functools
import importlib
import warnings

from gibbs.engine.chain import Advance, Chain
from gibbs.engine.plan import Plan
from gibbs.errors import CompileError, CompileWarning, GibbsError
from gibbs.types import Arrays

NUMBA = "0.68"  # the compiler extends Numba's pipeline, so each release needs a test run
REMEDY = f'To compile, install it: pip install "numba=={NUMBA}.*".'


@functools.cache
def _problem() -> str:
    """Why nothing can be compiled on this machine, if that is so."""
    try:
        import numba

        if not numba.__version__.startswith(NUMBA + "."):
            return f"Numba {numba.__version__} is installed, but gibbs needs {NUMBA}. {REMEDY}"
        importlib.import_module("gibbs.compiler.sweep")
    except Exception as error:  # a broken installation fails in many ways
        return f"Numba can't be used ({type(error).__name__}: {str(error).strip().rstrip('.')}). {REMEDY}"
    return ""


@functools.cache
def is_available() -> bool:
    """Whether the compiler loads. If it doesn't, the first call says why."""
    if problem := _problem():
        warnings.warn(f"Long runs stay in Python, which is slower. {problem}", CompileWarning, stacklevel=5)
    return not problem


def compiled(plan: Plan, chains: list[Chain], store: Arrays, strict: bool, trusted: set[object] | None) -> Advance:
    """The compiled form of `engine.chain.advance` for this plan, or a CompileError that says why there is none."""
    if problem := _problem():
        raise CompileError(problem)
    from gibbs.compiler.sweep import CompiledSweep

    try:
        return CompiledSweep(plan, chains, store, strict, set() if trusted is None else trusted)
    except GibbsError:
        raise
    except Exception as error:
        raise CompileError(f"The compiler failed ({type(error).__name__}: {error}).") from error
