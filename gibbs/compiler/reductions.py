"""NumPy's reductions with `axis`, `keepdims` and `ddof`, which Numba mostly lacks."""

import math
from typing import Any

import numpy as np
import scipy.special
from numba import types
from numba.cpython.unsafe.tuple import tuple_setitem

from gibbs.compiler.fusion import REDUCTIONS
from gibbs.compiler.lists import as_array
from gibbs.compiler.table import FUNCTIONS, absent, add, axes_of, helper, replaces, source

# Each kernel reduces one vector.


@helper
def total(v: Any, ddof: int) -> Any:
    result = 0
    for i in range(len(v)):
        result = add(result, v[i])
    return result


@helper
def product(v: Any, ddof: int) -> Any:
    result = 1
    for i in range(len(v)):
        result *= v[i]
    return result


@helper
def mean(v: Any, ddof: int) -> Any:
    result = 0.0
    for i in range(len(v)):
        result = add(result, v[i])
    return result / len(v)


@helper
def variance(v: Any, ddof: int) -> Any:
    centre, result = mean(v, ddof), 0.0
    for i in range(len(v)):
        result = add(result, (v[i] - centre) ** 2)
    return result / max(len(v) - ddof, 0)


def _extreme(sign: int) -> Any:
    def position(v: Any, ddof: int) -> int:
        if len(v) == 0:
            raise ValueError("an empty array has no maximum or minimum")
        best = 0
        for i in range(len(v)):
            if v[i] != v[i]:
                return i
            if (v[i] > v[best]) if sign > 0 else (v[i] < v[best]):
                best = i
        return best

    return helper(position)


argmax, argmin = _extreme(1), _extreme(-1)


@helper
def nonzero(v: Any, ddof: int) -> int:
    count = 0
    for i in range(len(v)):
        count += v[i] != 0
    return count


@helper
def log_sum_exp(v: Any, ddof: int) -> Any:
    top, result = float(v[argmax(v, ddof)]), 0.0
    for i in range(len(v)):
        result += math.exp(v[i] - top)
    return top + math.log(result) if abs(top) < math.inf else top


@helper
def layout(shape: Any, axis: int) -> Any:
    """An axis counted from the left, and the array's size before it, along it and after it."""
    if not -len(shape) <= axis < len(shape):
        raise ValueError("axis is out of range")
    axis, before, after = axis % len(shape), 1, 1
    for i in range(len(shape)):
        before *= shape[i] if i < axis else 1
        after *= shape[i] if i > axis else 1
    return axis, before, shape[axis], after


ALONG = """axis_, before, length, after = layout(array.shape, axis)
cube = array.ravel().reshape((before, length, after))"""


def _reduce(kernel: Any, dtype: str, a: Any, axis: Any, keepdims: Any, ddof: str = "0") -> Any:
    keep = getattr(keepdims, "literal_value", getattr(keepdims, "value", keepdims))
    if not isinstance(keep, bool) or not (absent(axis) or isinstance(axis, types.Integer)):
        return None
    axes = axes_of(a)
    lines = ["array = a" if isinstance(a, types.Array) else "array = as_array(a)"]
    if absent(axis) or axes == 1:
        if not absent(axis):
            lines.append("if axis != 0 and axis != -1: raise ValueError('axis is out of range')")
        result = f"kernel({'array' if axes == 1 else 'array.ravel()'}, {ddof})"
        lines.append(f"return np.full({(1,) * axes}, {result})" if keep else f"return {result}")
        return source(lines, as_array=as_array, kernel=kernel)
    lines += [
        *ALONG.split("\n"),
        f"out = np.empty((before, after), {dtype})",
        "for i in range(before):",
        "    for j in range(after):",
        f"        out[i, j] = kernel(cube[i, :, j], {ddof})",
    ]
    if keep:
        lines.append("return out.reshape(tuple_setitem(array.shape, axis_, 1))")
    else:
        kept = "".join(f"array.shape[{i} + ({i} >= axis_)], " for i in range(axes - 1))
        lines.append(f"return out.reshape(({kept}))")
    return source(lines, as_array=as_array, kernel=kernel, tuple_setitem=tuple_setitem)


def _register(name: str, kernel: Any, dtype: str, *functions: Any) -> None:
    def result_type(a: Any) -> str:
        return dtype or ("np.float64" if "float" in str(a) else "np.int64")

    def plain(a: Any, axis: Any = None, keepdims: Any = False) -> Any:
        return _reduce(kernel, result_type(a), a, axis, keepdims)

    def spread(a: Any, axis: Any = None, ddof: Any = 0, keepdims: Any = False) -> Any:
        return _reduce(kernel, dtype, a, axis, keepdims, "ddof")

    def whole(a: Any, *others: Any) -> Any:
        return None if others else types.float64 if result_type(a) == "np.float64" else types.int64

    fused = whole if name in ("sum", "mean") else None
    register = replaces(*functions, method=name if hasattr(np.ndarray, name) else "", fused=fused, literal=True)
    stub = register(spread if name in ("var", "std") else plain)
    if fused:
        REDUCTIONS[stub] = name


_register("sum", total, "", np.sum)
_register("prod", product, "", np.prod)
_register("mean", mean, "np.float64", np.mean)
_register("var", variance, "np.float64", np.var)
_register("std", helper(lambda v, ddof: math.sqrt(variance(v, ddof))), "np.float64", np.std)
_register("max", helper(lambda v, ddof: v[argmax(v, ddof)]), "array.dtype", np.max, np.amax)
_register("min", helper(lambda v, ddof: v[argmin(v, ddof)]), "array.dtype", np.min, np.amin)
_register("argmax", argmax, "np.int64", np.argmax)
_register("argmin", argmin, "np.int64", np.argmin)
_register("any", helper(lambda v, ddof: nonzero(v, ddof) > 0), "np.bool_", np.any)
_register("all", helper(lambda v, ddof: nonzero(v, ddof) == len(v)), "np.bool_", np.all)
_register("count_nonzero", nonzero, "np.int64", np.count_nonzero)
_register(
    "median",
    helper(lambda v, ddof: math.nan if np.isnan(v[argmax(v, ddof)]) else np.median(v)),
    "np.float64",
    np.median,
)
_register("logsumexp", log_sum_exp, "np.float64", scipy.special.logsumexp)
array_sum = FUNCTIONS[np.sum]  # for our own compiled code, in which `np.sum` is Numba's


@replaces(np.cumsum, method="cumsum")
def cumsum(a: Any, axis: Any = None) -> Any:
    lines = ["array = np.asarray(a)"]
    if absent(axis):
        lines += [
            "array2 = array.ravel()",
            "cube = array2.reshape((1, array.size, 1))",
            "shape = array2.shape",
        ]
    else:
        lines += [*ALONG.split("\n"), "shape = array.shape"]
    lines += [
        f"out = np.empty(cube.shape, {'np.float64' if 'float' in str(a) else 'np.int64'})",
        "for i in range(cube.shape[0]):",
        "    for j in range(cube.shape[2]):",
        "        running = 0",
        "        for k in range(cube.shape[1]):",
        "            running += cube[i, k, j]",
        "            out[i, k, j] = running",
        "return out.reshape(shape)",
    ]
    return source(lines)
