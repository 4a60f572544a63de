"""`gibbs.distributions.rows` for compiled code: each operation as a loop over one vector or matrix."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gibbs.compiler.broadcast import Loops, each_matrix
from gibbs.compiler.table import absent, helper, replaces, source, summing
from gibbs.distributions import rows

TAYLOR = tuple(1 / math.factorial(k) for k in range(13, -1, -1))


@intrinsic  # type: ignore[untyped-decorator]
def _power_of_two(_: Any, shifted: Any) -> Any:
    """2^k, from a float whose lowest bits hold k + 1023."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = builder.shl(builder.bitcast(args[0], ir.IntType(64)), ir.Constant(ir.IntType(64), 52))
        return builder.bitcast(bits, ir.DoubleType())

    return types.float64(types.float64), generate


def _exp(x: float) -> float:
    """exp(x) for x ≤ 0, as 2^k exp(r). With no call or branch in it, a loop of these is vectorised."""
    shifted = x * 1.4426950408889634 + (2.0**52 + 1023)  # adding 2^52 rounds to a whole number
    k = shifted - (2.0**52 + 1023)
    r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10  # log 2, in two parts
    series = 0.0
    for coefficient in TAYLOR:
        series = series * r + coefficient
    return 0.0 if x < -708 else series * _power_of_two(shifted)


_exp_of_negative = helper(_exp, fastmath={"contract"}, forceinline=True)


def _less_the_largest(flat: Any, k: Any, out: Any) -> None:
    for row in range(np.uint64(len(flat)) // k):  # unsigned indices need no test for counting from the end
        top = -math.inf
        for i in range(k):
            top = flat[row * k + i] if flat[row * k + i] > top else top
        for i in range(k):
            out[row * k + i] = flat[row * k + i] - top


_centre_rows = helper(_less_the_largest, forceinline=True)


@replaces(rows.relative_weights)
def relative_weights(logits: Any) -> Any:
    def weights(logits: Any) -> Any:
        out = np.empty(logits.size)
        if logits.shape[-1] == 2:  # a copy in which the loops over a row are unrolled
            _centre_rows(logits.ravel(), np.uint64(2), out)
        else:
            _centre_rows(logits.ravel(), np.uint64(logits.shape[-1]), out)
        for i in range(len(out)):
            out[i] = _exp_of_negative(out[i])
        return out.reshape(logits.shape)

    return weights


@replaces(rows.choose, forceinline=True)
def choose(weights: Any, u: Any) -> Any:
    def index(weights: Any, u: float) -> int:
        total = 0.0
        for i in range(len(weights)):
            total += weights[i]
        level, running, count = u * total, 0.0, 0
        for i in range(len(weights) - 1):
            running += weights[i]
            count += running <= level
        return count

    return index


@replaces(rows.log_weight)
def log_weight(weights: Any, logits: Any, x: Any) -> Any:
    value = "np.log(weights[int(x)])" if absent(logits) else "logits[int(x)] - logits.max()"
    return source(f"return {value} if 0 <= x < len(weights) else 0.0")


@replaces(rows.split_weight)
def split_weight(weights: Any, x: Any) -> Any:
    return source("cut = int(min(max(x + 1, 0), len(weights)))\nreturn weights[:cut].sum(), weights[cut:].sum()")


@helper
def _cholesky(a: Any) -> Any:
    """Column by column, so that no step waits for the one before it."""
    k = np.uint64(len(a))
    lower, good = np.zeros((len(a), len(a))), True
    for j in range(k):
        scale = 0.0
        for i in range(j, k):
            good &= (a[i, j] - a[j, i]) ** 2 <= 1e-12 * abs(a[i, i] * a[j, j])
            rest = np.float64(a[i, j])
            for m in range(j):
                rest -= lower[i, m] * lower[j, m]
            if i == j:
                good, scale = good & (rest > 0), 1 / np.sqrt(rest)
            lower[i, j] = rest * scale
    return lower if good else np.full(lower.shape, np.nan)


@summing
def _invert_lower(lower: Any) -> Any:
    k = len(lower)
    inverse = np.zeros((k, k))
    for i in range(k):
        scale = 1 / lower[i, i]
        inverse[i, i] = scale
        for m in range(i):
            factor = lower[i, m] * scale
            for j in range(m + 1):
                inverse[i, j] -= factor * inverse[m, j]
    return inverse


@helper
def _times(lower: Any, x: Any, transposed: bool) -> Any:
    out = np.zeros(len(x))
    for i in range(np.uint64(len(x))):
        for j in range(i + np.uint64(1)):
            out[j if transposed else i] += lower[i, j] * x[i if transposed else j]
    return out


@helper
def _solve(lower: Any, x: Any, transposed: bool) -> Any:
    """Each unknown, once found, is taken out of the equations that remain."""
    k, y = len(x), np.empty(len(x))
    for step in range(k):
        y[step] = x[step]
    for step in range(k):
        i: Any = np.uint64(k - 1 - step if transposed else step)
        y[i] = found = y[i] * (1 / lower[i, i])
        if transposed:
            for j in range(i):
                y[j] -= lower[i, j] * found
        else:
            for later in range(step + 1, k):
                y[np.uint64(later)] -= lower[np.uint64(later), i] * found
    return y


def _with_a_vector(original: Any, kernel: Any) -> None:
    def chooser(lower: Any, x: Any, transposed: Any) -> Any:
        loops = Loops()
        call = f"{loops.use(kernel)}({loops.item('lower', lower, 2)}, {loops.item('x', x, 1)}, transposed)"
        fits = "if lower.shape[-1] != x.shape[-1]: raise ValueError('the sizes in a matrix product differ')"
        return loops.collect(call, item_shape="x.shape[-1:]", first=fits)

    replaces(original)(chooser)


_with_a_vector(rows.times, _times)
_with_a_vector(rows.solve, _solve)
replaces(rows.cholesky)(lambda a: each_matrix(_cholesky, a))
replaces(rows.invert_lower)(lambda a: each_matrix(_invert_lower, a))


@replaces(rows.log_determinant)
def log_determinant(triangle: Any) -> Any:
    return source("total = 0.0\nfor i in range(len(triangle)): total += np.log(triangle[i, i])\nreturn total")
