"""`ravel` and `reshape` of a contiguous array, inline. Numba compiles two functions for each, and calls C."""

import functools
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.imputils import impl_ret_borrowed
from numba.np.arrayobj import make_array, populate_array

from gibbs.compiler.one_pass import WORD, require


def as_view(expr: Any, typemap: Any) -> Any:
    """Our own expression for a call of one of these methods, or None."""
    method = typemap[expr.func.name] if getattr(expr, "op", None) == "call" else None
    if getattr(method, "typing_key", None) not in ("array.ravel", "array.reshape") or expr.kws or expr.vararg:
        return None
    return ir.Expr("view", expr.loc, method=expr.func, lengths=expr.args) if method.this.layout == "C" else None  # type: ignore[union-attr]


def lower_view(lowerer: Any, expr: Any) -> Any:
    """Emit the code for such an expression."""
    context, builder = lowerer.context, lowerer.builder
    kind = lowerer.typeof(expr.method.name).this
    array = make_array(kind)(context, builder, lowerer.loadvar(expr.method.name))
    shape = [length for variable in expr.lengths for length in _lengths(lowerer, variable)]
    shape = _settled(lowerer, shape, array.nitems) if expr.lengths else [array.nitems]
    strides = [functools.reduce(builder.mul, shape[axis + 1 :], array.itemsize) for axis in range(len(shape))]
    result = kind.copy(ndim=len(shape))
    view = make_array(result)(context, builder)
    populate_array(view, array.data, shape, strides, array.itemsize, array.meminfo, array.parent)
    return impl_ret_borrowed(context, builder, result, view._getvalue())


def _lengths(lowerer: Any, variable: Any) -> list[Any]:
    """An integer, or each of a tuple of them."""
    kind, value = lowerer.typeof(variable.name), lowerer.loadvar(variable.name)
    packed = isinstance(kind, types.BaseTuple)
    parts = (
        zip(cgutils.unpack_tuple(lowerer.builder, value, len(kind)), kind, strict=True) if packed else [(value, kind)]
    )
    return [lowerer.context.cast(lowerer.builder, *part, types.int64) for part in parts]


def _settled(lowerer: Any, shape: list[Any], size: Any) -> list[Any]:
    """The shape with its -1 worked out, once it is known to hold `size` elements."""
    builder = lowerer.builder
    unknown = [builder.icmp_signed("<", length, WORD(0)) for length in shape]
    known = [builder.select(blank, WORD(1), length) for blank, length in zip(unknown, shape, strict=True)]
    product = functools.reduce(builder.mul, known, WORD(1))
    empty = builder.icmp_signed("==", product, WORD(0))
    rest = builder.sdiv(size, builder.select(empty, WORD(1), product))
    shape = [builder.select(blank, rest, length) for blank, length in zip(unknown, shape, strict=True)]
    blanks = functools.reduce(builder.add, [builder.zext(flag, WORD) for flag in (*unknown, empty)])
    fits = builder.icmp_signed("==", functools.reduce(builder.mul, shape, WORD(1)), size)
    require(
        lowerer, builder.and_(fits, builder.icmp_signed("<=", blanks, WORD(1))), ValueError, "the shape doesn't fit"
    )
    return shape
