"""One loop, with no temporaries, for a whole array expression such as `np.sum((y - theta[group]) ** 2)`.

Numba's own fusion stops at `a[index]`, `np.where`, `scipy.special` and sums.
"""

import functools
from collections import Counter
from typing import NamedTuple

import numpy as np
from numba import types
from numba.core import ir
from numba.core.compiler import StateDict
from numba.core.typing import npydecl

from gibbs.compiler.core.guards import typed_call
from gibbs.compiler.support import table
from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.table import ELEMENTWISE, FUNCTIONS, Kind, as_pass, axes_of, dtype_for
from gibbs.compiler.tuning import assume
from gibbs.generated import define
from gibbs.model.formula import Function

OPERATORS = {
    operation: getattr(np, name)
    for rules in (npydecl.NumpyRulesArrayOperator, npydecl.NumpyRulesUnaryArrayOperator)
    for operation, name in rules._op_map.items()
}
REDUCTIONS = {FUNCTIONS[np.sum]: "sum", FUNCTIONS[np.mean]: "mean"}
ON_FLOATS: dict[object, Function] = {}  # stand-ins that are quick only if vectorised, so each gets a loop of its own
HARMLESS = (types.Number, types.Boolean, types.Function, types.Dispatcher, types.NumPyRandomGeneratorType)
GATHER = "table[indices]"


class Tree(NamedTuple):
    """A function of numbers, applied to each element; or GATHER; or, at the root only, "sum" or "mean"."""

    function: Function | str
    arguments: tuple[Branch, ...]


type Branch = Tree | ir.Var


def _nodes(tree: Branch, tables: bool = True) -> list[Branch]:
    """Without `tables`, the arrays that are gathered from are left out."""
    parts = getattr(tree, "arguments", ())[not tables and getattr(tree, "function", "") is GATHER :]
    return [tree, *(node for part in parts for node in _nodes(part, tables))]


def _is_numeric(kind: Kind) -> bool:
    item = kind.dtype if isinstance(kind, types.Array) else kind
    return isinstance(item, types.Integer | types.Float | types.Boolean) and getattr(item, "bitwidth", 64) == 64


@as_pass
def fuse(state: StateDict) -> None:
    """Turns each array operation into a tree, and moves a tree that is used only once into its user's."""
    blocks = state.func_ir.blocks
    mentions = Counter(v.name for block in blocks.values() for s in block.body for v in s.list_vars())
    for block in blocks.values():
        trees, body = _Trees(state.typemap, mentions, block.body), []
        for statement in (statement for statement in block.body if id(statement) not in trees.moved):
            if tree := trees.found.get(id(statement)):
                function, operands = _loop(tree, state.typemap, state.typemap[statement.target.name])
                load, call = typed_call(state, block.scope, statement.loc, function, operands)
                statement.value = call.value
                body.append(load)
            body.append(statement)
        block.body = body


class _Trees:
    """Those of one straight run of statements."""

    def __init__(self, typemap: dict[str, Kind], mentions: Counter[str], body: list[ir.Stmt]) -> None:
        self.typemap = typemap
        self.found: dict[int, Tree] = {}  # by the id of the statement
        self.moved: set[int] = set()
        self.movable: dict[str, int] = {}  # the assignments that could still be delayed until their one use
        self.tuples: dict[str, list[ir.Var]] = {}  # the items of each
        for statement in body:
            target = statement.target.name if isinstance(statement, ir.Assign) else ""
            if tree := self._tree(statement.value, typemap[target]) if target else None:
                self.found[id(statement)] = tree
            self.tuples = {n: x for n, x in self.tuples.items() if target not in [n, *(item.name for item in x)]}
            if target and getattr(statement.value, "op", None) == "build_tuple":
                self.tuples[target] = statement.value.items
            changes_arrays = not tree and self._may_change_arrays(statement)
            for name, earlier in list(self.movable.items()):
                if changes_arrays or target in [getattr(node, "name", "") for node in _nodes(self.found[earlier])]:
                    del self.movable[name]
            if tree and axes_of(typemap[target]) and mentions[target] == 2 and tree.function not in ON_FLOATS.values():
                self.movable[target] = id(statement)

    def _may_change_arrays(self, statement: ir.Stmt) -> bool:
        op = getattr(statement.value, "op", None) if isinstance(statement, ir.Assign) else "call"
        if op != "call":
            return op == "inplace_binop"
        kinds = [self.typemap[variable.name] for variable in statement.list_vars()]
        if isinstance(statement, ir.Assign):
            kinds.remove(self.typemap[statement.target.name])
        return not all(isinstance(k, HARMLESS) or (isinstance(k, types.Array) and not k.mutable) for k in kinds)

    def _tree(self, expr: ir.Inst, kind: Kind) -> Tree | None:
        """An operation's tree, if it is one that we fuse."""
        if isinstance(expr, ir.Var) and expr.name in self.movable and kind == self.typemap[expr.name]:
            return self._branch(expr, axes_of(kind))
        op, arguments = getattr(expr, "op", None), []
        function: Function | str = ""
        if op in ("binop", "unary"):
            function, arguments = OPERATORS.get(expr.fn, ""), [expr.lhs, expr.rhs] if op == "binop" else [expr.value]
        elif op == "call" and not expr.kws and not expr.vararg:
            function, arguments = getattr(self.typemap[expr.func.name], "typing_key", ""), expr.args
        elif op == "getitem":
            function, arguments = GATHER, [expr.value, *self.tuples.get(expr.index.name, [expr.index])]
        kinds = [self.typemap[argument.name] for argument in arguments]
        if not all(map(_is_numeric, [kind, *kinds])) or getattr(kind, "layout", "C") != "C":
            return None
        if not (axes := max(map(axes_of, kinds), default=0)):
            return None
        if function in REDUCTIONS and len(arguments) == 1:
            return Tree(REDUCTIONS[function], (self._branch(arguments[0], axes),))
        if (
            function is GATHER
            and axes_of(kind)
            and [dtype_for(k) for k in kinds[1:]] == ["np.int64"] * axes_of(kinds[0])
        ):
            indices = (self._branch(index, axes_of(kind)) for index in arguments[1:])  # a guard has checked them
            return Tree(GATHER, (arguments[0], *indices))
        is_ufunc = isinstance(function, np.ufunc) and function.nin == len(arguments) and not function.signature
        if not (is_ufunc or function in ELEMENTWISE):
            return None
        if function in ON_FLOATS and kind.dtype == types.float64:
            return Tree(ON_FLOATS[function], (arguments[0],))
        return Tree(function, tuple(self._branch(argument, axes) for argument in arguments))

    def _branch(self, variable: ir.Var, axes: int) -> Branch:
        """An argument's own tree, unless it has fewer axes: in `np.log(w) + table`, each log is taken once."""
        if variable.name not in self.movable or axes_of(self.typemap[variable.name]) != axes:
            return variable
        self.moved.add(statement := self.movable.pop(variable.name))
        return self.found[statement]


