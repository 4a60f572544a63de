"""Run-time checks wherever compiled code could silently differ from Python.

A check that fails raises, and the sweep is then repeated in Python, which has the last word.
"""

import math
import operator

import numpy as np
from llvmlite.ir import IRBuilder
from llvmlite.ir import Value as Register
from numba import types
from numba.core import errors, ir, ir_utils
from numba.core.base import BaseContext
from numba.core.compiler import StateDict
from numba.core.typing import Signature
from numba.extending import intrinsic

from gibbs.compiler.support import arrays
from gibbs.compiler.support.table import Code, Kind, as_pass, helper, ravel, replaces, source
from gibbs.generated import define
from gibbs.model.formula import Function
from gibbs.types import Array


def _overflow_check(instruction: str) -> Function:
    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, args: list[Register]) -> Register:
        a, b = (context.cast(builder, x, kind, types.int64) for x, kind in zip(args, signature.args, strict=True))
        with builder.if_then(builder.extract_value(getattr(builder, instruction)(a, b), 1), likely=False):
            context.call_conv.return_user_exc(builder, OverflowError, ("an integer is too large for 64 bits",))
        return context.get_dummy_value()

    return intrinsic(lambda _, a, b: (types.none(a, b), generate))


def _refusing(arguments: str, condition: str, message: str) -> Function:
    """The check that fails under this condition."""
    return helper(define(f"def generated({arguments}):\n    if {condition}: raise ValueError({message!r})", {"np": np}))


TOO_LARGE = "too large for 64 bits"
_power_fits = _refusing("a, b", "b < 0 or abs(float(a)) ** b > 9e18", f"an integer power is negative or {TOO_LARGE}")
_shift_fits = _refusing("a, b", "b < 0 or abs(float(a)) * 2.0**b > 9e18", f"an integer is {TOO_LARGE}")
_shift_is_short = _refusing("a, b", "not 0 <= b < 64", f"a shift is negative or {TOO_LARGE}")
_exponents_fit = _refusing("a, b", "np.any(np.asarray(b) < 0)", "an integer power is negative")
_not_both = _refusing("a, b", "a and b", "True + True is 2 in Python but True in NumPy")
_never = _refusing("flag", "True", "~ of one truth value differs between Python and NumPy; write `not`")
_rounds = _refusing("x", "not abs(x) < 9e18", f"a number is NaN or {TOO_LARGE}")
_finite = _refusing(
    "x", "not abs(x) < np.inf", "a power or a function of `math` is not finite, which Python may refuse"
)
_too_narrow = _refusing("", "True", "numbers of fewer than 64 bits, or unsigned ones, follow NumPy's own rules")


@helper
def _no_tie(x: float, digits: int) -> None:
    scaled = abs(x) * 10.0**digits
    if not (abs(digits) < 16 and scaled < 1e9 and abs(scaled % 1 - 0.5) > 1e-6):
        raise ValueError("round is near a tie, which Python settles in its own way")


@replaces()
def _no_nan(x: Kind) -> Code:
    if "float" not in str(x):
        return source("return None")
    return source("if np.any(np.isnan(np.asarray(x))): raise ValueError('NaN has no place in an order')")


@helper
def _fits_into(a: Array, b: Array) -> None:
    for i in range(1, b.ndim + 1):
        if b.shape[-i] != 1 and b.shape[-i] != a.shape[-i]:
            raise ValueError("shapes don't broadcast")


@helper
def _in_range(indices: Array, length: int) -> None:
    flat, inside = ravel(indices), True
    for i in range(len(flat)):
        inside &= (-length <= flat[i]) & (flat[i] < length)
    if not inside:
        raise IndexError("an index is out of range")


@replaces()
def _index_fits(a: Kind, index: Kind) -> Code:
    """Numba checks plain indices, but not index arrays or the length of a mask."""
    packed = isinstance(index, types.BaseTuple)
    parts = list(index) if packed else [index]
    taken = [_axes_taken(part) for part in parts]
    lines, axis = [], 0
    for i, part in enumerate(parts):
        name = f"index[{i}]" if packed else "index"
        if isinstance(part, types.Array) and part.dtype == types.boolean:
            lines.append(f"if {name}.shape != a.shape[{axis}:{axis + part.ndim}]:")
            lines.append("    raise IndexError('a mask has the wrong length')")
        elif isinstance(part, types.Array):
            lines.append(f"_in_range({name}, a.shape[{axis}])")
        elif isinstance(part, types.Integer):
            lines.append(f"if not -a.shape[{axis}] <= {name} < a.shape[{axis}]: raise IndexError('out of range')")
        axis += a.ndim - sum(taken) if part == types.ellipsis else taken[i]
    return source([*lines, "return None"])


