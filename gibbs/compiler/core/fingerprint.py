"""A hash of everything that compiled code freezes, so that no edit can ever get stale code."""

import dis
import functools
import hashlib
import uuid
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType

import numpy as np

from gibbs.compiler.core.origins import SCALARS, is_fixed, is_library, is_ours, is_plain
from gibbs.compiler.core.program import written_out
from gibbs.distributions import Distribution
from gibbs.model.formula import code_objects


def fingerprint(value: object) -> str:
    """Equal only for values that compile to the same code. A value that we can't see into never matches."""
    parts: list[bytes] = []
    _add(value, parts, {})
    return hashlib.sha256(b"".join(len(part).to_bytes(8) + part for part in parts)).hexdigest()


def _add(value: object, parts: list[bytes], seen: dict[int, tuple[int, object]]) -> None:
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


def _contents(value: object) -> list[object]:
    if isinstance(value, tuple | list):
        return [getattr(value, "_fields", None), *value]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return [*sorted(map(fingerprint, value))]
    if isinstance(value, CodeType):
        counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable, counts]
    if plain := getattr(value, "py_func", None) or written_out(value):
        return [plain]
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


def _inside(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


@functools.lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]


def _reached(function: FunctionType, cells: dict[str, object]) -> Iterator[object]:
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
