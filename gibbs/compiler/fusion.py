"""A Numba pass that finds whole array expressions, for `one_pass.py` to run as single loops.

Numba's own fusion stops at `a[index]`, `np.where`, `scipy.special` and sums, and is slower to compile.
"""

from collections import Counter
from types import CodeType
from typing import Any

import numpy as np
from numba import types
from numba.core import compiler, ir, ir_utils, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typing import npydecl

from gibbs.compiler.one_pass import Apply, Gather, Operand, Pass, is_small_power, nodes_of
from gibbs.compiler.primitives import SwapAllocators, as_view, lower_view

OPERATORS = {
    operation: getattr(np, name)
    for rules in (npydecl.NumpyRulesArrayOperator, npydecl.NumpyRulesUnaryArrayOperator)
    for operation, name in rules._op_map.items()
}
ELEMENTWISE: set[Any] = set()  # our functions that apply to each element, as ufuncs do
REDUCTIONS: dict[Any, str] = {}  # our sum and mean
ON_FLOATS: dict[Any, Any] = {}  # our own function of floats for a ufunc
VECTORISED: set[Any] = set()  # functions that are quick only in a loop that is vectorised
HARMLESS = (types.Number, types.Boolean, types.Function, types.Dispatcher, types.NumPyRandomGeneratorType)


def is_numeric(kind: Any) -> bool:
    """Whether a type is a real number or truth value, or an array of them."""
    item = kind.dtype if isinstance(kind, types.Array) else kind
    return isinstance(item, types.Integer | types.Float | types.Boolean) and getattr(kind, "aligned", True)


@register_pass(mutates_CFG=False, analysis_only=False)
class Fuse(FunctionPass):  # type: ignore[misc]
    """Turns each array operation into a tree, and moves a tree that is used only once into its user's."""

    _name = "gibbs_fuse"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        state.targetctx.special_ops["fused"] = lambda lowerer, e: Pass(lowerer, e.tree, e.kind, e.reduction).write()
        state.targetctx.special_ops["view"] = lower_view
        blocks = state.func_ir.blocks
        mentions = Counter(v.name for block in blocks.values() for s in block.body for v in s.list_vars())
        for block in blocks.values():
            block.body = _Block(state.typemap, mentions).fused(block.body)
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True


