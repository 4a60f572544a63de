"""Numba's pipeline with two passes added: one swaps in compilable functions, the other adds guards."""

import functools
import inspect
import itertools
import operator
from annotationlib import Format
from collections import Counter
from collections.abc import Callable
from types import FunctionType, ModuleType

import numba
import numpy as np
from numba import types
from numba.core import errors, ir, ir_utils, typed_passes, untyped_passes
from numba.core.compiler import StateDict
from numba.core.compiler_machinery import PassManager

from gibbs.compiler.core.guards import add_guards
from gibbs.compiler.core.origins import is_fixed, is_library, is_ours, is_plain
from gibbs.compiler.core.unassigned import guard_unassigned
from gibbs.compiler.support import lists, special
from gibbs.compiler.support.table import FUNCTIONS, METHODS, OPTIONS, Kind, Pipeline, as_pass
from gibbs.distributions import Distribution
from gibbs.model.formula import Function

CONVERTERS: list[Callable[[object], Function | None]] = []  # each gives what stands for a callable, or None
DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
USERS: dict[object, Function] = {}  # the compiled copies of users' functions and families, for one compilation only


def forget_users_functions() -> None:
    """Numba freezes the globals that a function reads, so each compilation needs fresh copies."""
    USERS.clear()


def options_for(function: Function) -> dict[str, object]:
    """Our own code is trusted. A user's gets bounds checks, guards and Python's error for dividing by zero."""
    if is_ours(function):
        return OPTIONS | {"pipeline_class": Trusting}
    return OPTIONS | {"pipeline_class": Guarding, "boundscheck": True, "error_model": "python"}


def jit(function: Function) -> Function:
    """The compiled form of a Python function, and so of everything that it calls."""
    if is_fixed(function) and "<locals>" not in function.__qualname__:
        return _jit_once(function)
    if function not in USERS:
        USERS[function] = _jit(function)
    return USERS[function]


def _jit(function: Function) -> Function:
    if function.__code__.co_flags & inspect.CO_VARKEYWORDS:
        raise errors.UnsupportedError(f"`{function.__name__}` takes **keywords. Name each of its arguments")
    code = function.__code__  # Numba has no keyword-only parameters, so they become ordinary ones
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    defaults = function.__defaults__
    if function.__code__.co_kwonlyargcount:
        own = inspect.signature(function, follow_wrapped=False, annotation_format=Format.FORWARDREF)
        every = (p.default for p in own.parameters.values())
        defaults = tuple(itertools.dropwhile(lambda default: default is inspect.Parameter.empty, every))
    copy = FunctionType(code, function.__globals__, None, defaults, function.__closure__)
    if not is_fixed(function):  # loading from the cache imports its module, which must not be the user's
        copy.__module__ = __name__
    return numba.njit(**options_for(function))(copy)


_jit_once = functools.cache(_jit)


def compiled_form(value: object) -> object:
    """What compiled code should see in place of a global."""
    if isinstance(value, list):
        return tuple(value)
    if not callable(value):
        return value
    if getattr(value, "__hash__", None) and value in FUNCTIONS:
        return FUNCTIONS[value]
    if isinstance(getattr(value, "__self__", None), np.random.RandomState | np.random.Generator) or (
        getattr(value, "__module__", None) in ("random", "numpy.random")
        or type(getattr(value, "__self__", None)).__module__ == "random"
    ):
        raise errors.UnsupportedError("It draws from a global generator. Use the `rng` of a Draw step")
    for convert in CONVERTERS:
        value = convert(value) or value
    value = special.of_scipy_stats(value)
    value = getattr(
        value, "py_func", getattr(value, "__wrapped__", value) if is_ours(value) else value
    )  # see `elementwise`
    return jit(value) if isinstance(value, FunctionType) and not is_library(value) else value


@as_pass
def substitute(state: StateDict) -> None:
    """Looks up globals, closures and their attributes now, and swaps each for its compiled form."""
    blocks = state.func_ir.blocks
    order = [blocks[label] for label in ir_utils.find_topo_order(blocks)]
    assigns = [s for block in order for s in block.body if isinstance(s, ir.Assign)]
    counts = Counter(s.target.name for s in assigns)
    sole = {s.target.name: s for s in assigns if counts[s.target.name] == 1}
    known: dict[str, object] = {}
    for statement in assigns:
        found = _constant(statement.value, known)
        if found and statement.target.name in sole:
            known[statement.target.name] = found[0]
        if found and not isinstance(statement.value, ir.Const):
            value = compiled_form(found[0])
            if value is not found[0] or not _reaches_numba(statement.value, known):
                statement.value = ir.Global(getattr(found[0], "__name__", "value"), value, statement.loc)
    methods = _unbind_methods(assigns, known, sole)
    for block in order:
        block.body = [new for s in block.body for new in _rewritten(s, block.scope, known, sole, methods)]
    for statement in assigns:
        _settle_none_test(statement, sole, known, state.args)
    # An object that was only asked for its attributes is no longer needed, and may have no Numba type.
    uses = Counter(v.name for block in order for s in block.body for v in s.list_vars())
    for name, value in known.items():
        if uses[name] == 1 and (isinstance(value, dict | list) or not is_plain(value)):
            sole[name].value = ir.Const(None, sole[name].loc)


def _constant(expr: ir.Expr, known: dict[str, object]) -> tuple[object] | None:
    """The value of an expression, if it is fixed before the run."""
    if isinstance(expr, ir.Global | ir.FreeVar | ir.Const):
        return (expr.value,)
    op = getattr(expr, "op", None)
    if op in ("getattr", "getitem") and expr.value.name in known:
        owner = known[expr.value.name]
        if op == "getattr" and not is_plain(owner) and hasattr(owner, expr.attr):
            return (getattr(owner, expr.attr),)
        if op == "getitem" and isinstance(owner, dict) and known.get(expr.index.name, expr) in owner:
            return (owner[known[expr.index.name]],)
    return None