def _axes_taken(part: Kind) -> int:
    if isinstance(part, types.Array) and part.dtype == types.boolean:
        return int(part.ndim)
    return 0 if part in (types.none, types.ellipsis) else 1


_copy, _fortran_copy = helper(lambda a: a.copy()), helper(lambda a: a.T.copy().T)

INTEGER_CHECKS = {
    operator.add: _overflow_check("sadd_with_overflow"),
    operator.sub: _overflow_check("ssub_with_overflow"),
    operator.mul: _overflow_check("smul_with_overflow"),
    operator.pow: _power_fits,
    operator.lshift: _shift_fits,
    operator.rshift: _shift_is_short,
}
OF_FLOATS: dict[object, Function] = dict.fromkeys([operator.floordiv, np.floor_divide], arrays.floor_divide)
OF_FLOATS |= dict.fromkeys([operator.mod, np.remainder], arrays.remainder)
ROUNDERS = {int, np.int64, round, math.floor, math.ceil, math.trunc}
ORDERING = {min, max, sorted, "array.sort", "array.ptp", "list.sort", np.sign, np.unique, np.ptp, np.interp}
ORDERING |= {np.percentile, np.quantile, np.searchsorted, np.digitize, np.partition, np.argpartition}
CHANGE_THEIR_ARGUMENT = {"array.sort", "sort", "fill", "shuffle", np.fill_diagonal, np.put, np.putmask}


@as_pass
def add_guards(state: StateDict) -> None:
    """Puts each check beside the operation it guards, once the types are known."""
    for block in state.func_ir.blocks.values():
        body = []
        for statement in block.body:
            body += _keep_operands_apart(state, block.scope, statement)
            check, operands, instead = _guard_for(statement, state)
            if check is not None:
                *setup, call = typed_call(state, block.scope, statement.loc, check, operands)
                body += setup
                if instead:
                    statement.value = call.value
                else:
                    body.append(call)
            body.append(statement)
            for check, operands in _guards_after(statement, state.typemap):
                body += typed_call(state, block.scope, statement.loc, check, operands)
        block.body = body


def _keep_operands_apart(state: StateDict, scope: ir.Scope, statement: ir.Stmt) -> list[ir.Stmt]:
    """In `a[1:] += a[:-1]`, NumPy reads the whole right side first. A copy of it has the same effect."""
    expr: ir.Expr = getattr(statement, "value", None)
    if getattr(expr, "op", None) != "inplace_binop":
        return []
    a, b = state.typemap[expr.lhs.name], state.typemap[expr.rhs.name]
    fresh = getattr(ir_utils.guard(ir_utils.get_definition, state.func_ir, expr.rhs), "op", None) in ("binop", "unary")
    if fresh or not all(isinstance(kind, types.Array) and kind.mutable for kind in (a, b)):
        return []
    lines = typed_call(state, scope, statement.loc, _fortran_copy if b.layout == "F" else _copy, [expr.rhs])
    expr.rhs = lines[-1].target
    return lines