class _Block:
    """Fuses one straight run of statements."""

    def __init__(self, typemap: Any, mentions: Counter[str]) -> None:
        self.typemap, self.mentions = typemap, mentions
        self.movable: dict[str, Any] = {}  # the assignments that could still be delayed until their one use
        self.moved: set[int] = set()
        self.flat_axes: dict[str, tuple[int, ...]] = {}

    def fused(self, body: list[Any]) -> list[Any]:
        for statement in body:
            assigns = isinstance(statement, ir.Assign)
            if assigns:
                self._fuse(statement)
            changes_arrays = self._may_change_arrays(statement)
            for name, earlier in list(self.movable.items()):
                if changes_arrays or (assigns and statement.target in earlier.value.list_vars()):
                    del self.movable[name]
            if assigns:
                statement.value = as_view(statement.value, self.typemap) or statement.value
                self._note(statement)
        return [statement for statement in body if id(statement) not in self.moved]

    def _note(self, statement: Any) -> None:
        name, expr = statement.target.name, statement.value
        op = getattr(expr, "op", None)
        self.flat_axes.pop(name, None)
        if op == "fused" and not expr.reduction and self.mentions[name] == 2:
            self.movable[name] = statement
        index = expr.index if op == "static_getitem" else None
        if isinstance(index, tuple) and all(part is None or isinstance(part, slice) for part in index):
            self.flat_axes[name] = tuple(axis for axis, part in enumerate(index) if part is None)  # as in y[:, None]

    def _may_change_arrays(self, statement: Any) -> bool:
        op = getattr(statement.value, "op", None) if isinstance(statement, ir.Assign) else "call"
        if op != "call":
            return op == "inplace_binop"
        kinds = [self.typemap[variable.name] for variable in statement.list_vars()]
        if isinstance(statement, ir.Assign):
            kinds.remove(self.typemap[statement.target.name])
        return not all(isinstance(k, HARMLESS) or (isinstance(k, types.Array) and not k.mutable) for k in kinds)

    def _fuse(self, statement: Any) -> None:
        """Replace the statement's operation with a tree, if it is one that we fuse."""
        expr, kind = statement.value, self.typemap[statement.target.name]
        if isinstance(expr, ir.Var) and expr.name in self.movable and kind == self.typemap[expr.name]:
            statement.value = self._take(expr)
            return
        op, function, arguments = getattr(expr, "op", None), None, []
        if op in ("binop", "unary"):
            function, arguments = OPERATORS.get(expr.fn), [expr.lhs, expr.rhs] if op == "binop" else [expr.value]
        elif op == "call" and not expr.kws and not expr.vararg:
            function, arguments = getattr(self.typemap[expr.func.name], "typing_key", None), expr.args
        elif op == "getitem":
            function, arguments = Gather, [expr.value, expr.index]
        kinds = [self.typemap[argument.name] for argument in arguments]
        axes = max((getattr(k, "ndim", 0) for k in kinds), default=0)
        small_power = function is np.power and kind == types.float64 and is_small_power(kinds[-1])
        if not (axes or small_power) or not all(map(is_numeric, [kind, *kinds])):
            return
        dtype = getattr(kind, "dtype", kind)
        reduction = REDUCTIONS.get(function, "") if len(arguments) == 1 else ""
        is_ufunc = isinstance(function, np.ufunc) and function.nin == len(arguments) and not function.signature
        if reduction:
            tree = self._tree(arguments[0], axes)
        elif function is Gather and is_gather(*kinds):
            tree = Gather(arguments[0], self._tree(arguments[1], axes))
        elif is_ufunc or function in ELEMENTWISE:
            function = ON_FLOATS.get(function, function) if dtype == types.float64 else function
            if function in VECTORISED:
                self._keep_gathers_out(arguments[0])
            tree = Apply(function, tuple(self._tree(argument, axes) for argument in arguments), dtype)
        else:
            return
        statement.value = ir.Expr("fused", expr.loc, tree=tree, kind=kind, reduction=reduction)

    def _tree(self, variable: Any, axes: int) -> Any:
        """An argument's own tree, unless it has fewer axes: in `np.log(w) + table`, each log is taken once."""
        if variable.name in self.movable and getattr(self.typemap[variable.name], "ndim", -1) == axes:
            return self._take(variable).tree
        return Operand(variable, self.flat_axes.get(variable.name, ()))

    def _keep_gathers_out(self, variable: Any) -> None:
        """A gather would stop its loop from being vectorised, which matters more for exp and log."""
        nodes = nodes_of(self.movable[variable.name].value.tree) if variable.name in self.movable else []
        if any(isinstance(node, Gather) for node in nodes):
            del self.movable[variable.name]

    def _take(self, variable: Any) -> Any:
        """A variable's expression, whose own statement is dropped."""
        statement = self.movable.pop(variable.name)
        self.moved.add(id(statement))
        return statement.value


def is_gather(a: Any, index: Any) -> bool:
    """Whether `a[index]` looks up an array of integers in a vector."""
    arrays = all(isinstance(kind, types.Array) and is_numeric(kind) for kind in (a, index))
    return arrays and a.ndim == 1 and index.ndim > 0 and isinstance(index.dtype, types.Integer)


class Fusing(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's pipeline, with these passes."""

    def passes(self) -> Any:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(SwapAllocators, untyped_passes.LiteralUnroll)
        passes.add_pass_after(Fuse, typed_passes.InlineOverloads)
        return passes

    def define_pipelines(self) -> list[Any]:
        passes = self.passes()
        needless = [typed_passes.NopythonRewrites]  # Numba's own fusion
        if not any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts):
            needless.append(untyped_passes.InlineClosureLikes)
        passes.passes = [entry for entry in passes.passes if entry[0] not in needless]
        passes.finalize()
        return [passes]