def _loop(tree: Tree, typemap: dict[str, Kind], result: Kind) -> tuple[Function, list[ir.Var]]:
    """The compiled function for a tree, and the variables to pass it."""
    loops, operands = Loops(), list({v.name: v for v in _nodes(tree) if isinstance(v, ir.Var)}.values())
    names = {variable.name: f"x{i}" for i, variable in enumerate(operands)}
    arrays = list(dict.fromkeys(v.name for v in _nodes(tree, tables=False) if isinstance(v, ir.Var)))
    arrays = [name for name in arrays if axes_of(typemap[name])]
    flat = len(arrays) == 1 and typemap[arrays[0]].layout == "C" and axes_of(result) > 1  # nothing is broadcast

    @functools.cache
    def item(name: str) -> str:
        if flat and name in arrays:
            return loops.item(f"{loops.use(table.ravel)}({names[name]})", typemap[name].copy(ndim=1))
        return loops.item(names[name], typemap[name])

    def element(branch: Branch) -> str:
        if isinstance(branch, ir.Var):
            return item(branch.name)
        function, (first, *_, last) = branch.function, branch.arguments * 2
        if function is GATHER:
            return f"{names[getattr(first, 'name', '')]}[{', '.join(map(element, branch.arguments[1:]))}]"
        if function is np.power and getattr(typemap.get(getattr(last, "name", "")), "literal_value", None) == 2:
            return f"np.square({element(first)})"
        return f"{loops.use(function)}({', '.join(map(element, branch.arguments))})"

    if tree.function in REDUCTIONS.values():
        body = f"out = add(out, {element(tree.arguments[0])})"
        first, last = f"out = {dtype_for(result)}(0)", f" / ({loops.count})" * (tree.function == "mean")
    else:
        value = element(tree)
        body = f"out[{loops.shape.replace('n', 'i')}] = {value}"
        first, last = f"out = np.empty({loops.shape}, {dtype_for(result)})", ""
    nest = loops.around(body)
    if len(loops.lengths) >= 2:
        swapped = [nest[-2].strip(), *("    " + line for line in nest[:-2]), nest[-1]]
        nest = [
            f"if n1 < {Loops.short}:",
            *("    " + line for line in swapped),
            "else:",
            *("    " + line for line in nest),
        ]
    if flat:
        last = f".reshape({names[arrays[0]]}.shape)"
    lines = [*loops.prepare(), first, *nest, f"return out{last}"]
    text = "\n    ".join([f"def generated({', '.join(names.values())}):", *lines])
    return _compiled(text, tuple(loops.namespace.items())), operands


@functools.cache
def _compiled(text: str, namespace: tuple[tuple[str, object], ...]) -> Function:
    return table.inlined(define(text, {"add": table.add, "locked": table.locked, **dict(namespace)}))


def install() -> None:
    """Add the pass to every pipeline."""
    assume({np.add, np.power, np.less, np.negative} <= set(OPERATORS.values()), "Numba lists each operator's ufunc")
    table.LATE_PASSES.append(fuse)
