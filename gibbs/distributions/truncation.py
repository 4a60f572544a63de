"""Exact draws from a distribution restricted to an interval, on the log scale so that far tails work."""

import math
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from gibbs.distributions.numerics import HUGE, TINY, log_complement, where
from gibbs.errors import ParameterError
from gibbs.types import Value

if TYPE_CHECKING:
    from gibbs.distributions.base import Distribution


def log_tails(d: Distribution, x: Value) -> tuple[Value, Value]:
    """log P(X ≤ x) and log P(X > x) at any x."""
    lower, upper = d.bounds()
    point = np.floor(x) if d.discrete else x
    left, right = d.tails(point)
    before = (point < lower) if d.discrete else (point <= lower)
    after = point >= upper
    return where(before, -inf, where(after, 0.0, left)), where(before, 0.0, where(after, -inf, right))


def log_mass(d: Distribution, lower: Value, upper: Value) -> Value:
    """log P(lower ≤ X ≤ upper), as a difference of whichever tails are smaller."""
    left_a, right_a = log_tails(d, lower - 1 if d.discrete else lower)
    left_b, right_b = log_tails(d, upper)
    whole = np.minimum(right_a, left_b)
    outside = where(right_a < left_b, right_b, left_a)
    return where(whole > -inf, whole + log_complement(np.minimum(outside - whole, 0.0)), -inf)


def sample_between(d: Distribution, rng: np.random.Generator, lower: float, upper: float) -> float:
    """Try a few plain draws, then invert the CDF."""
    for _ in range(3):
        x = float(d.sample(rng))
        if lower <= x <= upper:
            return x
    return quantile_between(d, rng.random() + TINY, lower, upper)


def quantile_between(d: Distribution, u: float, lower: float, upper: float) -> float:
    """The u-quantile given lower ≤ X ≤ upper: Newton's method on the log tail, kept inside a bracket."""
    mass = log_mass(d, lower, upper)
    if not mass > (-inf if d.deep_tails else -650.0):
        raise ParameterError(
            "Truncated: the interval holds too little probability for an exact draw from this family. "
            "Check the bounds, or update the variable with Slice."
        )
    low, high = (lower - 1 if d.discrete else lower), upper  # the answer is in (low, high]
    left = np.logaddexp(log_tails(d, low)[0], math.log(u) + mass)
    right = np.logaddexp(log_tails(d, high)[1], math.log1p(-u) + mass)
    tolerance = 1e-12 * math.exp(min(mass - min(left, right), 0.0))
    x = lower if right < left else upper  # start at the end nearer the bulk
    if not abs(x) < inf:
        x = _middle(low, high, d.discrete)
    for attempt in range(300):
        below, above = log_tails(d, x)
        tail, gap = (above, above - right) if right < left else (below, left - below)
        if gap > 0:
            low = x
        else:
            high = x
        slope = np.exp(d.log_pdf(x) - tail)
        guess = float(np.ceil(x + gap / np.log1p(slope)) if d.discrete else x + gap / slope)
        if d.discrete:
            guess = min(guess, high - 1)
        elif abs(gap) < tolerance or (guess == x and abs(gap) < 1e-3):
            return x
        x = guess if attempt < 12 and low < guess < high else _middle(low, high, d.discrete)
        if not low < x < high:
            break
    return high


def _middle(low: float, high: float, discrete: bool) -> float:
    """A point that halves the bracket, in orders of magnitude while those are many."""
    if low < 0 < high:
        return 0.0
    sign = 1.0 if high > 0 else -1.0
    near = max(min(abs(low), abs(high)), 1.0 if discrete else TINY)
    far = min(max(abs(low), abs(high)), 1e18 if discrete else HUGE)
    x = sign * math.sqrt(near) * math.sqrt(far) if far > 4 * near else low / 2 + high / 2
    return float(np.floor(x)) if discrete else x
