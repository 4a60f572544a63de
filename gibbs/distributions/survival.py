"""Lifetimes, and observations that are cut short."""

from functools import cached_property
from math import inf

import numpy as np
import scipy

from gibbs.distributions import truncation
from gibbs.distributions.base import Distribution
from gibbs.distributions.domains import POSITIVE
from gibbs.distributions.modified import Bounded, Truncated
from gibbs.distributions.numerics import CEILING, FLOOR, HUGE, TINY, log_complement, power_tail, where
from gibbs.distributions.positive import Positive
from gibbs.types import Rng, Value

LOG_HUGE = float(np.log(HUGE))


class Weibull(Positive):
    """`Weibull(shape=, scale=)`: P(X > x) = exp(-(x / scale)^shape)."""

    domains = {"shape": POSITIVE, "scale": POSITIVE}
    keywords_only = "The scale has the units of X, as in R. For BUGS's dweib(k, λ), write shape=k, scale=λ**(-1 / k)."
    deep_tails = True

    shape: Value
    scale: Value

    def sample(self, rng: Rng) -> Value:
        log_x = np.log(self.scale) + np.log(rng.standard_exponential(self.size) + TINY) / self.shape
        return np.exp(np.minimum(log_x, LOG_HUGE)) + TINY

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        """The cumulative hazard is a standard exponential."""
        low, high = np.power(lower / self.scale, self.shape), np.power(upper / self.scale, self.shape)
        if not (low < 1e300 and high - low > 1e-6):
            return truncation.sample_between(self, rng, lower, upper)
        hazard = low - np.log1p(np.expm1(low - high) * rng.random())
        above = lower * (1 + 3e-16) + TINY  # so that x > lower survives rounding
        return min(max(float(self.scale * np.power(hazard, 1 / self.shape)), above), upper, HUGE)

    def log_pdf(self, x: Value) -> Value:
        z = self.shape * (np.log(x) - np.log(self.scale))  # the log of the cumulative hazard
        return where(x > 0, np.log(self.shape) - np.log(x) + z - np.exp(z), -inf)

    def log_edge(self, x: Value) -> Value:
        return power_tail(x <= FLOOR, self.shape)

    def tails(self, x: Value) -> tuple[Value, Value]:
        z = self.shape * (np.log(x) - np.log(self.scale))
        return where(z < -40, z, log_complement(-np.exp(z))), -np.exp(z)

    def moment(self, power: Value) -> Value:
        finite = np.power(self.scale, power) * scipy.special.gamma(1 + power / self.shape)
        return where(power > -self.shape, finite, inf)

    @cached_property
    def mean(self) -> Value:
        return self.moment(1.0)

    @cached_property
    def variance(self) -> Value:
        excess = scipy.special.gammaln(1 + 2 / self.shape) - 2 * scipy.special.gammaln(1 + 1 / self.shape)
        return np.square(self.mean) * np.expm1(excess)

    def narrowed(self, reach: float) -> Distribution:
        return Weibull(shape=np.maximum(self.shape, 1), scale=self.scale, size=self.size)


class Pareto(Distribution):
    """`Pareto(shape=, scale=)`: P(X > x) = (scale / x)^shape, for x ≥ scale."""

    domains = {"shape": POSITIVE, "scale": POSITIVE}
    keywords_only = "Texts order them differently. The scale is the least possible value."
    deep_tails = True

    shape: Value
    scale: Value

    def sample(self, rng: Rng) -> Value:
        growth = np.minimum(rng.standard_exponential(self.size) / self.shape, LOG_HUGE - np.log(self.scale))
        return np.maximum(np.exp(np.log(self.scale) + growth), self.scale)

    def log_pdf(self, x: Value) -> Value:
        return np.log(self.shape) + self.shape * np.log(self.scale) - (self.shape + 1) * np.log(x)

    def log_edge(self, x: Value) -> Value:
        return power_tail(x >= CEILING, self.shape)

    def tails(self, x: Value) -> tuple[Value, Value]:
        right = -self.shape * np.log(x / self.scale)
        return log_complement(right), right

    def bounds(self) -> tuple[Value, Value]:
        return self.scale, inf

    @cached_property
    def mean(self) -> Value:
        return where(self.shape > 1, self.shape * self.scale / np.maximum(self.shape - 1, 1e-16), inf)

    @cached_property
    def variance(self) -> Value:
        return where(self.shape > 2, np.square(self.mean) / self.shape / np.maximum(self.shape - 2, 1e-16), inf)

    def narrowed(self, reach: float) -> Distribution:
        return Pareto(shape=np.maximum(self.shape, 2 / reach), scale=self.scale, size=self.size)


class Censored(Bounded):
    """`Censored(d, lower=, upper=)`: a draw from `d`, recorded as the bound if it lies beyond one.

    So a value at a bound stands for everything beyond it, and has the probability of that whole tail.
    """

    rule = "lower must be below upper, and the bounds of a discrete distribution must be whole numbers"
    has_atoms = True

    def consistent(self) -> Value:
        whole = (self.lower == np.floor(self.lower)) & (self.upper == np.floor(self.upper))
        return (self.lower < self.upper) & (whole | (not self.discrete))

    def bounds(self) -> tuple[Value, Value]:
        least, greatest = self.base.bounds()
        return _clipped(least, self.lower, self.upper), _clipped(greatest, self.lower, self.upper)

    def sample(self, rng: Rng) -> Value:
        return _clipped(1.0 * self.base.sample(rng), self.lower, self.upper)

    def log_pdf(self, x: Value) -> Value:
        if not np.any((x <= self.lower) | (x >= self.upper)):  # tails cost more
            return self.base.log_pdf(x)
        left, right = truncation.log_tails(self.base, x - (x >= self.upper) if self.discrete else x)
        return where(x >= self.upper, right, where(x <= self.lower, left, self.base.log_pdf(x)))

    def log_edge(self, x: Value) -> Value:
        return where((self.lower < x) & (x < self.upper), self.base.log_edge(x), 0.0)

    def cdf(self, x: Value) -> Value:
        x = np.asarray(x, float)[()]
        return where(x < self.lower, 0.0, where(x < self.upper, self.base.cdf(x), 1.0))

    @cached_property
    def _moments(self) -> tuple[Value, Value]:
        """From those of the three parts: at each bound, and between them."""
        with np.errstate(all="ignore"):
            left = np.exp(truncation.log_tails(self.base, self.lower - self.discrete)[0])
            right = np.exp(truncation.log_tails(self.base, self.upper)[1])
            inside = Truncated(self.base, lower=self.lower, upper=self.upper)
            parts = [(left, self.lower, 0), (right, self.upper, 0), (1 - left - right, inside.mean, inside.variance)]
            mean = sum(where(share > 0, share * middle, 0.0) for share, middle, _ in parts)
            return mean, sum(where(share > 0, share * ((middle - mean) ** 2 + v), 0.0) for share, middle, v in parts)

    @property
    def mean(self) -> Value:
        return self._moments[0]

    @property
    def variance(self) -> Value:
        return self._moments[1]


def _clipped(x: Value, lower: Value, upper: Value) -> Value:
    return np.minimum(np.maximum(x, lower), upper)
