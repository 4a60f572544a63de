"""Writes the loops that apply code for one item to arrays, with NumPy's broadcasting."""

from collections.abc import Callable

import numpy as np
from numba import types

from gibbs.compiler.support.table import (
    ELEMENTWISE,
    FUNCTIONS,
    Code,
    Kind,
    Source,
    absent,
    axes_of,
    helper,
    is_sequence,
    lasting,
    ravel,
    replaces,
    source,
)
from gibbs.model.formula import Function
from gibbs.types import Array


@helper
def merge(a: int, b: int) -> int:
    """The length of two axes broadcast together."""
    if a != b and a != 1 and b != 1:
        raise ValueError("shapes don't broadcast")
    return b if a == 1 else a


@helper
def put_row(table: Array, row: int, value: Array) -> None:
    """table[row] = value.ravel(), which Numba is slow to compile."""
    flat = ravel(value)
    if len(flat) != table.shape[1]:
        raise ValueError("a value changed its shape")
    for i in range(len(flat)):
        table[row, i] = flat[i]


class Loops:
    """Axes count from the right: `i1` runs over the last axis, which has length `n1`."""

    short = 0  # where the order is free, a last axis shorter than this gets the outer loop
    step: object = np.uint64  # is handed each operand's step along each axis: 1, or 0 if its one element is stretched

    def __init__(self) -> None:
        self.setup: list[str] = []
        self.lengths: list[list[str]] = []  # for each axis, the source of each operand's length
        self.namespace: dict[str, object] = {"np": np, "merge": merge, "step": Loops.step, "put_row": put_row}
        self.namespace["lasting"] = FUNCTIONS[lasting]

    def use(self, thing: object) -> str:
        """The name of an object in the source."""
        name = f"g{len(self.namespace)}"
        self.namespace[name] = thing
        return name

    def local(self, expression: str) -> str:
        """Compute an expression once, before the loops."""
        name = f"a{len(self.setup)}"
        self.setup.append(f"{name} = {expression}")
        return name

    def span(self, shape: str, count: int) -> None:
        """Make the loops cover the first `count` entries of a shape."""
        self.lengths += [[] for _ in range(count - len(self.lengths))]
        for axis in range(count):
            self.lengths[axis].append(f"{shape}[{count - 1 - axis}]")

    def span_size(self, kind: Kind) -> int:
        """Make the loops cover an argument called `size`; gives its number of axes."""
        if absent(kind):
            return 0
        count = len(kind) if isinstance(kind, types.BaseTuple) else 1
        self.span("size" if isinstance(kind, types.BaseTuple) else "(size,)", count)
        return count

    def item(self, expression: str, kind: Kind, axes: int = 0) -> str:
        """The source for the current item of an argument, whose items have `axes` axes."""
        if is_sequence(kind):
            expression = f"np.array({expression})"
        elif isinstance(kind, types.Array):
            expression = f"lasting({expression})"
        else:
            return expression
        name, count = self.local(f"locked({expression})"), axes_of(kind) - axes
        if count <= 0:
            return name if axes else f"{name}[()]"
        self.span(f"{name}.shape", count)
        steps = [self.local(f"step(np.uint64({name}.shape[{axis}] > 1))") for axis in range(count)]
        return f"{name}[{', '.join(f'np.uint64(i{count - axis}) * {step}' for axis, step in enumerate(steps))}]"

    @property
    def shape(self) -> str:
        """The source for the broadcast shape."""
        return f"({''.join(f'n{axis}, ' for axis in range(len(self.lengths), 0, -1))})"

    @property
    def count(self) -> str:
        """The source for the number of items."""
        return " * ".join(["1", *(f"n{axis + 1}" for axis in range(len(self.lengths)))])

    def prepare(self) -> list[str]:
        """The lines that come before the loops."""
        lines = list(self.setup)
        for axis, (first, *others) in enumerate(self.lengths, start=1):
            lines += [f"n{axis} = {first}", *(f"n{axis} = merge(n{axis}, {other})" for other in others)]
        return lines

    def around(self, *body: str) -> list[str]:
        """These lines, inside the loops."""
        depth = len(self.lengths)
        heads = [f"{'    ' * level}for i{depth - level} in range(n{depth - level}):" for level in range(depth)]
        return heads + ["    " * depth + line for line in body]

    def collect(self, call: str, dtype: str = "np.float64", item_shape: str = "", first: str = "") -> Source:
        """The code that returns `call` for each item, as an array, or as it is if there are no axes."""
        lines = [first, *self.prepare()]
        if not self.lengths:
            lines.append(f"return {call}" if item_shape else f"return {dtype}({call})")
        elif item_shape:
            lines += [f"out = np.empty({self.shape} + {item_shape}, {dtype})", "row = 0"]
            lines.append(f"table = out.reshape(({self.count}, out.size // max({self.count}, 1)))")
            lines += [*self.around(f"put_row(table, row, {call})", "row += 1"), "return out"]
        else:
            index = self.shape.replace("n", "i")
            lines += [f"out = np.empty({self.shape}, {dtype})", *self.around(f"out[{index}] = {call}"), "return out"]
        return source(lines, **self.namespace)


def elementwise(function: Function, count: int, *originals: object) -> Function:
    """Register a compiled function of `count` floats, so that it takes arrays too."""

    def mapped(**arguments: Kind) -> Source:
        loops = Loops()
        items = [f"np.float64({loops.item(name, kind)})" for name, kind in arguments.items()]
        return loops.collect(f"{loops.use(function)}({', '.join(items)})")

    choosers: list[Callable[..., Code]] = [
        lambda x: mapped(x=x),
        lambda x, y: mapped(x=x, y=y),
        lambda x, y, z: mapped(x=x, y=y, z=z),
    ]
    ELEMENTWISE.add(stub := replaces(*originals, inline=True)(choosers[count - 1]))
    return stub


def each_matrix(fill: Function, a: Kind) -> Source:
    """The code that calls fill(matrix, out) for a square matrix `a`, or for each of a stack. `out` starts at 0."""
    loops = Loops()
    square = "if a.shape[-1] != a.shape[-2]: raise ValueError('the matrix is not square')"
    matrix = loops.item("a", a, 2)
    call = f"{loops.use(fill)}({matrix}, table[{loops.shape.replace('n', 'i') if loops.lengths else ':'}])"
    room = [f"out = np.zeros({loops.shape} + a.shape[-2:])", "table = lasting(out)"]
    return source([square, *loops.prepare(), *room, *loops.around(call), "return out"], **loops.namespace)