def _settle_none_test(statement: ir.Stmt, sole: dict[str, ir.Assign], known: dict[str, object], kinds: Kind) -> None:
    """Numba drops the dead branch of `if x is None` only when x is None. This covers the other case."""
    expr = statement.value
    if getattr(expr, "op", None) == "binop" and expr.fn in (operator.is_, operator.is_not):
        argument = getattr(sole.get(expr.lhs.name), "value", None)
        if known.get(expr.rhs.name, expr) is None and isinstance(argument, ir.Arg):
            kind = kinds[argument.index]
            if not isinstance(kind, types.NoneType | types.Omitted | types.Optional):
                statement.value = ir.Const(expr.fn is operator.is_not, statement.loc)


def _reaches_numba(expr: ir.Expr, known: dict[str, object]) -> bool:
    """Whether Numba can look this up itself; some of its passes expect `np.name` as written."""
    if not isinstance(expr, ir.Expr):
        return True
    owner = known[expr.value.name]
    return isinstance(owner, ModuleType) and owner.__name__ in ("numpy", "math")


def _unbind_methods(
    assigns: list[ir.Assign], known: dict[str, object], sole: dict[str, ir.Assign]
) -> dict[str, Function]:
    """Our function for each variable that holds a method which we replace. The variable gets the object instead."""
    called = {s.value.func.name for s in assigns if getattr(s.value, "op", None) == "call"}
    methods = {}
    for name in called & sole.keys() - known.keys():
        expr = sole[name].value
        if getattr(expr, "op", None) == "getattr" and expr.attr in METHODS:
            methods[name], sole[name].value = METHODS[expr.attr], expr.value
    return methods


def _is_list(variable: ir.Var, sole: dict[str, ir.Assign]) -> bool:
    """Whether a variable holds a list that this function made."""
    for _ in range(len(sole)):
        variable = getattr(sole.get(variable.name), "value", None)
        if not isinstance(variable, ir.Var):
            break
    return getattr(variable, "op", None) == "build_list"


def _literal(name: str, sole: dict[str, ir.Assign]) -> list[ir.Var]:
    """The items of a list that is written just where it is used; none for anything else."""
    made = sole.get(name)
    return made.value.items if made and made.target.is_temp and getattr(made.value, "op", None) == "build_list" else []


def _takes_arrays(function: object) -> bool:
    return function is np.array or (isinstance(function, type) and issubclass(function, Distribution))


def _rewritten(
    statement: ir.Stmt,
    scope: ir.Scope,
    known: dict[str, object],
    sole: dict[str, ir.Assign],
    methods: dict[str, Function],
) -> list[ir.Stmt]:
    """A statement, with operators and methods that we replace."""
    expr: ir.Expr = getattr(statement, "value", None)
    op, loc = getattr(expr, "op", None), statement.loc
    if op in ("binop", "getitem"):
        function, operands = expr.fn, [expr.lhs, expr.rhs] if op == "binop" else [expr.value, expr.index]
        ours = FUNCTIONS[function] if function is operator.matmul else None
        if _is_list(operands[1], sole) or (op == "binop" and _is_list(operands[0], sole)):
            ours = lists.WITH_LISTS.get(function, ours)
        if ours:
            callee = scope.make_temp(loc)
            statement.value = ir.Expr.call(callee, operands, (), loc)
            return [ir.Assign(ir.Global(function.__name__, ours, loc), callee, loc), statement]
    if op == "binop" and expr.fn is operator.pow and isinstance(power := known.get(expr.rhs.name), int) and power < 0:
        expr.rhs = scope.make_temp(loc)  # so that n**-1 is a float, as in Python
        return [ir.Assign(ir.Const(float(power), loc), expr.rhs, loc), statement]
    if op == "call" and expr.func.name in sole:
        for name in [v.name for v in (*expr.args, *dict(expr.kws).values())]:
            builtin = known.get(name)  # as in dtype=int
            if isinstance(builtin, type) and builtin in DTYPES and known.get(expr.func.name) not in (isinstance, map):
                sole[name].value = ir.Global("dtype", DTYPES[builtin], loc)
            rows = _literal(name, sole) if _takes_arrays(known.get(expr.func.name)) else []
            if rows and all(_literal(row.name, sole) for row in rows):  # a list can't hold both [0, 1] and [a, b]
                sole[name].value = ir.Expr.build_tuple(rows, loc)
        if expr.func.name in methods:  # x.sum(...) becomes sum(x, ...)
            stub, expr.args = methods[expr.func.name], [expr.func, *expr.args]
            expr.func = scope.make_temp(loc)
            return [ir.Assign(ir.Global(stub.__name__, stub, loc), expr.func, loc), statement]
        joins = any(known.get(expr.func.name) is joiner for joiner in lists.JOINERS)
        if joins and expr.args and (items := _literal(expr.args[0].name, sole)):
            sole[expr.args[0].name].value = ir.Expr.build_tuple(items, loc)
    return [statement]


class Trusting(Pipeline):
    """The pipeline for the library's own functions."""

    def passes(self) -> PassManager:
        passes = super().passes()
        passes.add_pass_after(substitute, untyped_passes.InlineClosureLikes)
        return passes


class Guarding(Trusting):
    """The pipeline for users' functions."""

    def passes(self) -> PassManager:
        passes = super().passes()
        passes.add_pass_after(guard_unassigned, substitute)
        passes.add_pass_after(add_guards, typed_passes.PreLowerStripPhis)
        return passes
