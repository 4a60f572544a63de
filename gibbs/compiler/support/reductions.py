"""NumPy's reductions with `axis`, `keepdims` and `ddof`, which Numba mostly lacks."""

import functools
import math

import numpy as np
import scipy.special
from numba import types
from numba.cpython.unsafe.tuple import tuple_setitem

from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.lists import as_array
from gibbs.compiler.support.table import Code, Kind, absent, add, axes_of, helper, inlined, is_number, replaces, source
from gibbs.generated import define
from gibbs.model.formula import Function
from gibbs.types import Array, Shape

# These reductions take one element at a time: each has a start, and a way to join the next element to the result.
FOLDS = {
    "sum": ("0", "add({0}, {1})"),
    "prod": ("1", "{0} * {1}"),
    "count_nonzero": ("0", "{0} + ({1} != 0)"),
    "any": ("False", "{0} | ({1} != 0)"),
    "all": ("True", "{0} & ({1} != 0)"),
    "max": ("{0}", "({1} if ({1} > {0}) | ({1} != {1}) else {0})"),
    "min": ("{0}", "({1} if ({1} < {0}) | ({1} != {1}) else {0})"),
}


@functools.cache
def _fold(name: str) -> Function:
    """The kernel for one of those. Each kernel reduces one vector."""
    start, join = FOLDS[name]
    lines = ["def generated(v, ddof):", EMPTY.format("len(v)") * ("{" in start), f"result = {start.format('v[0]')}"]
    lines += [f"for i in range(len(v)): result = {join.format('result', 'v[i]')}", "return result"]
    return inlined(define("\n    ".join(lines), {"add": add}))


EMPTY = "if {} == 0: raise ValueError('an empty array has no maximum or minimum')"
total, largest = _fold("sum"), _fold("max")


@helper
def mean(v: Array, ddof: int) -> float:
    return total(v, ddof) / len(v)


@helper
def variance(v: Array, ddof: int) -> float:
    centre, result = mean(v, ddof), 0.0
    for i in range(len(v)):
        result = add(result, (v[i] - centre) ** 2)
    return result / max(len(v) - ddof, 0)


def _position_of(extreme: Function) -> Function:
    def position(v: Array, ddof: int) -> int:
        best, i = extreme(v, ddof), 0
        while v[i] != best and v[i] == v[i]:
            i += 1
        return i

    return helper(position)


@helper
def log_sum_exp(v: Array, ddof: int) -> float:
    top, result = float(largest(v, ddof)), 0.0
    for i in range(len(v)):
        result += math.exp(v[i] - top)
    return top + math.log(result) if abs(top) < math.inf else top


@helper
def layout(shape: Shape, axis: int) -> tuple[int, int, int, int]:
    """An axis counted from the left, and the array's size before it, along it and after it."""
    if not -len(shape) <= axis < len(shape):
        raise ValueError("axis is out of range")
    axis, before, after = axis % len(shape), 1, 1
    for i in range(len(shape)):
        before *= shape[i] if i < axis else 1
        after *= shape[i] if i > axis else 1
    return axis, before, shape[axis], after


def _along(axes: int, axis: Kind) -> list[str]:
    """The lines that view `array` as a `cube` whose middle axis is the chosen one."""
    cube = "array[:, :, None]" if axes == 2 and getattr(axis, "literal_value", 0) in (1, -1) else ""
    return [
        "axis_, before, length, after = layout(array.shape, axis)",
        f"cube = {cube or 'ravel(array).reshape((before, length, after))'}",
    ]


