"""Whose a function is: a user's, ours, or another library's."""

from types import FunctionType, ModuleType

import numpy as np

from gibbs.generated import GENERATED
from gibbs.model.formula import Function

LIBRARIES = {"numpy", "scipy", "math", "builtins", "operator", "_operator", "numba"}  # hashed by version
SCALARS = (int, float, complex, str, bytes, slice, range, type(None), type(...), np.generic, np.dtype)


def _package(value: object) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name or type(getattr(value, "__self__", value)).__module__).partition(".")[0]


def is_library(value: object) -> bool:
    """Whether a function, class or module belongs to NumPy or the like."""
    if isinstance(value, FunctionType) and _package(value) != "numba":  # `wraps` can fake `__module__`
        return str(value.__globals__.get("__name__")).partition(".")[0] in LIBRARIES
    return (callable(value) or isinstance(value, ModuleType)) and _package(value) in LIBRARIES


def is_ours(value: object) -> bool:
    """Whether a function or class belongs to this library."""
    return _package(value) == "gibbs"


def is_fixed(function: Function) -> bool:
    """Whether a function stands in this library's files, so that its globals never change."""
    return is_ours(function) and not function.__code__.co_filename.startswith(GENERATED)


def is_plain(value: object) -> bool:
    """Whether a value is data, rather than an object that is only asked for its attributes."""
    return isinstance(value, (*SCALARS, np.ndarray, tuple, list, dict, set, frozenset))
