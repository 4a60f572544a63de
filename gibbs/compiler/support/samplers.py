"""NumPy's own C samplers, which it exports as `numpy/random/distributions.h` declares them."""

import ctypes

import llvmlite.binding
import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder
from llvmlite.ir import Value as Register
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from gibbs.compiler.support.table import Kind
from gibbs.model.formula import Function

LIBRARY = ctypes.CDLL(np.random._generator.__file__)
FIELDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double", "fnptr_next_uint64")  # bitgen_t


def sampler(name: str, result: Kind = types.float64) -> Function:
    """`random_<name>`, as a function of a generator and a tuple of its C arguments."""
    symbol = f"gibbs_random_{name}"  # a name, not an address, so that the code can be cached
    llvmlite.binding.add_symbol(symbol, ctypes.cast(LIBRARY[f"random_{name}"], ctypes.c_void_p).value)

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, args: list[Register]) -> Register:
        rng = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=args[0])
        bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType("bit_generator"))
        fields = bits(context, builder, value=rng.bit_generator)
        source = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, [getattr(fields, f) for f in FIELDS]))
        arguments = [source, *cgutils.unpack_tuple(builder, args[1], len(signature.args[1]))]
        if name == "binomial":  # it takes room for its set-up too
            arguments.append(cgutils.alloca_once_value(builder, ir.ArrayType(ir.IntType(64), 32)(None)))
        kind = ir.FunctionType(context.get_value_type(result), [argument.type for argument in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), arguments)

    return intrinsic(lambda _, rng, arguments: (result(rng, arguments), generate))
