"""`np.empty`, `np.zeros`, `ravel` and `reshape`, inline. Numba compiles functions for each use of them."""

import functools
from typing import Any

from numba import types
from numba.core import cgutils, ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing import npydecl
from numba.extending import intrinsic
from numba.np.arrayobj import _empty_nd_impl, _parse_shape, make_array, populate_array

from gibbs.compiler.one_pass import WORD, require


def _allocator(name: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = signature.return_type
        array = _empty_nd_impl(context, builder, kind, _parse_shape(context, builder, signature.args[0], args[0]))
        if name == "zeros":
            cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        return array._getvalue()

    def typer(_: Any, shape: Any, dtype: Any = None) -> Any:
        axes, item = (
            npydecl.parse_shape(shape),
            types.float64 if dtype in (None, types.none) else npydecl.parse_dtype(dtype),
        )
        return None if None in (axes, item) else (types.Array(item, axes, "C")(shape, dtype or types.none), generate)

    typer.__name__ = name  # for messages
    return intrinsic(prefer_literal=True)(typer)


ALLOCATORS = {(name, "numpy"): _allocator(name) for name in ("empty", "zeros")}


@register_pass(mutates_CFG=False, analysis_only=False)
class SwapAllocators(FunctionPass):  # type: ignore[misc]
    """Swaps in ours for the calls of `np.empty` and `np.zeros` that give just a shape, or a shape and a type."""

    _name = "gibbs_swap_allocators"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                call = statement.value
                if getattr(call, "op", None) != "call" or call.kws or call.vararg or len(call.args) > 2:
                    continue
                name = ir_utils.guard(ir_utils.find_callname, state.func_ir, call)
                if name and isinstance(name[1], str) and name in ALLOCATORS:
                    call.func = block.scope.make_temp(call.loc)
                    load = ir.Assign(ir.Global(name[0], ALLOCATORS[name], call.loc), call.func, call.loc)
                    block.body.insert(0, load)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def as_view(expr: Any, typemap: Any) -> Any:
    """Our own expression for a call of `ravel` or `reshape` on a contiguous array, or None."""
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
