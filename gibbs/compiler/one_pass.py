"""Writes one loop for a whole array expression, such as `np.sum((y - theta[group]) ** 2)`, with no temporaries."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import _empty_nd_impl, load_item, make_array, store_item

WORD = ir.IntType(64)
SHORT_ROW = 8


class Operand(NamedTuple):
    """A variable: one number, or an array whose `flat_axes` are known to have length 1."""

    variable: Any
    flat_axes: tuple[int, ...] = ()


class Apply(NamedTuple):
    """A function of numbers, applied to each element."""

    function: Any
    arguments: tuple[Any, ...]
    dtype: Any


class Gather(NamedTuple):
    """`vector[index]` for each element of an array of indices."""

    vector: Any
    position: Any


def nodes_of(tree: Any) -> list[Any]:
    """A tree, and all the trees in it."""
    parts = [tree.position] if isinstance(tree, Gather) else getattr(tree, "arguments", ())
    return [tree, *(node for part in parts for node in nodes_of(part))]


def is_small_power(exponent: Any) -> bool:
    """Whether a power with an exponent of this type is best taken by multiplying."""
    return isinstance(exponent, types.IntegerLiteral) and 1 <= exponent.literal_value <= 4


def require(lowerer: Any, condition: Any, error: type[Exception], message: str) -> None:
    """Emit a check."""
    with lowerer.builder.if_then(lowerer.builder.not_(condition), likely=False):
        lowerer.context.call_conv.return_user_exc(lowerer.builder, error, (message,))


def plus(builder: Any, a: Any, b: Any) -> Any:
    """A sum that may be taken in any order. NaN and infinity keep their meaning."""
    return builder.add(a, b) if a.type == WORD else builder.fadd(a, b, flags=["reassoc", "nsz"])


def hidden(builder: Any, step: Any) -> Any:
    """Hide a step's value from LLVM, which then vectorises a copy of the loop for steps of 1."""
    return builder.asm(ir.FunctionType(WORD, [WORD]), "", "=r,0", [step], side_effect=False)


