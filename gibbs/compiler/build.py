"""Compile a function once: from memory, from disk, or afresh."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numba
from numba.core import errors
from numba.core.compiler_lock import global_compiler_lock

from gibbs.compiler import cache, families, pipeline  # noqa: F401 (families registers the distributions)
from gibbs.compiler.linking import optimised_once
from gibbs.errors import CompileError
from gibbs.model.fingerprint import fingerprint

_built: dict[str, Any] = {}


def build(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """A compiled function for exactly these argument types. It releases the GIL while it runs."""
    if numba.config.DISABLE_JIT:
        raise CompileError("NUMBA_DISABLE_JIT is set")
    key = fingerprint((function, str(signature), cache.environment()))
    with global_compiler_lock:
        if key not in _built:
            _built[key] = cache.load(key) or _compile(function, signature, key)
    return _built[key].entry_point


def _compile(function: Callable[..., Any], signature: tuple[Any, ...], key: str) -> Any:
    function.__qualname__ = f"loop_{key}"  # so that no two cached loops share a symbol
    pipeline.forget_users_functions()
    options = pipeline.options_for(function) | {"no_cpython_wrapper": False, "nogil": True}
    dispatcher = numba.njit(**options)(function)
    dispatcher.targetctx.refresh()
    try:
        with warnings.catch_warnings(), optimised_once():
            warnings.simplefilter("ignore", errors.NumbaWarning)
            dispatcher.compile(signature)
    except Exception as error:  # Numba fails in many ways, and not always with its own errors
        raise CompileError(_explain(error)) from error
    result = dispatcher.overloads[signature]
    cache.save(key, result)
    return result


# CPython keeps frames in small blocks, and Numba's deep calls would map and unmap one thousands of times. A frame
# this large gets a block with room for all the frames above it, which saves a tenth of the time.
_compile.__code__ = _compile.__code__.replace(co_stacksize=140_000)


def _explain(error: Exception) -> str:
    """The gist of Numba's long message, and the user's line that it points to."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    patterns = {
        # The last of these is how Numba fails on `y -= mu`.
        r"modify readonly|setitem\(readonly|NoneType.*attribute 'args'": "it changes one of its inputs in place",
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
    ours = re.compile(r"gibbs[/\\](compiler|distributions|model|sampling)|numba[/\\]|<generated>")
    place = next((f" ({file}, line {line})" for file, line in places if not ours.search(file)), "")
    return gist[:300].rstrip(".") + place
