"""No reference counts for what a caller holds anyway: the data, the generator, and the operands of our loops.

Numba counts, with an atomic instruction, each time that an array passes to a function; unless it has no owner.
"""

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.extending import intrinsic

from gibbs.compiler.support.table import FUNCTIONS, Kind, lasting
from gibbs.compiler.tuning import assume

COUNTED = (types.Array, types.NumPyRandomGeneratorType)


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(_: object, value: Kind) -> object:
    """The same value, with no owner."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, args: list[ir.Value]) -> ir.Value:
        if not isinstance(value, COUNTED):
            context.nrt.incref(builder, value, args[0])
            return args[0]
        fields = cgutils.create_struct_proxy(value)(context, builder, value=args[0])
        fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
        return fields._getvalue()

    return value(value), generate


def install() -> None:
    """Borrow whatever is marked as lasting."""
    cpu_target.target_context.refresh()
    for example in (np.zeros(1), np.random.default_rng(0)):
        model = cpu_target.target_context.data_model_manager[numba.typeof(example)]
        assume(isinstance(model.get_type("meminfo"), types.MemInfoPointer), "a value's owner is its `meminfo`")
    FUNCTIONS[lasting] = borrowed