def _reduce(name: str, kernel: Function, dtype: str, a: Kind, axis: Kind, keepdims: Kind, ddof: str = "0") -> Code:
    keep = getattr(keepdims, "literal_value", getattr(keepdims, "value", keepdims))
    if not isinstance(keep, bool) or not (absent(axis) or isinstance(axis, types.Integer)):
        return None
    if is_number(a) and dtype == "np.bool_" and absent(axis):
        return source("return bool(a)")
    axes = axes_of(a)
    lines = ["array = lasting(a)" if isinstance(a, types.Array) else "array = as_array(a)"]
    if absent(axis) or axes == 1:
        if not absent(axis):
            lines.append("if axis != 0 and axis != -1: raise ValueError('axis is out of range')")
        result = f"kernel({'array' if axes == 1 else 'ravel(array)'}, {ddof})"
        lines.append(f"return np.full({(1,) * axes}, {result})" if keep else f"return {result}")
        return source(lines, as_array=as_array, kernel=kernel)
    kept = "".join(f"array.shape[{i} + ({i} >= axis_)], " for i in range(axes - 1))
    shape = "tuple_setitem(array.shape, axis_, 1)" if keep else f"({kept})"
    lines += [*_along(axes, axis), f"result = np.empty({shape}, {dtype})", "out = ravel(result)"]
    if name in FOLDS:  # short rows, with a plain + that is not vectorised
        start, join = (part.replace("add({0}, {1})", "{0} + {1}") for part in FOLDS[name])
        lines += [
            f"if after == 1 and 0 < length < {Loops.short}:",
            "    for i in range(before):",
            f"        row = {start.format('cube[i, 0, 0]')}",
            f"        for k in range(length): row = {join.format('row', 'cube[i, k, 0]')}",
            "        out[i] = row",
            "    return result",
        ]
    lines += [
        "for i in range(before):",
        f"    for j in range(after): out[i * after + j] = kernel(cube[i, :, j], {ddof})",
    ]
    return source([*lines, "return result"], as_array=as_array, kernel=kernel, tuple_setitem=tuple_setitem)


def _register(name: str, dtype: str, *functions: object, kernel: Function | None = None) -> None:
    def plain(a: Kind, axis: Kind = None, keepdims: Kind = False) -> Code:
        result = dtype or ("np.float64" if "float" in str(a) else "np.int64")
        return _reduce(name, kernel or _fold(name), result, a, axis, keepdims)

    def spread(a: Kind, axis: Kind = None, ddof: Kind = 0, keepdims: Kind = False) -> Code:
        return _reduce(name, kernel or _fold(name), dtype, a, axis, keepdims, "ddof")

    register = replaces(*functions, method=name if hasattr(np.ndarray, name) else "", literal=True, inline=True)
    register(spread if name in ("var", "std") else plain)


_register("sum", "", np.sum)
_register("prod", "", np.prod)
_register("count_nonzero", "np.int64", np.count_nonzero)
_register("any", "np.bool_", np.any)
_register("all", "np.bool_", np.all)
_register("max", "array.dtype", np.max, np.amax)
_register("min", "array.dtype", np.min, np.amin)
_register("argmax", "np.int64", np.argmax, kernel=_position_of(largest))
_register("argmin", "np.int64", np.argmin, kernel=_position_of(_fold("min")))
_register("mean", "np.float64", np.mean, kernel=mean)
_register("var", "np.float64", np.var, kernel=variance)
_register("std", "np.float64", np.std, kernel=helper(lambda v, ddof: math.sqrt(variance(v, ddof))))
_median = helper(lambda v, ddof: math.nan if np.isnan(largest(v, ddof)) else np.median(v))
_register("median", "np.float64", np.median, kernel=_median)
_register("logsumexp", "np.float64", scipy.special.logsumexp, kernel=log_sum_exp)


@replaces(np.cumsum, method="cumsum", literal=True)
def cumsum(a: Kind, axis: Kind = None) -> Code:
    lines = ["array = np.asarray(lasting(a))" + ".ravel()" * absent(axis)]
    lines += (
        ["before, length, after, cube = 1, len(array), 1, array[None, :, None]"]
        if absent(axis)
        else _along(axes_of(a), axis)
    )
    lines += [
        f"result = np.empty(array.shape, {'np.float64' if 'float' in str(a) else 'np.int64'})",
        "out = ravel(result)",
        "for j in range(after):",
        "    for i in range(before):",
        "        running = 0",
        "        for k in range(length):",
        "            running += cube[i, k, j]",
        "            out[np.uint64((i * length + k) * after + j)] = running",
        "return result",
    ]
    return source(lines)
