"""A hash of everything that compiled code freezes, so that no edit can ever get stale code."""

import dis
import functools
import hashlib
import uuid
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gibbs.distributions import Distribution
from gibbs.generated import GENERATED
from gibbs.model.formula import code_objects

LIBRARIES = {"numpy", "scipy", "math", "builtins", "operator", "_operator", "numba"}  # hashed by version
SCALARS = (int, float, complex, str, bytes, slice, range, type(None), type(...), np.generic, np.dtype)


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name or type(getattr(value, "__self__", value)).__module__).partition(".")[0]


def is_library(value: Any) -> bool:
    """Whether a function, class or module belongs to NumPy or the like."""
    if isinstance(value, FunctionType) and _package(value) != "numba":  # `wraps` can fake `__module__`
        return str(value.__globals__.get("__name__")).partition(".")[0] in LIBRARIES
    return (callable(value) or isinstance(value, ModuleType)) and _package(value) in LIBRARIES


def is_ours(value: Any) -> bool:
    """Whether a function or class belongs to this library."""
    return _package(value) == "gibbs"


def is_fixed(function: Any) -> bool:
    """Whether a function stands in this library's files, so that its globals never change."""
    return is_ours(function) and function.__code__.co_filename != GENERATED


def is_plain(value: Any) -> bool:
    """Whether a value is data, rather than an object that is only asked for its attributes."""
    return isinstance(value, (*SCALARS, np.ndarray, tuple, list, dict, set, frozenset))


def fingerprint(value: Any) -> str:
    """Equal only for values that compile to the same code. A value that we can't see into never matches."""
    parts: list[bytes] = []
    _add(value, parts, {})
    return hashlib.sha256(b"".join(len(part).to_bytes(8) + part for part in parts)).hexdigest()


def _add(value: Any, parts: list[bytes], seen: dict[int, tuple[int, Any]]) -> None:
    parts.append(type(value).__name__.encode())
    if isinstance(value, SCALARS):
        parts.append(repr(value).encode())
    elif isinstance(value, np.ndarray):
        parts += f"{value.dtype} {value.shape} {value.strides}".encode(), value.tobytes()
    elif id(value) in seen and not isinstance(value, tuple):
        parts.append(f"again {seen[id(value)][0]}".encode())
    else:
        if not isinstance(value, tuple):
            seen[id(value)] = len(seen), value
        inner = _contents(value)
        parts.append(str(len(inner)).encode())
        for item in inner:
            _add(item, parts, seen)


def _contents(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return [getattr(value, "_fields", None), *value]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, CodeType):
        counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
        return [
            value.co_code,
            value.co_consts,
            value.co_names,
            value.co_varnames,
            value.co_exceptiontable,
            counts,
        ]
    if hasattr(value, "py_func"):
        return [value.py_func]
    if is_library(value):
        owner = getattr(value, "__self__", None)
        name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None) or uuid.uuid4().hex
        return [getattr(value, "__module__", None), name, getattr(owner, "__name__", type(owner).__name__)]
    if isinstance(value, FunctionType):
        cells = dict(zip(value.__code__.co_freevars, map(_inside, value.__closure__ or ()), strict=True))
        reached = list(cells.values()) if is_fixed(value) else list(_reached(value, cells))
        return [value.__code__, value.__defaults__, value.__kwdefaults__, reached]
    if isinstance(value, type) and issubclass(value, Distribution):
        if is_ours(value):
            return [value.__name__]
        own = {k: getattr(v, "__func__", v) for k, v in vars(value).items() if not k.startswith("_")}
        return [value.__bases__, {k: v for k, v in own.items() if callable(v) or is_plain(v)}]
    return [uuid.uuid4().hex]


def _inside(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


@functools.lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]


def _reached(function: FunctionType, cells: dict[str, Any]) -> Iterator[Any]:
    """Each global or closed-over value that the function reads, followed through its attributes."""
    for code in code_objects(function.__code__):
        steps = _instructions(code)
        for at, op in enumerate(steps):
            scope = {"LOAD_GLOBAL": function.__globals__, "LOAD_DEREF": cells}.get(op.opname, {})
            if not scope or op.argval not in scope:
                continue
            value = scope[op.argval]
            for following in steps[at + 1 :]:
                if following.opname not in ("LOAD_ATTR", "LOAD_METHOD") or is_plain(value):
                    break
                value = getattr(value, following.argval, None)
            yield op.argval, value
