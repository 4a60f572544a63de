"""Compile a function once: from memory, from disk, or afresh."""

import contextlib
import re
import warnings
from collections.abc import Callable

import numba
from numba.core import errors, inline_closurecall
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from gibbs.compiler.core import cache, families, pipeline, program
from gibbs.compiler.core.fingerprint import fingerprint
from gibbs.compiler.support.table import Kind
from gibbs.errors import CompileError
from gibbs.model.formula import Function

AROUND: list[Callable[[], contextlib.AbstractContextManager[None]]] = []  # tuning for the length of a compilation
_built: dict[str, CompileResult] = {}
pipeline.CONVERTERS += families.constructor, program.written_out


def build(function: Function, signature: tuple[Kind, ...], tuned: tuple[str, ...]) -> Function:
    """A compiled function for exactly these argument types. It releases the GIL while it runs."""
    if numba.config.DISABLE_JIT:
        raise CompileError("NUMBA_DISABLE_JIT is set")
    key = fingerprint((function, str(signature), tuned, cache.environment()))
    with global_compiler_lock:
        if key not in _built and (stored := cache.load(key)):
            _built[key] = stored
        elif key not in _built:
            _built[key] = _compile(function, signature, key)
            if "linking" in tuned:  # otherwise its inner functions could clash with those of another process
                cache.save(key, _built[key])
    entry: Function = _built[key].entry_point
    return entry


def _compile(function: Function, signature: tuple[Kind, ...], key: str) -> CompileResult:
    function.__qualname__ = f"loop_{key}"  # so that no two cached loops share a symbol
    pipeline.forget_users_functions()
    options = pipeline.options_for(function) | {"no_cpython_wrapper": False, "nogil": True}
    dispatcher = numba.njit(**options)(function)
    dispatcher.targetctx.refresh()
    inline_closurecall.enable_inline_arraycall = False  # it breaks np.array([...]) of vectors
    try:
        with warnings.catch_warnings(action="ignore", category=errors.NumbaWarning), contextlib.ExitStack() as stack:
            for context in AROUND:
                stack.enter_context(context())
            dispatcher.compile(signature)
    except Exception as error:  # Numba fails in many ways, and not always with its own errors
        raise CompileError(_explain(error)) from error
    finally:
        inline_closurecall.enable_inline_arraycall = True
    return dispatcher.overloads[signature]


def _explain(error: Exception) -> str:
    """The gist of Numba's long message, and the user's line that it points to."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    patterns = {
        # The last of these is how Numba fails on `y -= mu`.
        r"modify readonly|setitem\(readonly|NoneType.*attribute 'args'": "it changes one of its inputs in place",
        r"Untyped global name '(?:f\d+|value)'.*?<class '(.*)'>": "compiled code can't use a {}",  # names of our own
        r"Untyped global name '(\w+)'.*?<class '(.*)'>": "compiled code can't use `{}`, a {}",
        r"Untyped global name '(\w+)'": "compiled code can't use `{}`",
        r"name '(\w+)' is not defined": "compiled code lacks `{}`",
        r"The use of yield": "compiled code lacks generator expressions; put [ ] around it",
        r"Use of unsupported NumPy function '([\w.]+)'": "compiled code lacks `{}`",
        r"Unknown attribute '(\w+)'": "compiled code lacks `.{}` for this type",
        r"(?:Cannot unify|Can't unify return type) (.*)": "a value changes type between branches or iterations: {}",
        r">>> (.*)": "compiled code lacks `{}`",
        r"^(?!Failed in)\s*(\S.*)": "{}",
    }
    found = ((re.search(pattern, text, re.MULTILINE), message) for pattern, message in patterns.items())
    gist = next((message.format(*match.groups()) for match, message in found if match), type(error).__name__)
    places = re.findall(r'File "([^"]+)", line (\d+)', text)
    ours = re.compile(r"gibbs[/\\](compiler|distributions|model|engine|steps)|numba[/\\]|<generated")
    place = next((f" ({file}, line {line})" for file, line in places if not ours.search(file)), "")
    return gist[:300].rstrip(".") + place
