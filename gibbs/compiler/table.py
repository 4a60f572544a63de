"""The table of functions and methods that compiled code swaps for versions of our own."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, overload

from gibbs.compiler.fusion import ELEMENTWISE, Fusing, is_numeric
from gibbs.compiler.linking import INLINE
from gibbs.compiler.one_pass import plus
from gibbs.generated import define

OPTIONS: dict[str, Any] = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "boundscheck": False,
    "pipeline_class": Fusing,
}

FUNCTIONS: dict[Any, Any] = {}
METHODS: dict[str, Any] = {}  # each becomes a function, which takes the object first


def helper(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function of ours that only compiled code calls."""
    return numba.njit(**OPTIONS | options)(function)


def inlined(function: Callable[..., Any], **options: Any) -> Any:
    """A helper that always goes into its caller."""
    function.__qualname__ += INLINE
    return helper(function, **options)


@intrinsic  # type: ignore[untyped-decorator]
def add(_: Any, total: Any, term: Any) -> Any:
    """total + term, in a sum that may be taken in any order, so that its loop can be vectorised."""
    kind = types.float64 if any(isinstance(x, types.Float) for x in (total, term)) else types.int64
    return kind(kind, kind), lambda context, builder, _, args: plus(builder, *args)


@intrinsic  # type: ignore[untyped-decorator]
def locked(_: Any, array: Any) -> Any:
    """The same array, typed as read-only. A function that only gets these is compiled once, not twice."""
    kind = array.copy(readonly=True)
    return kind(array), lambda context, builder, _, args: impl_ret_borrowed(context, builder, kind, args[0])


def source(body: str | list[str], **namespace: Any) -> tuple[list[str], dict[str, Any]]:
    """What a chooser returns in place of a function: the body's lines and the names they use."""
    return body.split("\n") if isinstance(body, str) else body, namespace


@functools.cache
def _caller(function: Any, count: int) -> Any:
    names = ", ".join(f"a{i}" for i in range(count))
    return helper(define(f"def generated({names}): return function({names})", {"function": function}))


def _call_plainly(function: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Fusion sees only plain calls, so one such as `map(np.sum, rows)` goes through a function that makes one."""
    caller = types.Dispatcher(_caller(function, len(args)))
    return context.get_function(caller, caller.get_call_type(context.typing_context, signature.args, {}))(builder, args)


def replaces(*originals: Any, method: str = "", fused: Any = None, **options: Any) -> Callable[..., Any]:
    """Register a *chooser*: it gets the arguments' Numba types and returns the code for them, or None.

    `fused` is asked first. It gives the result's type for the calls that `fusion.py` takes over, or None.
    """

    def generic(_: Any, args: Any, keywords: Any) -> Any:
        arrays = not keywords and all(map(is_numeric, args)) and any(map(axes_of, args))
        result = arrays and fused(*args)
        return result(*args) if result else None

    def register(chooser: Callable[..., Any]) -> Any:
        parameters = [p.replace(annotation=p.empty) for p in inspect.signature(chooser).parameters.values()]
        header = f"def generated{inspect.Signature(parameters)}:"
        names = ", ".join(p.name for p in parameters)

        def choose(*args: Any) -> Any:
            chosen = chooser(*args)
            if not isinstance(chosen, tuple):
                return chosen
            namespace = {"np": np, "add": add, "locked": locked} | chooser.__globals__ | chosen[1]
            function = define("\n    ".join([header, *chosen[0]]), namespace)
            function.__qualname__ = stub.__name__ + INLINE * (fused is not None)
            return function

        typer, stub = (define(f"{header} return choose({names})", {"choose": choose}) for _ in range(2))
        stub.__name__ = stub.__qualname__ = getattr(originals[0], "__name__", "") if originals else chooser.__name__
        stub.__module__ = "numba"  # so that the pipeline leaves it alone
        if fused:
            infer_global(stub, types.Function(type("Fused", (AbstractTemplate,), {"key": stub, "generic": generic})))
            lower_builtin(stub, types.VarArg(types.Any))(lambda *call: _call_plainly(stub, *call))
        literal = options.pop("literal", False)
        overload(stub, jit_options=OPTIONS | options, strict=False, prefer_literal=literal)(typer)
        FUNCTIONS.update(dict.fromkeys(originals, stub))
        METHODS.update({method: stub} if method else {})
        return stub

    return register


def replaces_elementwise(*originals: Any, count: int, dtype: Callable[..., str]) -> Callable[..., Any]:
    """Register a chooser for a function that applies to each element of `count` arguments, as a ufunc does."""

    def result(*kinds: Any) -> Any:
        item = numba.from_dtype(np.dtype(dtype(*kinds).removeprefix("np.")))
        return types.Array(item, max(map(axes_of, kinds)), "C") if len(kinds) == count else None

    def register(chooser: Callable[..., Any]) -> Any:
        ELEMENTWISE.add(stub := replaces(*originals, fused=result)(chooser))
        return stub

    return register


def absent(kind: Any) -> bool:
    """Whether an argument was left out or is None."""
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def is_number(kind: Any) -> bool:
    """Whether an argument is one number, perhaps a default."""
    return isinstance(kind, types.Number | types.Boolean | types.Omitted | int | float)


def is_sequence(kind: Any) -> bool:
    """Whether an argument is a list or tuple."""
    return isinstance(kind, types.List | types.BaseTuple)


def axes_of(kind: Any) -> int:
    """How many axes an argument has as an array."""
    if is_sequence(kind):
        return 1 + axes_of(kind.dtype if isinstance(kind, types.List) else kind[0])
    return int(getattr(kind, "ndim", 0))


def dtype_for(*kinds: Any) -> str:
    """The type that holds arithmetic on all of these."""
    text = " ".join(str(getattr(kind, "dtype", kind)) for kind in kinds)
    return "np.float64" if "float" in text else "np.int64" if "int" in text else "np.bool_"
