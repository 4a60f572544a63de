"""The table of functions and methods that compiled code swaps for versions of our own."""

import inspect
from collections.abc import Callable
from types import CodeType

import numba
import numpy as np
from numba import types
from numba.core import compiler, ir_utils, typed_passes, untyped_passes
from numba.core.compiler import StateDict
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, overload

from gibbs.generated import define
from gibbs.model.formula import Function

type Kind = types.Type  # of an argument
type Source = tuple[list[str], dict[str, object]]  # a function's body, and the names that it uses
type Code = Source | Function | None  # for arguments of some kinds; None if it can't take them

INLINE = "_always_inline"  # ends a name. Numba's own flag would pass to every callee, and compile each again
FUNCTIONS: dict[object, Function] = {}
METHODS: dict[str, Function] = {}  # each becomes a function, which takes the object first
ELEMENTWISE: set[Function] = set()  # those that apply to each element, as ufuncs do
LATE_PASSES: list[type] = []  # tuning's, which run once the types are known


def as_pass(run: Callable[[StateDict], None]) -> type:
    """A Numba pass, from a function that changes the code in the compiler's state."""

    def run_pass(_: FunctionPass, state: StateDict) -> bool:
        run(state)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True

    members = {
        "_name": f"gibbs_{run.__name__}",
        "__init__": lambda self: FunctionPass.__init__(self),
        "run_pass": run_pass,
    }
    made: type = register_pass(mutates_CFG=False, analysis_only=False)(type(run.__name__, (FunctionPass,), members))
    return made


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's passes, less its rewriting of array expressions."""

    def passes(self) -> PassManager:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [entry for entry in passes.passes if entry[0] is not typed_passes.NopythonRewrites]
        for late in LATE_PASSES:
            passes.add_pass_after(late, typed_passes.InlineOverloads)
        return passes

    def define_pipelines(self) -> list[PassManager]:
        passes = self.passes()
        if not any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts):
            passes.passes = [entry for entry in passes.passes if entry[0] is not untyped_passes.InlineClosureLikes]
        passes.finalize()
        return [passes]


OPTIONS: dict[str, object] = {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "boundscheck": False,
    "pipeline_class": Pipeline,
}


def helper(function: Function, **options: object) -> Function:
    """Compile a function of ours that only compiled code calls."""
    return numba.njit(**OPTIONS | options)(function)


def inlined(function: Function, **options: object) -> Function:
    """A helper that always goes into its caller."""
    function.__qualname__ += INLINE
    return helper(function, **options)


@intrinsic  # type: ignore[untyped-decorator]
def add(_: object, total: Kind, term: Kind) -> object:
    """total + term, in a sum that may be taken in any order, so that its loop can be vectorised."""
    kind = types.float64 if any(isinstance(x, types.Float) for x in (total, term)) else types.int64
    if kind == types.int64:
        return kind(kind, kind), lambda context, builder, _, args: builder.add(*args)
    return kind(kind, kind), lambda context, builder, _, args: builder.fadd(*args, flags=["reassoc", "nsz"])


@intrinsic  # type: ignore[untyped-decorator]
def locked(_: object, array: Kind) -> object:
    """The same array, typed as read-only. A function that only gets these is compiled once, not twice."""
    kind = array.copy(readonly=True)
    return kind(array), lambda context, builder, _, args: impl_ret_borrowed(context, builder, kind, args[0])


def source(body: str | list[str], **namespace: object) -> Source:
    """What a chooser returns in place of a function: the body's lines and the names they use."""
    return body.split("\n") if isinstance(body, str) else body, namespace


def replaces(
    *originals: object, method: str = "", inline: bool = False, literal: bool = False, boundscheck: bool = False
) -> Callable[[Callable[..., Code]], Function]:
    """Register a *chooser*: it gets the kinds of the arguments, and returns the code for them."""

    def register(chooser: Callable[..., Code]) -> Function:
        parameters = [p.replace(annotation=p.empty) for p in inspect.signature(chooser).parameters.values()]
        header = f"def generated{inspect.Signature(parameters)}:"
        names = ", ".join(p.name for p in parameters)

        def choose(*kinds: Kind) -> Function | None:
            chosen = chooser(*kinds)
            if not isinstance(chosen, tuple):
                return chosen
            namespace = chooser.__globals__ | {"np": np, "add": add, "locked": locked, "lasting": FUNCTIONS[lasting]}
            namespace |= {"ravel": ravel, **chosen[1]}
            function = define("\n    ".join([header, *chosen[0]]), namespace)
            function.__qualname__ = stub.__name__ + INLINE * inline
            return function

        typer, stub = (define(f"{header} return choose({names})", {"choose": choose}) for _ in range(2))
        stub.__name__ = stub.__qualname__ = getattr(originals[0], "__name__", "") if originals else chooser.__name__
        stub.__module__ = "numba"  # so that the pipeline leaves it alone
        overload(stub, jit_options=OPTIONS | {"boundscheck": boundscheck}, strict=False, prefer_literal=literal)(typer)
        FUNCTIONS.update(dict.fromkeys(originals, stub))
        METHODS.update({method: stub} if method else {})
        return stub

    return register


def absent(kind: Kind) -> bool:
    """Whether an argument was left out or is None."""
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def is_number(kind: Kind) -> bool:
    """Whether an argument is one number, perhaps a default."""
    return isinstance(kind, types.Number | types.Boolean | types.Omitted | int | float)


def is_sequence(kind: Kind) -> bool:
    """Whether an argument is a list or tuple."""
    return isinstance(kind, types.List | types.BaseTuple)


def axes_of(kind: Kind) -> int:
    """How many axes an argument has as an array."""
    if is_sequence(kind):
        return 1 + axes_of(kind.dtype if isinstance(kind, types.List) else kind[0])
    return int(getattr(kind, "ndim", 0))


def dtype_for(*kinds: Kind) -> str:
    """The type that holds arithmetic on all of these."""
    text = " ".join(str(getattr(kind, "dtype", kind)) for kind in kinds)
    return "np.float64" if "float" in text else "np.int64" if "int" in text else "np.bool_"


def lasting(value: object) -> object:
    """Marks a value that a function's caller holds, and that the function neither returns nor stores."""
    return value


replaces(lasting, inline=True)(lambda value: source("return value"))


@replaces(np.ravel, method="ravel", inline=True)
def ravel(a: Kind) -> Code:
    """Numba's makes a slow call, even where the elements lie in order."""
    if getattr(a, "layout", "") == "C" and a.ndim:
        return source("return a" if a.ndim == 1 else "return np.frombuffer(a, a.dtype)")
    return source("return np.asarray(a).ravel()")
