"""exp, log and log1p, to within two units in the last place. With no call or branch, loops of them are vectorised."""

import functools
import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from gibbs.compiler.fusion import ON_FLOATS, VECTORISED
from gibbs.compiler.table import inlined

LOG_2_HIGH, LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times a whole number is exact
EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
LOG_SERIES = tuple(2 / k for k in range(21, 1, -2))
ROUNDER = 1.5 * 2.0**52  # a sum with this is a whole number, which its lowest bits hold
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))


def _same_bits_as(result: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return intrinsic(lambda _, x: (result(x), generate))


vectorisable = functools.partial(inlined, fastmath={"contract"})  # a product and a sum may share one rounding
bits_of, from_bits = _same_bits_as(types.int64), _same_bits_as(types.float64)


@vectorisable
def exp(x: float) -> Any:
    """2^k exp(r), with r small."""
    bounded = 710.0 if x > 710 else -746.0 if x < -746 else float(x)
    shifted = bounded * 1.4426950408889634 + ROUNDER
    k = shifted - ROUNDER
    r = bounded - k * LOG_2_HIGH - k * LOG_2_LOW
    series = 0.0
    for coefficient in EXP_SERIES:
        series = series * r + coefficient
    power = np.uint64(bits_of(shifted) - ROUNDER_BITS + 2046)  # 2^k itself could overflow, so it comes in halves
    half = power >> np.uint64(1)
    return series * from_bits(half << np.uint64(52)) * from_bits((power - half) << np.uint64(52))


@vectorisable
def log(x: float) -> Any:
    """k log 2 + log m, where x = 2^k m with m near 1, and log m = 2 artanh((m - 1) / (m + 1))."""
    tiny = x < 1e-300
    bits = bits_of(x * 2.0**100 if tiny else float(x)) - ROOT_HALF_BITS
    k = from_bits((bits >> 52) + ROUNDER_BITS) - (ROUNDER + 100 if tiny else ROUNDER)
    excess = from_bits((bits & 0xFFFFFFFFFFFFF) + ROOT_HALF_BITS) - 1
    s, series = excess / (excess + 2), 0.0
    for coefficient in LOG_SERIES:
        series = series * (s * s) + coefficient
    result = k * LOG_2_HIGH + (excess - (s * (excess - s * s * series) - k * LOG_2_LOW))
    return result if (0 < x) & (x < math.inf) else -math.inf if x == 0 else math.nan if x < 0 else x


@vectorisable
def log1p(x: float) -> Any:
    """log(1 + x), plus what the sum lost to rounding."""
    total = 1.0 + x
    return log(total) + ((x - (total - 1)) / total if (0 < total) & (total < math.inf) else 0.0)


ON_FLOATS.update({np.exp: exp, np.log: log, np.log1p: log1p})
VECTORISED.update({exp, log, log1p})