class Pass:
    """The loop for a tree of `Apply`, `Gather` and `Operand`. It gives the array, or its "sum" or "mean"."""

    def __init__(self, lowerer: Any, tree: Any, result: Any, reduction: str) -> None:
        self.lowerer, self.context, self.builder = lowerer, lowerer.context, lowerer.builder
        self.tree, self.result, self.reduction = tree, result, reduction
        variables = [node for node in nodes_of(tree) if isinstance(node, Operand)]
        operands = [x for x in variables if isinstance(lowerer.typeof(x.variable.name), types.Array)]
        self.axes = max(lowerer.typeof(x.variable.name).ndim for x in operands) if operands else 0
        self.arrays = {x.variable.name: (*self._array(x.variable), x.flat_axes) for x in operands}
        self.shape = [self._length(axis) for axis in range(self.axes)]
        self.steps = {name: self._steps(*array) for name, array in self.arrays.items()}

    def write(self) -> Any:
        """Emit the code, and give its result."""
        builder, order = self.builder, list(range(self.axes))
        if not self.axes:
            return self._value(self.tree, {})[0]
        if self.reduction:
            # A loop with a gather isn't vectorised, so two totals take turns, and neither waits for its last sum.
            count = 1 + any(isinstance(node, Gather) for node in nodes_of(self.tree))
            totals = [
                cgutils.alloca_once_value(builder, self.context.get_constant(self.result, 0)) for _ in range(count)
            ]
            visit = functools.partial(self._add, totals)
        else:
            out = _empty_nd_impl(self.context, builder, self.result, self.shape)
            visit = functools.partial(self._store, out)
        if getattr(self.result, "layout", "C") == "F":
            order.reverse()
        if self.axes == 2:  # with short rows, the inner loop runs down the columns
            with builder.if_else(builder.icmp_signed("<", self.shape[order[1]], WORD(SHORT_ROW))) as (short, long):
                with short:
                    self._loops(order[::-1], visit)
                with long:
                    self._loops(order, visit)
        else:
            self._loops(order, visit)
        if not self.reduction:
            return out._getvalue()
        total = functools.reduce(functools.partial(plus, builder), map(builder.load, totals))
        size = builder.sitofp(functools.reduce(builder.mul, self.shape), ir.DoubleType())
        return builder.fdiv(total, size) if self.reduction == "mean" else total

    def _array(self, variable: Any) -> tuple[Any, Any]:
        kind = self.lowerer.typeof(variable.name)
        return kind, make_array(kind)(self.context, self.builder, self.lowerer.loadvar(variable.name))

    def _length(self, axis: int) -> Any:
        """An axis of the broadcast shape."""
        builder, lengths = self.builder, []
        for kind, array, flat_axes in self.arrays.values():
            if (own := axis - self.axes + kind.ndim) >= 0 and own not in flat_axes:
                lengths.append(builder.extract_value(array.shape, own))
        is_one = functools.partial(builder.icmp_signed, "==", WORD(1))
        length = functools.reduce(lambda a, b: builder.select(is_one(a), b, a), lengths or [WORD(1)])
        if len(lengths) > 1:
            fits = [builder.or_(is_one(other), builder.icmp_signed("==", other, length)) for other in lengths[1:]]
            require(self.lowerer, functools.reduce(builder.and_, fits), ValueError, "shapes don't broadcast")
        return length

    def _steps(self, kind: Any, array: Any, flat_axes: tuple[int, ...]) -> dict[int, Any]:
        """How many elements an operand moves on for each axis of the loop: none, if it is stretched."""
        builder, steps = self.builder, {}
        size = WORD(self.context.get_abi_sizeof(self.context.get_data_type(kind.dtype)))
        for own in set(range(kind.ndim)) - set(flat_axes):
            axis = own + self.axes - kind.ndim
            if (kind.layout, own) in (("C", kind.ndim - 1), ("F", 0)):
                step = WORD(1)
            else:
                step = builder.sdiv(builder.extract_value(array.strides, own), size)
            if len(self.arrays) > 1:
                whole = builder.icmp_signed("==", builder.extract_value(array.shape, own), self.shape[axis])
                step = hidden(builder, builder.select(whole, step, WORD(0)))
            steps[axis] = step
        return steps

    def _loops(self, order: list[int], visit: Callable[[dict[int, Any]], None]) -> None:
        with contextlib.ExitStack() as nest:
            visit({axis: nest.enter_context(cgutils.for_range(self.builder, self.shape[axis])).index for axis in order})

    def _add(self, totals: list[Any], index: dict[int, Any]) -> None:
        value = self.context.cast(self.builder, *self._value(self.tree, index), self.result)
        first, *others = map(self.builder.load, totals)
        for place, total in zip(totals, [*others, plus(self.builder, first, value)], strict=True):
            self.builder.store(total, place)

    def _store(self, out: Any, index: dict[int, Any]) -> None:
        value = self.context.cast(self.builder, *self._value(self.tree, index), self.result.dtype)
        place = cgutils.get_item_pointer(
            self.context, self.builder, self.result, out, [index[i] for i in sorted(index)]
        )
        store_item(self.context, self.builder, self.result, value, place)

    def _value(self, tree: Any, index: dict[int, Any]) -> tuple[Any, Any]:
        """One element of a tree, and its type."""
        context, builder = self.context, self.builder
        if isinstance(tree, Gather):
            return self._gather(tree.vector, context.cast(builder, *self._value(tree.position, index), types.int64))
        if isinstance(tree, Apply):
            values, kinds = zip(*(self._value(argument, index) for argument in tree.arguments), strict=True)
            return self._apply(tree.function, values, kinds, tree.dtype), tree.dtype
        name = tree.variable.name
        if name not in self.arrays:
            return self.lowerer.loadvar(name), self.lowerer.typeof(name)
        kind, array, _ = self.arrays[name]
        offsets = [builder.mul(index[axis], step, flags=["nsw"]) for axis, step in self.steps[name].items()]
        place = builder.gep(array.data, [functools.reduce(builder.add, offsets or [WORD(0)])], inbounds=True)
        return load_item(context, builder, kind, place), kind.dtype

    def _apply(self, function: Any, values: Any, kinds: Any, dtype: Any) -> Any:
        context, builder, typing = self.context, self.builder, self.context.typing_context
        if function is np.power and is_small_power(kinds[1]):
            times = builder.fmul if isinstance(dtype, types.Float) else builder.mul
            return functools.reduce(times, [context.cast(builder, values[0], kinds[0], dtype)] * kinds[1].literal_value)
        callee = typing.resolve_value_type(function)
        signature = typing.resolve_function_type(callee, tuple(map(types.unliteral, kinds)), {})
        arguments = list(map(functools.partial(context.cast, builder), values, kinds, signature.args))
        return context.cast(
            builder, context.get_function(callee, signature)(builder, arguments), signature.return_type, dtype
        )

    def _gather(self, vector: Any, position: Any) -> tuple[Any, Any]:
        builder = self.builder
        kind, array = self._array(vector)
        place = cgutils.alloca_once_value(builder, position)
        with builder.if_then(builder.icmp_unsigned(">=", position, array.nitems), likely=False):
            from_the_end = builder.add(position, array.nitems)
            require(
                self.lowerer,
                builder.icmp_unsigned("<", from_the_end, array.nitems),
                IndexError,
                "an index is out of range",
            )
            builder.store(from_the_end, place)
        pointer = cgutils.get_item_pointer(self.context, builder, kind, array, [builder.load(place)])
        return load_item(self.context, builder, kind, pointer), kind.dtype
