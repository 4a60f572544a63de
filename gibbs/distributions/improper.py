"""Terms of a joint that can't be drawn from: improper priors and unnormalised factors."""

from math import inf, nan

import numpy as np

from gibbs.distributions.base import Distribution
from gibbs.distributions.domains import BOUND, LOG_WEIGHT
from gibbs.distributions.numerics import where
from gibbs.distributions.positive import LogNormal, Positive
from gibbs.distributions.real import Uniform
from gibbs.types import Value


class Improper(Distribution):
    """A density with no finite integral, and so no draws or moments."""

    proper = False
    mean = variance = nan


class Flat(Improper):
    """`Flat(lower=, upper=)`: the improper prior with density 1. Both bounds are optional."""

    domains = {"lower": BOUND, "upper": BOUND}
    parameters = {"lower": 0, "upper": 0}
    rule = "lower must be below upper"
    lower: Value
    upper: Value

    @staticmethod
    def read(lower: Value = -inf, upper: Value = inf) -> tuple[Value, Value]:
        return lower, upper

    def consistent(self) -> Value:
        return self.lower < self.upper

    def log_pdf(self, x: Value) -> Value:
        return 0.0

    def bounds(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    def narrowed(self, reach: float) -> Distribution:
        centre = np.clip(0, self.lower, self.upper)
        width = reach * (1 + np.abs(centre))
        lower, upper = np.maximum(self.lower, centre - width), np.minimum(self.upper, centre + width)
        return Uniform(lower, upper, size=self.size)


class Reciprocal(Improper, Positive):
    """`Reciprocal()`: the improper prior with density 1 / x on the positive numbers."""

    def log_pdf(self, x: Value) -> Value:
        return where(x > 0, -np.log(x), -inf)

    def narrowed(self, reach: float) -> Distribution:
        return LogNormal(meanlog=0, sdlog=reach / 2, size=self.size)


class Factor(Improper):
    """`Factor(log_density)`: a number, or an array of them, added to the joint's log density."""

    domains = {"log_density": LOG_WEIGHT}
    parameters = {"term": 0}
    term: Value

    @staticmethod
    def read(log_density: Value) -> tuple[Value]:
        return (log_density,)

    def log_pdf(self, x: Value) -> Value:
        return self.term
