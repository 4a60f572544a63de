"""exp, log and log1p, to within two units in the last place. With no call or branch, loops of them are vectorised."""

import functools
import math
from types import FunctionType

import numpy as np
import scipy.special

from gibbs.compiler.support.broadcast import elementwise
from gibbs.compiler.support.table import inlined
from gibbs.compiler.tuning import assume
from gibbs.compiler.tuning.fusion import ON_FLOATS
from gibbs.distributions import numerics
from gibbs.distributions.numerics import LOG_2PI

LOG_2_HIGH, LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first times a whole number is exact
EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
LOG_SERIES = tuple(2 / k for k in range(21, 1, -2))
ROUNDER = 1.5 * 2.0**52  # a sum with this is a whole number, which its lowest bits hold
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))


LOG_FACTORIALS = scipy.special.gammaln(np.arange(1, 1025))

vectorisable = functools.partial(inlined, fastmath={"contract"})  # a product and a sum may share one rounding
bits_of = inlined(lambda x: np.float64(x).view(np.int64))
from_bits = inlined(lambda bits: np.int64(bits).view(np.float64))


@vectorisable
def exp(x: float) -> float:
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
def log(x: float) -> float:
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
def log1p(x: float) -> float:
    """log(1 + x), plus what the sum lost to rounding."""
    total = 1.0 + x
    return log(total) + ((x - (total - 1)) / total if (0 < total) & (total < math.inf) else 0.0)


@inlined
def log_factorial(n: float) -> float:
    """From a table, and beyond it by Stirling's series."""
    if n < len(LOG_FACTORIALS):
        return LOG_FACTORIALS[np.uint32(n)] if n >= 0 else math.inf
    return (n + 0.5) * np.log(n) - n + LOG_2PI / 2 + (1 / 12 - 1 / (360 * n * n)) / n


def install() -> None:
    """Fused loops take exp and its kin from here, and the families take log n!."""
    plain = {name: getattr(value, "py_func", value) for name, value in globals().items()}
    for name in ("exp", "log", "log1p"):  # the same arithmetic, in Python
        plain[name] = FunctionType(plain[name].__code__, plain)
        right = all(math.isclose(plain[name](x), getattr(math, name)(x), rel_tol=1e-15) for x in (1e-9, 0.3, 700.0))
        assume(right, "floats are IEEE doubles, which round to the nearest")
    expit = elementwise(inlined(lambda x: 1 / (1 + exp(-x))), 1, scipy.special.expit)
    ON_FLOATS.update({np.exp: exp, np.log: log, np.log1p: log1p, expit: expit})
    elementwise(log_factorial, 1, numerics.log_factorial)
