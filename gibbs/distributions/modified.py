"""Distributions made from another: truncated, shifted or raised to a power."""

import math
from functools import cached_property
from math import inf

import numpy as np

from gibbs.distributions import truncation
from gibbs.distributions.base import Distribution
from gibbs.distributions.domains import BOUND, REAL, Domain
from gibbs.distributions.numerics import HUGE, TINY, where
from gibbs.distributions.positive import Positive
from gibbs.errors import SpellingError
from gibbs.types import Floats, Rng, Value


class _Base(Domain):
    """The argument that is itself a distribution."""

    def checked(self, value: object, family: str, name: str) -> Distribution:
        if not isinstance(value, Distribution) or value.axes or not value.proper or not value.domains:
            raise SpellingError(
                f"{family} takes one of gibbs's proper distributions of single numbers, not {value!r}. "
                "For a bounded flat prior, write Flat(lower=, upper=)."
            )
        if value.has_atoms:
            raise SpellingError(f"{family} can't take a censored distribution. Censor last, and only once.")
        return value


class _PositiveBase(_Base):
    def checked(self, value: object, family: str, name: str) -> Distribution:
        if not (isinstance(value, Positive) and value.proper):
            raise SpellingError(
                f"{family} takes a proper family on the positive numbers, such as Gamma, not {value!r}. "
                f"For bounds, write Truncated({family}(...), upper=)."
            )
        return value


BASE = _Base("a distribution", inf, -inf)


class Modified(Distribution):
    """A distribution made from another, its `base`."""

    vectorised = False
    base: Distribution

    @cached_property
    def discrete(self) -> bool:
        return self.base.discrete

    def draw(self, rng: Rng, like: Value | None = None) -> Value:
        with np.errstate(all="ignore"):  # a tail probability of 0 is routine here
            return super().draw(rng, like)

    @cached_property
    def deep_tails(self) -> bool:
        return self.base.deep_tails


class Bounded(Modified):
    """One that is made from another and two optional bounds."""

    domains = {"base": BASE, "lower": BOUND, "upper": BOUND}
    parameters = {"base": 0, "lower": 0, "upper": 0}
    lower: Value
    upper: Value

    @staticmethod
    def read(base: Distribution, lower: Value = -inf, upper: Value = inf) -> tuple[Distribution, Value, Value]:
        return base, lower, upper

    def narrowed(self, reach: float) -> Distribution:
        return type(self)(self.base.narrowed(reach), lower=self.lower, upper=self.upper, size=self.size)


class Truncated(Bounded):
    """`Truncated(d, lower=, upper=)`: `d` given lower ≤ X ≤ upper."""

    rule = "the interval must hold some of the distribution's support"

    def bounds(self) -> tuple[Value, Value]:
        least, greatest = self.base.bounds()
        lower, upper = where(self.lower > least, self.lower, least), where(self.upper < greatest, self.upper, greatest)
        return (np.ceil(lower), np.floor(upper)) if self.discrete else (lower, upper)

    def consistent(self) -> Value:
        lower, upper = self.bounds()
        return (lower < upper + 1) if self.discrete else (lower < upper)

    def sample(self, rng: Rng) -> Value:
        lower, upper = self.bounds()
        return self.base.sample_between(rng, float(lower), float(upper))

    def _sample_items(self, rng: Rng) -> list[Value]:
        """Quicker, with all the bounds found at once."""
        lowers, uppers = (np.full(self.draw_shape, bound, float).ravel().tolist() for bound in self.bounds())
        items = zip(self.base.items(self.size), lowers, uppers, strict=True)
        return [item.sample_between(rng, lower, upper) for item, lower, upper in items]

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        return self.base.sample_between(rng, lower, upper)

    def log_pdf(self, x: Value) -> Value:
        lower, upper = self.bounds()
        return self.base.log_pdf(x) - truncation.log_mass(self.base, lower, upper)

    def log_edge(self, x: Value) -> Value:
        return self.base.log_edge(x)

    def tails(self, x: Value) -> tuple[Value, Value]:
        lower, upper = self.bounds()
        mass = truncation.log_mass(self.base, lower, upper)
        right = truncation.log_mass(self.base, x + 1 if self.discrete else x, upper)
        return truncation.log_mass(self.base, lower, x) - mass, right - mass

    @cached_property
    def _moments(self) -> Floats:
        with np.errstate(all="ignore"):
            return np.reshape([item._integrate() for item in self.items()], (*self.draw_shape, 2))

    def _integrate(self) -> tuple[float, float]:
        """One item's mean and variance: a sum, or tanh-sinh quadrature of the quantile function."""
        lower, upper = map(float, self.bounds())
        u = np.array([1e-15, 1 - 1e-15])
        if not self.discrete:
            t = np.linspace(-3.1, 3.1, 61)
            u = (1 + np.tanh(np.pi / 2 * np.sinh(t))) / 2
            weights = np.cosh(t) * u * (1 - u)
        x = np.array([truncation.quantile_between(self.base, share, lower, upper) for share in u])
        if self.discrete:
            x = np.arange(x[0], x[1] + 1)
            weights = np.exp(self.log_pdf(x))
        mean = np.average(x, weights=weights)
        variance = np.average((x - mean) ** 2, weights=weights)
        if upper - lower == inf:  # a heavy tail survives
            mean = mean if np.isfinite(self.base.mean) else lower + upper
            variance = variance if np.isfinite(self.base.variance) else inf
        return mean, variance

    @cached_property
    def mean(self) -> Value:
        return self._moments[..., 0][()]

    @cached_property
    def variance(self) -> Value:
        return self._moments[..., 1][()]


