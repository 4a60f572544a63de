"""Lists and tuples where NumPy takes arrays, and the built-ins that go with them."""

import operator

import numpy as np
from numba import types

from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.table import (
    FUNCTIONS,
    Code,
    Kind,
    absent,
    axes_of,
    dtype_for,
    is_number,
    is_sequence,
    replaces,
    source,
)
from gibbs.model.formula import Function
from gibbs.types import Array


def _joins_lists(original: object) -> None:
    """Numba joins only tuples of arrays. The pipeline turns a list written in the call into a tuple."""

    def chooser(arrays: Kind, axis: Kind = 0) -> Code:
        if (
            isinstance(arrays, types.List)
            and axes_of(arrays) == 2
            and (original is np.stack or axis == 0 or absent(axis))
        ):
            if original in (np.concatenate, np.hstack):
                return source("return array([x for part in arrays for x in part])")
            across = "True" if original is np.column_stack else "axis != 0" if original is np.stack else "False"
            return source(f"rows = array(arrays)\nreturn rows.T.copy() if {across} else rows")
        if not isinstance(arrays, types.BaseTuple):
            return None
        parts = "".join(
            f"np.array([arrays[{i}]]), " if is_number(kind) else f"np.asarray(arrays[{i}]), "
            for i, kind in enumerate(arrays)
        )
        extra = ", axis" if original in (np.concatenate, np.stack) else ""
        if original is np.stack and is_number(arrays[0]):
            return source("return np.array(arrays)")
        return source(f"return original(({parts}){extra})", original=original)

    replaces(original)(chooser)


JOINERS = (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)
for _joiner in JOINERS:
    _joins_lists(_joiner)


@replaces(np.array)
def array(object: Kind, dtype: Kind = None) -> Code:
    """Also copies an array, and stacks a list of arrays."""
    converted = "" if absent(dtype) else ".astype(dtype)"
    if isinstance(object, types.Array):
        return source(f"return object.copy(){converted}")
    if isinstance(object, types.Tuple) and axes_of(object) > 1:  # rows of different types
        rows = "".join(f"np.asarray(as_array(object[{i}]), {dtype_for(*object)}).copy(), " for i in range(len(object)))
        return source(f"return array(({rows})){converted}")
    if is_sequence(object) and axes_of(object) > 1 and hasattr(object, "dtype"):
        lines = [
            "if len(object) == 0: raise ValueError('there is nothing to stack')",
            "first = as_array(object[0])",
            "out = np.empty((len(object),) + first.shape, first.dtype)",
            "table = out.reshape((len(object), first.size))",
            "for i in range(len(object)):",
            "    put_row(table, i, as_array(object[i]))",
            f"return out{converted}",
        ]
        return source(lines, **Loops().namespace)
    return source("return np.array(object)" if absent(dtype) else "return np.array(object, dtype)")


@replaces()
def as_array(a: Kind) -> Code:
    """An array, with no copy if it is one already."""
    return source("return a" if isinstance(a, types.Array) else "return array(a)")


@replaces(np.diag)
def diag(v: Array, k: Kind = 0) -> Code:
    return source("return np.diag(as_array(v), k)")


@replaces(sum)
def built_in_sum(iterable: Kind, start: Kind = 0) -> Code:
    if axes_of(iterable) < 2:
        return source("return sum(iterable, start)")
    return source("return start + total(as_array(iterable), 0)", total=FUNCTIONS[np.sum])


@replaces(reversed)
def backwards(items: Kind) -> Code:
    if isinstance(items, types.RangeType):
        return source("end = items.start - items.step\nreturn range(end + len(items) * items.step, end, -items.step)")
    return source("return items[::-1]")


@replaces(float)
def to_float(x: Kind) -> Code:
    return source("return 1.0 * x" if isinstance(x, types.Boolean) else "return float(x)")


@replaces(abs)
def size_of(x: Kind) -> Code:
    return source("return np.abs(x)" if isinstance(x, types.Array) else "return abs(x)")


def _takes_lists(operation: Function) -> Function:
    def chooser(a: Kind, b: Kind) -> Code:
        if any(isinstance(x, types.Array) for x in (a, b)):
            return lambda a, b: operation(as_array(a), as_array(b))
        return lambda a, b: operation(a, b)

    return replaces()(chooser)


@replaces(boundscheck=True)
def _index_by_list(a: Kind, index: Kind) -> Code:
    if isinstance(a, types.Array) and isinstance(index, types.List) and isinstance(index.dtype, types.Integer):
        return lambda a, index: array([a[i] for i in index])
    return None


# The pipeline calls these in place of an operator on a list. Overloading the operator would change users' own Numba.
WITH_LISTS = {op: _takes_lists(op) for op in (operator.add, operator.sub, operator.mul, operator.truediv)}
WITH_LISTS[operator.getitem] = _index_by_list
