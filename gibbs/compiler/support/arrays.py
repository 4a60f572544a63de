"""Everyday NumPy and SciPy that Numba lacks or gets wrong."""

import numpy as np
import scipy.linalg
import scipy.special
from numba import types

from gibbs.compiler.support.broadcast import Loops, elementwise
from gibbs.compiler.support.table import (
    ELEMENTWISE,
    FUNCTIONS,
    Code,
    Kind,
    absent,
    axes_of,
    dtype_for,
    helper,
    inlined,
    is_number,
    replaces,
    source,
)
from gibbs.distributions import numerics
from gibbs.types import Array, Ints


@replaces(np.where, numerics.where, inline=True)
def where(condition: Kind, x: Kind = None, y: Kind = None) -> Code:
    if absent(x):
        return source("return np.nonzero(condition)")
    loops = Loops()
    yes, test, no = loops.item("x", x), loops.item("condition", condition), loops.item("y", y)
    return loops.collect(f"({yes} if {test} else {no})", dtype_for(x, y))


ELEMENTWISE.add(where)
# For arrays of floats. Numba's ufuncs give 1 // 0.1 = 10, where NumPy gives 9, and lose the sign of a zero.
floor_divide, remainder = elementwise(inlined(lambda a, b: a // b), 2), elementwise(inlined(lambda a, b: a % b), 2)


@replaces(np.clip, method="clip")
def clip(a: Kind, a_min: Kind = None, a_max: Kind = None) -> Code:
    raised = "a" if absent(a_min) else "np.maximum(a, a_min)"
    return source(f"return {raised}" if absent(a_max) else f"return np.minimum({raised}, a_max)")


@helper
def _bins(x: Ints, least: int) -> int:
    """How many bins `np.bincount` needs."""
    lowest = 0
    for i in range(len(x)):
        lowest, least = min(lowest, x[i]), max(least, x[i] + 1)
    if lowest < 0:
        raise ValueError("np.bincount needs values from 0")
    return least


@replaces(np.bincount)
def bincount(x: Kind, weights: Kind = None, minlength: Kind = 0) -> Code:
    if not (isinstance(x, types.Array) and x.ndim == 1 and dtype_for(x) != "np.float64"):
        return None
    amount = "1" if absent(weights) else "weights[i]"
    return source(
        [
            "" if absent(weights) else "if len(weights) != len(x): raise ValueError('the lengths differ')",
            f"out = np.zeros(_bins(x, np.int64(minlength)), {'np.int64' if absent(weights) else 'np.float64'})",
            f"if len(out) < {Loops.short}:",
            "    for j in range(len(out)):",
            "        total = out[j]",
            "        for i in range(len(x)):",
            f"            amount = {amount}",
            "            total = add(total, amount if x[i] == j else 0)",
            "        out[j] = total",
            "    return out",
            "for i in range(len(x)):",
            f"    out[np.uint64(x[i])] += {amount}",
            "return out",
        ]
    )


@replaces(np.add.at, boundscheck=True)
def add_at(a: Kind, indices: Kind, b: Kind) -> Code:
    parts = list(indices) if isinstance(indices, types.BaseTuple) else [indices]
    if any(dtype_for(part) != "np.int64" or axes_of(part) > 1 for part in parts):
        return None
    loops = Loops()
    names = [f"indices[{i}]" for i in range(len(parts))] if isinstance(indices, types.BaseTuple) else ["indices"]
    index = ", ".join(loops.item(name, part) for name, part in zip(names, parts, strict=True))
    amount = loops.item("b", b, min(a.ndim - len(parts), axes_of(b)))
    return source([*loops.prepare(), *loops.around(f"a[{index}] += {amount}")], **loops.namespace)


@replaces(np.copyto)
def copyto(dst: Kind, src: Kind) -> Code:
    """Quicker to compile than `dst[:] = src`. The two must not overlap."""
    if not isinstance(dst, types.Array) or axes_of(src) > dst.ndim:
        return None
    loops = Loops()
    loops.span("dst.shape", dst.ndim)
    line = f"dst[{loops.shape.replace('n', 'i')}] = {loops.item('src', src)}"
    fits = f"if {loops.shape} != dst.shape: raise ValueError('the shapes differ')"
    return source([*loops.prepare(), fits, *loops.around(line)], **loops.namespace)


@replaces(scipy.special.softmax)
def softmax(x: Kind, axis: Kind = None) -> Code:
    return source(
        "weights = np.exp(x - top(x, axis, True))\nreturn weights / total(weights, axis, True)",
        top=FUNCTIONS[np.max],
        total=FUNCTIONS[np.sum],
    )


@replaces(np.size)
def size(a: Kind) -> Code:
    return source("return 1" if is_number(a) else "return np.asarray(a).size")


@replaces(np.ndim)
def ndim(a: Kind) -> Code:
    return source(f"return {axes_of(a)}")


def _outer(ufunc: np.ufunc) -> None:
    def chooser(a: Kind, b: Kind) -> Code:
        left = f"left.reshape(left.shape + {(1,) * axes_of(b)})"
        return source(f"left = np.ascontiguousarray(np.asarray(a))\nreturn ufunc({left}, np.asarray(b))", ufunc=ufunc)

    replaces(ufunc.outer)(chooser)


for _ufunc in (np.add, np.subtract, np.multiply, np.equal, np.minimum, np.maximum):
    _outer(_ufunc)


@replaces(np.logaddexp.reduce)
def log_add(a: Kind, axis: Kind = 0) -> Code:
    return source("return total(a, axis)", total=FUNCTIONS[scipy.special.logsumexp])


@replaces(np.tile)
def tile(a: Kind, reps: Kind) -> Code:
    count = len(reps) if isinstance(reps, types.BaseTuple) else 0
    if axes_of(a) != 1 or count > 2:
        return None
    copies, shape = ("reps[0] * reps[-1]", "(reps[0], -1)") if count == 2 else ("reps[0]" if count else "reps", "-1")
    return source(f"return (np.ones(({copies}, 1), {dtype_for(a)}) * np.asarray(a)).reshape({shape})")


@replaces(np.delete, boundscheck=True)
def delete(arr: Kind, obj: Kind, axis: Kind = None) -> Code:
    if not isinstance(obj, types.Integer) or (not absent(axis) and axes_of(arr) > 2):
        return None
    if absent(axis) or axes_of(arr) == 1:
        return source("return np.delete(arr, obj)")
    return source(
        [
            "if not -2 <= axis < 2: raise ValueError('axis is out of range')",
            "kept = np.delete(np.arange(arr.shape[axis]), obj)",
            "return np.ascontiguousarray(arr[:, kept]) if axis % 2 else np.ascontiguousarray(arr[kept])",
        ]
    )


@helper
def _order(a: Array, ties_allowed: bool) -> Array:
    """NumPy's default sort orders ties in its own way, so those go to Python."""
    order = np.argsort(a, kind="mergesort")
    for k in range(1, len(a)):
        if not (a[order[k - 1]] < a[order[k]] or (ties_allowed and a[order[k - 1]] == a[order[k]])):
            raise ValueError("sorting met NaN, or argsort met ties without kind='stable'")
    return order


@replaces(np.argsort, method="argsort")
def argsort(a: Kind, kind: Kind = None) -> Code:
    stable = "False" if absent(kind) else "kind == 'stable' or kind == 'mergesort'"
    return source(f"return _order(np.asarray(a), {stable})") if axes_of(a) == 1 else None
