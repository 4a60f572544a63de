"""Truncated gamma draws, by rejection.

The log of a gamma variable has the log density shape × t - exp(t). That is concave, so any tangent lies above it, and
gives an exponential proposal for t.
"""

import math

from gibbs.distributions.numerics import TINY
from gibbs.types import Rng

TRIES = 20


def gamma_between(rng: Rng, shape: float, lower: float, upper: float) -> float:
    """A draw of Gamma(shape, 1) given lower ≤ X ≤ upper; NaN if every try fails, which is rare."""
    if not lower < shape < upper:
        return _in_a_tail(rng, shape, lower + TINY, upper + TINY)
    for _ in range(TRIES):
        x = rng.standard_gamma(shape)
        if lower <= x <= upper:
            return x
    return math.nan


def _in_a_tail(rng: Rng, shape: float, lower: float, upper: float) -> float:
    near, away = (lower, 1.0) if lower >= shape else (upper, -1.0)  # the end nearer the bulk, and the way from it
    width, gap = math.log(upper) - math.log(lower), abs(near - shape)
    offset = min(2 / (gap + math.hypot(gap, 2 * math.sqrt(near))), width / 2, 1.0)  # of the tangent, as for a normal
    touch = near * math.exp(away * offset)
    rate = abs(touch - shape) + TINY
    for _ in range(TRIES):
        distance = -math.log1p(math.expm1(-rate * width) * rng.random()) / rate
        step = away * (distance - offset)
        if step < 700 and rng.standard_exponential() > touch * (math.expm1(step) - step):
            return near * math.exp(away * distance)
    return math.nan
