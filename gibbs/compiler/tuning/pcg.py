"""NumPy's default generator, PCG64, stepped inline. A call for each number would make a loop save its registers."""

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
from gibbs.compiler.tuning import assume
from gibbs.model.formula import Function

MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645  # O'Neill (2014), XSL RR 128/64
SYMBOL = "gibbs_pcg64"
WORD, WIDE = ir.IntType(64), ir.IntType(128)


def install() -> None:
    """Tell compiled code the address of PCG64's own step, by which it knows that generator."""
    generator = np.random.PCG64(0)
    stored = ctypes.string_at(ctypes.c_void_p.from_address(generator.ctypes.state_address).value or 0, 32)
    state, increment = generator.state["state"]["state"], generator.state["state"]["inc"]
    assume(stored == state.to_bytes(16, "little") + increment.to_bytes(16, "little"), "PCG64 holds two wide integers")
    generator.random_raw()
    assume(generator.state["state"]["state"] == (state * MULTIPLIER + increment) % 2**128, "PCG64's step is O'Neill's")
    llvmlite.binding.add_symbol(SYMBOL, ctypes.cast(generator.ctypes.next_uint64, ctypes.c_void_p).value)


def _inline_or_called(name: str, result: Kind, convert: Function) -> Function:
    """A bit generator's function `name`: for PCG64, one step and `convert` of its 64 bits; for others, a call."""

    def generate(context: BaseContext, builder: IRBuilder, signature: Signature, args: list[Register]) -> Register:
        fields = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=args[0])
        kind = ir.FunctionType(context.get_value_type(result), [WORD])
        known = cgutils.get_or_insert_function(builder.module, ir.FunctionType(WORD, [WORD]), SYMBOL)
        is_pcg = builder.icmp_unsigned("==", fields.fnptr_next_uint64, builder.ptrtoint(known, WORD))
        out = cgutils.alloca_once(builder, kind.return_type)
        with builder.if_else(is_pcg, likely=True) as (pcg, other):
            with pcg:
                builder.store(convert(builder, _step(builder, fields.state)), out)
            with other:
                function = builder.inttoptr(getattr(fields, f"fnptr_{name}"), kind.as_pointer())
                builder.store(builder.call(function, [fields.state]), out)
        return builder.load(out)

    return intrinsic(lambda _, generator: (result(generator), generate))


def _step(builder: IRBuilder, address: Register) -> Register:
    """Multiply and add; then fold the two halves together, and rotate by the top six bits."""
    place = builder.load(builder.inttoptr(address, WIDE.as_pointer().as_pointer()))
    increment = builder.load(builder.gep(place, [WORD(1)]), align=8)
    state = builder.add(builder.mul(builder.load(place, align=8), WIDE(MULTIPLIER)), increment)
    builder.store(state, place, align=8)
    high = builder.trunc(builder.lshr(state, WIDE(64)), WORD)
    folded, turn = builder.xor(high, builder.trunc(state, WORD)), builder.lshr(high, WORD(58))
    return builder.or_(builder.lshr(folded, turn), builder.shl(folded, builder.and_(builder.neg(turn), WORD(63))))


def _fraction(builder: IRBuilder, bits: Register) -> Register:
    return builder.fmul(builder.sitofp(builder.lshr(bits, WORD(11)), ir.DoubleType()), ir.DoubleType()(2.0**-53))


next_bits = _inline_or_called("next_uint64", types.int64, lambda _, bits: bits)
next_fraction = _inline_or_called("next_double", types.float64, _fraction)
