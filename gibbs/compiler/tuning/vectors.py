"""Loops that LLVM can vectorise: down the columns where rows are short, and with steps that it can specialise."""

import platform

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gibbs.compiler.support.broadcast import Loops
from gibbs.compiler.support.table import Kind
from gibbs.compiler.tuning import assume

WORD = ir.IntType(64)


@intrinsic  # type: ignore[untyped-decorator]
def hidden(_: object, step: Kind) -> object:
    """The same step. LLVM can't see that it is 0 or 1, so it makes a copy of the loop for steps of 1."""
    kind = ir.FunctionType(WORD, [WORD])
    return types.uint64(types.uint64), lambda context, builder, _, args: builder.asm(kind, "", "=r,0", args, False)


def install() -> None:
    """Write loops in this way from now on."""
    assume(platform.machine().lower() in ("x86_64", "amd64", "arm64", "aarch64"), "a register holds 64 bits")
    Loops.short, Loops.step = 6, hidden