class Shifted(Modified):
    """`Shifted(d, by=)`: a draw from `d` plus `by`."""

    domains = {"base": BASE, "by": REAL}
    rule = "a discrete distribution must be shifted by a whole number"
    by: Value

    def consistent(self) -> Value:
        return (self.by == np.floor(self.by)) | (not self.discrete)

    def bounds(self) -> tuple[Value, Value]:
        lower, upper = self.base.bounds()
        return lower + self.by, upper + self.by

    def sample(self, rng: Rng) -> Value:
        return self.base.sample(rng) + self.by

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        by = float(self.by)
        return min(max(self.base.sample_between(rng, lower - by, upper - by) + by, lower), upper)

    def log_pdf(self, x: Value) -> Value:
        return self.base.log_pdf(x - self.by)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return self.base.tails(x - self.by)

    @cached_property
    def mean(self) -> Value:
        return self.base.mean + self.by

    @cached_property
    def variance(self) -> Value:
        return self.base.variance

    def narrowed(self, reach: float) -> Distribution:
        return Shifted(self.base.narrowed(reach), by=self.by, size=self.size)


class Raised(Modified, Positive):
    """`Raised(d, to=)`: a draw from the positive `d`, to this power. With to=1/2, a variance becomes an sd."""

    domains = {"base": _PositiveBase(*BASE), "to": REAL}
    rule = "the power must not be 0"
    base: Positive
    to: Value

    def consistent(self) -> Value:
        return self.to != 0

    def sample(self, rng: Rng) -> Value:
        return _power(float(self.base.sample(rng)), float(self.to))

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        to = float(self.to)
        a, b = _power(lower, 1 / to), _power(upper, 1 / to)  # a negative power swaps them
        return min(max(_power(self.base.sample_between(rng, min(a, b), max(a, b)), to), lower), upper)

    def log_pdf(self, x: Value) -> Value:
        log_jacobian = (1 / self.to - 1) * np.log(x) - np.log(np.abs(self.to))
        return where(x > 0, self.base.log_term(np.power(x, 1 / self.to)) + log_jacobian, -inf)

    def tails(self, x: Value) -> tuple[Value, Value]:
        left, right = truncation.log_tails(self.base, np.power(x, 1 / self.to))
        return where(self.to > 0, left, right), where(self.to > 0, right, left)

    def moment(self, power: Value) -> Value:
        with np.errstate(all="ignore"):
            return self.base.moment(power * self.to)

    @cached_property
    def mean(self) -> Value:
        return self.moment(1.0)

    @cached_property
    def variance(self) -> Value:
        return np.maximum(self.moment(2.0) - np.square(where(self.mean < inf, self.mean, 0.0)), 0.0)

    def narrowed(self, reach: float) -> Distribution:
        return Raised(self.base.narrowed(reach), to=self.to, size=self.size)


def _power(x: float, to: float) -> float:
    """x ** to, clamped at the edges of floating point."""
    return HUGE if to * math.log(x + TINY) > math.log(HUGE) else math.pow(x + TINY, to) + TINY
