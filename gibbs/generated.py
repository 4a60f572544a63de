"""Functions that the library writes at run time: derived conditionals, and what the compiler hands to Numba."""

import functools
import linecache
import zlib
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

GENERATED = "<generated"  # how their file names begin


@functools.lru_cache(maxsize=512)
def _code(source: str) -> CodeType:
    name = f"{GENERATED} {zlib.crc32(source.encode()):08x}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name  # so that tracebacks show it
    return compile(source, name, "exec")


def define(source: str, namespace: Mapping[str, object]) -> Callable[..., Any]:
    """The function `generated` that this source defines."""
    scope: dict[str, Any] = {**namespace, "__name__": __name__}
    exec(_code(source), scope)
    function: Callable[..., Any] = scope["generated"]
    return function