def _guard_for(statement: ir.Stmt, state: StateDict) -> tuple[Function | None, list[ir.Var], bool]:
    """The check for a statement, its operands, and whether it replaces the operation."""
    expr: ir.Expr = statement.value if isinstance(statement, ir.Assign) else None
    op, typemap = getattr(expr, "op", None), state.typemap
    if isinstance(statement, ir.SetItem) or op == "getitem":
        operands = [expr.value, expr.index] if op else [statement.target, statement.index]
        a, index = (typemap[v.name] for v in operands)
        parts = index if isinstance(index, types.BaseTuple) else [index]
        if isinstance(a, types.Array) and any(isinstance(part, types.Array) for part in parts):
            return _index_fits, operands, False
    elif op in ("binop", "inplace_binop"):
        operands = [expr.lhs, expr.rhs]
        a, b = (typemap[v.name] for v in operands)
        function = expr.fn if op == "binop" else expr.immutable_fn
        if op == "inplace_binop" and isinstance(a, types.Array):
            _refuse_change(a)
            if isinstance(b, types.Array) and b.ndim:
                return _fits_into, operands, False
        if op == "binop" and (ours := _for_floats(function, typemap[statement.target.name])):
            return ours, operands, True
        if isinstance(a, types.Integer) and isinstance(b, types.Integer):
            return INTEGER_CHECKS.get(function), operands, False
        if function is operator.pow and all(isinstance(getattr(x, "dtype", x), types.Integer) for x in (a, b)):
            return None if getattr(b, "literal_value", -1) >= 0 else _exponents_fit, operands, False
        if function is operator.add and isinstance(a, types.Boolean) and isinstance(b, types.Boolean):
            return _not_both, operands, False
    elif op == "unary" and expr.fn is operator.invert and isinstance(typemap[expr.value.name], types.Boolean):
        return _never, [expr.value], False
    elif op == "call":
        callee = typemap[expr.func.name]
        key = getattr(callee, "typing_key", None)
        key = key[1] if isinstance(key, tuple) else key
        if key in CHANGE_THEIR_ARGUMENT:
            for kind in [getattr(callee, "this", None), *(typemap[v.name] for v in expr.args[:1])]:
                _refuse_change(kind)
        kinds = [getattr(typemap[v.name], "dtype", typemap[v.name]) for v in expr.args]
        if key in (pow, np.power) and len(kinds) == 2 and all(isinstance(kind, types.Integer) for kind in kinds):
            numbers = key is pow and not any(isinstance(typemap[v.name], types.Array) for v in expr.args)
            return _power_fits if numbers else _exponents_fit, list(expr.args), False
        if len(kinds) == 2 and (ours := _for_floats(key, typemap[statement.target.name])):
            return ours, list(expr.args), True
        if key is np.histogram:
            raise errors.TypingError("compiled code bins values in another way than np.histogram")
        if key in ROUNDERS and expr.args and isinstance(typemap[expr.args[0].name], types.Number):
            operands = [*expr.args, *dict(expr.kws).values()]
            return _rounds if len(operands) == 1 else _no_tie, operands, False
    return None, [], False


def _for_floats(function: object, result: Kind) -> Function | None:
    """Our own // or %, where that gives an array of floats."""
    ours = OF_FLOATS.get(function) if isinstance(result, types.Array) and result.dtype == types.float64 else None
    return helper(lambda a, b: np.asfortranarray(ours(a, b))) if ours and result.layout == "F" else ours


def _guards_after(statement: ir.Stmt, typemap: dict[str, Kind]) -> list[tuple[Function, list[ir.Var]]]:
    """Checks on what a statement made, each with its operands."""
    if not (isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr)):
        return []
    expr, kind = statement.value, typemap[statement.target.name]
    item = kind.dtype if isinstance(kind, types.Array) else kind
    if isinstance(item, types.Integer | types.Float) and (item.bitwidth < 64 or not getattr(item, "signed", True)):
        return [(_too_narrow, [])]
    key = expr.fn if expr.op in ("binop", "inplace_binop") else None
    key = getattr(typemap[expr.func.name], "typing_key", None) if expr.op == "call" else key
    if kind == types.float64 and (
        key in (pow, operator.pow, operator.ipow) or getattr(key, "__module__", "") == "math"
    ):
        return [(_finite, [statement.target])]
    return [(_no_nan, [argument]) for argument in expr.args] if expr.op == "call" and key in ORDERING else []


def _refuse_change(kind: Kind) -> None:
    if isinstance(kind, types.Array) and not kind.mutable:
        raise errors.TypingError("Cannot modify readonly array")


def typed_call(
    state: StateDict, scope: ir.Scope, loc: ir.Loc, function: Function, operands: list[ir.Var]
) -> list[ir.Stmt]:
    """The two statements that load a function and call it, with their types recorded."""
    callee, result = scope.make_temp(loc), scope.make_temp(loc)
    kind = state.typingctx.resolve_value_type(function)
    given = tuple(state.typemap[v.name] for v in operands)
    call = ir.Expr.call(callee, operands, (), loc)
    state.calltypes[call] = signature = state.typingctx.resolve_function_type(kind, given, {})
    state.typemap[callee.name], state.typemap[result.name] = kind, signature.return_type
    return [ir.Assign(ir.Global("check", function, loc), callee, loc), ir.Assign(call, result, loc)]
