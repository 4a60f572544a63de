"""Everyday NumPy and SciPy that Numba lacks, gets wrong, or is slow at."""

import operator
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special
from numba import types

from gibbs.compiler.broadcast import Loops
from gibbs.compiler.table import (
    FUNCTIONS,
    REORDER,
    absent,
    axes_of,
    helper,
    is_number,
    is_sequence,
    replaces,
    source,
)
from gibbs.distributions import numerics


def _dtype(*kinds: Any) -> str:
    """The type that holds arithmetic on all of these."""
    text = " ".join(str(getattr(kind, "dtype", kind)) for kind in kinds)
    return "np.float64" if "float" in text else "np.int64" if "int" in text else "np.bool_"


@replaces(np.where, numerics.where)
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if absent(x):
        return source("return np.nonzero(condition)")
    loops = Loops()
    yes, test, no = loops.item("x", x), loops.item("condition", condition), loops.item("y", y)
    return loops.collect(f"({yes} if {test} else {no})", _dtype(x, y))


@replaces(np.clip, method="clip", on=(types.Array, types.Number))
def clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    raised = "a" if absent(a_min) else "np.maximum(a, a_min)"
    return source(f"return {raised}" if absent(a_max) else f"return np.minimum({raised}, a_max)")


@replaces(operator.matmul, np.matmul, np.dot, method="dot", on=(types.Array,), fastmath=REORDER)
def matmul(a: Any, b: Any) -> Any:
    if is_number(a) or is_number(b):
        return source("return a * b")
    if is_sequence(a) or is_sequence(b):
        return source("return matmul(np.asarray(a), np.asarray(b))", matmul=matmul)
    if not (1 <= a.ndim <= 2 and 1 <= b.ndim <= 2) or _dtype(a, b) == "np.bool_":
        return None
    if a.ndim + b.ndim > 2 and all(kind.dtype == types.float64 and kind.layout != "A" for kind in (a, b)):
        return source("return np.dot(a, b)")  # BLAS
    rows, columns = a.ndim == 2, b.ndim == 2
    left, right = "a[i, k]" if rows else "a[k]", "b[k, j]" if columns else "b[k]"
    shape, index = "len(a), " * rows + "b.shape[1], " * columns, "i, " * rows + "j, " * columns
    return source(
        [
            "if a.shape[-1] != len(b): raise ValueError('the sizes in a matrix product differ')",
            f"out = np.empty(({shape}), {_dtype(a, b)})" if shape else "",
            f"for i in range({'len(a)' if rows else 1}):",
            f"    for j in range({'b.shape[1]' if columns else 1}):",
            f"        total = {_dtype(a, b)}(0)",
            "        for k in range(len(b)):",
            f"            total += {left} * {right}",
            f"        out[{index}] = total" if shape else "",
            "return out" if shape else "return total",
        ]
    )


@replaces(np.bincount)
def bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    if not (isinstance(x, types.Array) and x.ndim == 1 and _dtype(x) != "np.float64"):
        return None
    return source(
        [
            "" if absent(weights) else "if len(weights) != len(x): raise ValueError('the lengths differ')",
            "least, greatest = 0, -1",
            "for i in range(len(x)):",
            "    least, greatest = min(least, np.int64(x[i])), max(greatest, np.int64(x[i]))",
            "if least < 0 or minlength < 0: raise ValueError('np.bincount needs values from 0')",
            f"out = np.zeros(max(minlength, greatest + 1), {'np.int64' if absent(weights) else 'np.float64'})",
            "for i in range(len(x)):",
            f"    out[np.uint64(x[i])] += {'1' if absent(weights) else 'weights[i]'}",
            "return out",
        ]
    )


@replaces(np.add.at, boundscheck=True)
def add_at(a: Any, indices: Any, b: Any) -> Any:
    parts = list(indices) if isinstance(indices, types.BaseTuple) else [indices]
    if any(_dtype(part) != "np.int64" or axes_of(part) > 1 for part in parts):
        return None
    loops = Loops()
    names = [f"indices[{i}]" for i in range(len(parts))] if isinstance(indices, types.BaseTuple) else ["indices"]
    index = ", ".join(loops.item(name, part) for name, part in zip(names, parts, strict=True))
    amount = loops.item("b", b, min(a.ndim - len(parts), axes_of(b)))
    return source([*loops.prepare(), *loops.around(f"a[{index}] += {amount}")], **loops.namespace)


@replaces(scipy.special.softmax)
def softmax(x: Any, axis: Any = None) -> Any:
    return source(
        "weights = np.exp(x - top(x, axis, True))\nreturn weights / total(weights, axis, True)",
        top=FUNCTIONS[np.max],
        total=FUNCTIONS[np.sum],
    )


