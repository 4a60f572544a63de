"""Functions that the library writes at run time."""

import functools
from collections.abc import Callable
from types import CodeType
from typing import Any

GENERATED = "<generated>"  # their file name


@functools.lru_cache(maxsize=512)
def _code(source: str) -> CodeType:
    return compile(source, GENERATED, "exec")


def define(source: str, namespace: dict[str, Any]) -> Callable[..., Any]:
    """The function `generated` that this source defines."""
    scope = {**namespace, "__name__": __name__}
    exec(_code(source), scope)
    function: Callable[..., Any] = scope["generated"]
    return function
