"""Small numerical helpers for the kernels. `scipy.special` loads on first use."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from gibbs.types import Floats, Value

TINY = 1e-300  # stands in for a positive number that underflows
HUGE = 1e300
ALMOST_ONE = 1 - 2.0**-53
FLOOR, CEILING = 2 * TINY, HUGE / 2  # a draw that is not between these was clamped
LOG_2PI = math.log(2 * math.pi)


def where(condition: ArrayLike, yes: ArrayLike, no: ArrayLike) -> Any:
    """`np.where`, but numbers stay numbers."""
    if not isinstance(condition, bool | np.bool_) or isinstance(yes, np.ndarray) or isinstance(no, np.ndarray):
        return np.where(condition, yes, no)
    return yes if condition else no


def power_tail(clamped: ArrayLike, power: Value) -> Value:
    """`log_edge` for a density like x^(power - 1), whose mass below ε is ε / power times its height there."""
    return where(clamped, -np.log(power), 0.0)


def elementwise(function: Callable[..., float]) -> Callable[..., Value]:
    """Let a function of numbers, with branches and loops, take arrays too."""
    over_arrays = np.vectorize(function, otypes=[float])

    @wraps(function)
    def either(*args: Value) -> Value:
        return over_arrays(*args) if any(isinstance(a, np.ndarray) for a in args) else function(*args)

    return either


def log_factorial(n: Value) -> Value:
    """log n!, for whole n."""
    return scipy.special.gammaln(n + 1)


def relative_weights(logits: Floats) -> Floats:
    """exp(logits), scaled so that the largest in each row is 1."""
    top = logits.max(axis=-1, keepdims=True)
    return np.exp(logits - where(top > -math.inf, top, 0.0))


def passing(weights: Floats, share: Value) -> Value:
    """For each row, the place where its running total passes this share of the whole."""
    totals = weights.cumsum(axis=-1)
    return (totals[..., :-1] <= np.asarray(share)[..., None] * totals[..., -1:]).sum(axis=-1)


def entry_at(rows: Floats, place: Value) -> Value:
    """Each row's entry at its own place; 0 if it has no such place."""
    return np.where(np.arange(rows.shape[-1]) == np.asarray(place)[..., None], rows, 0.0).sum(axis=-1)


def log_complement(log_p: Value) -> Value:
    """log(1 - p) from log p."""
    return where(log_p > -0.7, np.log(-np.expm1(log_p)), np.log1p(-np.exp(log_p)))


def log_gamma_draw(rng: np.random.Generator, shape: float) -> float:
    """The log of a Gamma(shape, 1) draw, finite even for shapes so small that the draw underflows."""
    if shape >= 1:
        return math.log(rng.standard_gamma(shape) + TINY)
    # Gamma(a) = Gamma(a + 1) U^(1/a)
    return math.log(rng.standard_gamma(shape + 1) + TINY) - rng.standard_exponential() / shape


@elementwise
def log_lower_gamma(a: float, x: float) -> float:
    """log P(Gamma(a, 1) ≤ x), by its power series (DLMF 8.7.1) where the probability underflows."""
    p = scipy.special.gammainc(a, x)
    if p > 1e-250:
        return math.log(p)
    if not x > 0:
        return -math.inf
    term = total = 1.0
    k = a
    while term > 1e-17 * total:
        k += 1
        term *= x / k
        total += term
    return a * math.log(x) - x - math.lgamma(a + 1) + math.log(total)


@elementwise
def log_upper_gamma(a: float, x: float) -> float:
    """log P(Gamma(a, 1) > x), by Legendre's continued fraction where the probability underflows."""
    q = scipy.special.gammaincc(a, x)
    if q > 1e-250:
        return math.log(q)
    if not 0 < x < math.inf:
        return -math.inf
    fraction = 0.0
    for k in range(30, 0, -1):  # this far out, 30 levels reach full precision
        fraction = k * (k - a) / (x - a + 2 * k + 1 - fraction)
    return a * math.log(x) - x - math.lgamma(a) - math.log(x - a + 1 - fraction)