@replaces(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    if absent(ord):
        return source("return np.sqrt(total(x * x, axis))", total=FUNCTIONS[np.sum])
    return source("return np.linalg.norm(x, ord)") if absent(axis) else None


@replaces(np.diagonal, method="diagonal", on=(types.Array,))
def diagonal(a: Any) -> Any:
    return source("return np.diag(a)") if axes_of(a) == 2 else None


@replaces(method="trace", on=(types.Array,))
def trace(a: Any) -> Any:
    return source("return np.trace(a)")


@replaces(np.linalg.inv, scipy.linalg.inv)
def inv(a: Any) -> Any:
    return source("return np.ascontiguousarray(np.linalg.inv(np.asarray(a, np.float64)))")


@replaces(np.linalg.solve, scipy.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    return source("return np.linalg.solve(np.asarray(a, np.float64), np.asarray(b, np.float64))")


@replaces(scipy.linalg.cholesky)
def cholesky(a: Any, lower: Any = False) -> Any:
    return source("return np.linalg.cholesky(a).copy() if lower else np.linalg.cholesky(a.T).T.copy()")


@replaces(scipy.linalg.solve_triangular)
def solve_triangular(a: Any, b: Any, trans: Any = 0, lower: Any = False) -> Any:
    flip = "trans != 'N'" if isinstance(trans, types.UnicodeType | types.StringLiteral) else "trans != 0"
    return source(
        f"part = np.tril(a) if lower else np.triu(a)\nreturn solve(part.T.copy() if {flip} else part, b)",
        solve=solve,
    )


@replaces(scipy.linalg.cho_factor)
def cho_factor(a: Any, lower: Any = False) -> Any:
    return source("return cholesky(a, lower), lower", cholesky=cholesky)


@replaces(scipy.linalg.cho_solve)
def cho_solve(c_and_lower: Any, b: Any) -> Any:
    return source(
        "c, lower = c_and_lower\nreturn half(c, half(c, b, int(not lower), lower), int(lower), lower)",
        half=solve_triangular,
    )


def _joins_lists(original: Any) -> None:
    """Numba joins only tuples of arrays. The pipeline turns a list written in the call into a tuple."""

    def chooser(arrays: Any, axis: Any = 0) -> Any:
        if not isinstance(arrays, types.BaseTuple):
            return None
        parts = "".join(
            f"np.array([arrays[{i}]]), " if is_number(kind) else f"np.asarray(arrays[{i}]), "
            for i, kind in enumerate(arrays)
        )
        if original is np.concatenate and all(axes_of(kind) == 1 for kind in arrays):
            lines = [f"parts = ({parts})", "at = 0"]
            total = " + ".join(f"len(parts[{i}])" for i in range(len(arrays)))
            lines.append(f"out = np.empty({total}, {_dtype(*arrays)})")
            lines += [f"at = _copy_into(out, at, parts[{i}])" for i in range(len(arrays))]
            return source([*lines, "return out"])
        extra = ", axis" if original in (np.concatenate, np.stack) else ""
        if original is np.stack and is_number(arrays[0]):
            return source("return np.array(arrays)")
        return source(f"return original(({parts}){extra})", original=original)

    replaces(original)(chooser)


@helper
def _copy_into(out: Any, at: int, part: Any) -> int:
    for i in range(len(part)):
        out[at + i] = part[i]
    return at + len(part)


JOINERS = (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)
for _joiner in JOINERS:
    _joins_lists(_joiner)


@replaces(np.array)
def array(object: Any, dtype: Any = None) -> Any:
    """Also copies an array, and stacks a list of arrays."""
    converted = "" if absent(dtype) else ".astype(dtype)"
    if isinstance(object, types.Array):
        return source(f"return object.copy(){converted}")
    if is_sequence(object) and isinstance(getattr(object, "dtype", None), types.Array):
        lines = [
            "out = np.empty((len(object),) + object[0].shape, object[0].dtype)",
            "table = out.reshape((len(object), object[0].size))",
            "for i in range(len(object)):",
            "    put_row(table, i, object[i])",
            f"return out{converted}",
        ]
        return source(lines, **Loops().namespace)
    return source("return np.array(object)" if absent(dtype) else "return np.array(object, dtype)")


@replaces(np.size)
def size(a: Any) -> Any:
    return source("return 1" if is_number(a) else "return np.asarray(a).size")


@replaces(np.ndim)
def ndim(a: Any) -> Any:
    return source(f"return {axes_of(a)}")
