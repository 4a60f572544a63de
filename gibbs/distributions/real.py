"""Families on the real line or an interval of it."""

import math
from functools import cached_property
from math import inf, nan

import numpy as np
import scipy

from gibbs.distributions.base import ABSENT, Distribution
from gibbs.distributions.domains import POSITIVE, REAL
from gibbs.distributions.normal_tails import normal_between
from gibbs.distributions.numerics import (
    ALMOST_ONE,
    FLOOR,
    LOG_2PI,
    TINY,
    log_complement,
    log_gamma_draw,
    power_tail,
    where,
)
from gibbs.types import Rng, Value


def capped(scale: Value, centre: Value, reach: float) -> Value:
    """A scale small enough for starting values to land near the centre."""
    return np.minimum(scale, reach * (1 + np.abs(centre)))


class Normal(Distribution):
    """`Normal(mean=, sd= or var= or precision=)`."""

    domains = {"mean": REAL, "sd": POSITIVE, "var": POSITIVE, "precision": POSITIVE}
    parameters = {"mean": 0, "sd": 0}
    one_of = (("sd", "var", "precision"),)
    keywords_only = "Textbooks give the variance (var), R the standard deviation (sd) and BUGS 1 / var (precision)."
    deep_tails = True
    sd: Value

    @staticmethod
    def read(mean: Value, sd: Value = ABSENT, var: Value = ABSENT, precision: Value = ABSENT) -> tuple[Value, Value]:
        if var is not None:
            return mean, var**0.5
        if precision is not None:
            return mean, 1 / precision**0.5
        return mean, sd

    def sample(self, rng: Rng) -> Value:
        return self.mean + self.sd * rng.standard_normal(self.size)

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        return normal_between(rng, float(self.mean), float(self.sd), lower, upper)

    def log_pdf(self, x: Value) -> Value:
        return -0.5 * (((x - self.mean) / self.sd) ** 2 + LOG_2PI) - np.log(self.sd)

    def tails(self, x: Value) -> tuple[Value, Value]:
        z = (x - self.mean) / self.sd
        return scipy.special.log_ndtr(z), scipy.special.log_ndtr(-z)

    @cached_property
    def variance(self) -> Value:
        return np.square(self.sd)

    def narrowed(self, reach: float) -> Distribution:
        return Normal(mean=self.mean, sd=capped(self.sd, self.mean, reach), size=self.size)


class StudentT(Distribution):
    """`StudentT(df=, loc=0, scale=1)`: loc + scale × a standard t."""

    domains = {"df": POSITIVE, "loc": REAL, "scale": POSITIVE}
    parameters = {"df": 0, "loc": 0, "scale": 0}
    keywords_only = "Texts order them differently, and scale is like a standard deviation, not a variance."
    df: Value
    loc: Value
    scale: Value

    @staticmethod
    def read(df: Value, loc: Value = 0.0, scale: Value = 1.0) -> tuple[Value, Value, Value]:
        return df, loc, scale

    def sample(self, rng: Rng) -> Value:
        return self.loc + self.scale * rng.standard_t(self.df, self.size)

    def log_pdf(self, x: Value) -> Value:
        kernel = -(self.df + 1) / 2 * np.log1p(((x - self.loc) / self.scale) ** 2 / self.df)
        return kernel - scipy.special.betaln(0.5, self.df / 2) - np.log(self.scale * np.sqrt(self.df))

    def tails(self, x: Value) -> tuple[Value, Value]:
        z = (x - self.loc) / self.scale
        return np.log(scipy.special.stdtr(self.df, z)), np.log(scipy.special.stdtr(self.df, -z))

    @cached_property
    def mean(self) -> Value:
        return where(self.df > 1, self.loc, nan)

    @cached_property
    def variance(self) -> Value:
        finite = np.square(self.scale) * self.df / np.maximum(self.df - 2, 1e-16)
        return where(self.df > 2, finite, where(self.df > 1, inf, nan))

    def narrowed(self, reach: float) -> Distribution:
        return Normal(mean=self.loc, sd=self.scale, size=self.size).narrowed(reach)


class Cauchy(StudentT):
    """`Cauchy(loc=0, scale=1)`: Student's t with one degree of freedom."""

    domains = {"loc": REAL, "scale": POSITIVE}
    keywords_only = ""
    spelt_back = ("loc", "scale")

    @staticmethod
    def read(loc: Value = 0.0, scale: Value = 1.0) -> tuple[Value, Value, Value]:
        return 1.0, loc, scale

    def tails(self, x: Value) -> tuple[Value, Value]:
        z = (x - self.loc) / self.scale
        return np.log(np.arctan2(1.0, -z) / math.pi), np.log(np.arctan2(1.0, z) / math.pi)


class Logistic(Distribution):
    """`Logistic(loc=0, scale=1)`: P(X ≤ x) = expit((x - loc) / scale)."""

    domains = {"loc": REAL, "scale": POSITIVE}
    parameters = {"loc": 0, "scale": 0}
    keywords_only = "R gives the scale, and BUGS 1 / scale."
    deep_tails = True

    loc: Value
    scale: Value

    @staticmethod
    def read(loc: Value = 0.0, scale: Value = 1.0) -> tuple[Value, Value]:
        return loc, scale

    def sample(self, rng: Rng) -> Value:
        return rng.logistic(self.loc, self.scale, self.size)

    def log_pdf(self, x: Value) -> Value:
        z = (x - self.loc) / self.scale
        return 2 * scipy.special.log_expit(z) - z - np.log(self.scale)

    def tails(self, x: Value) -> tuple[Value, Value]:
        z = (x - self.loc) / self.scale
        return scipy.special.log_expit(z), scipy.special.log_expit(-z)

    @cached_property
    def mean(self) -> Value:
        return self.loc

    @cached_property
    def variance(self) -> Value:
        return np.square(self.scale) * math.pi**2 / 3

    def narrowed(self, reach: float) -> Distribution:
        return Logistic(loc=self.loc, scale=capped(self.scale, self.loc, reach), size=self.size)


class Laplace(Distribution):
    """`Laplace(loc=, scale= or rate=)`: density exp(-|x - loc| / scale) / (2 scale)."""

    domains = {"loc": REAL, "scale": POSITIVE, "rate": POSITIVE}
    parameters = {"loc": 0, "scale": 0}
    one_of = (("scale", "rate"),)
    keywords_only = "Texts differ: the rate is 1 / scale."
    deep_tails = True
    loc: Value
    scale: Value

    @staticmethod
    def read(loc: Value, scale: Value = ABSENT, rate: Value = ABSENT) -> tuple[Value, Value]:
        return loc, scale if rate is None else 1 / rate

    def sample(self, rng: Rng) -> Value:
        return rng.laplace(self.loc, self.scale, self.size)

    def log_pdf(self, x: Value) -> Value:
        return -np.abs(x - self.loc) / self.scale - np.log(2 * self.scale)

    def tails(self, x: Value) -> tuple[Value, Value]:
        small = -np.abs(x - self.loc) / self.scale - math.log(2)
        large = log_complement(small)
        return where(x < self.loc, small, large), where(x < self.loc, large, small)

    @cached_property
    def mean(self) -> Value:
        return self.loc

    @cached_property
    def variance(self) -> Value:
        return 2 * np.square(self.scale)

    def narrowed(self, reach: float) -> Distribution:
        return Laplace(loc=self.loc, scale=capped(self.scale, self.loc, reach), size=self.size)


class Uniform(Distribution):
    """`Uniform(lower, upper)`."""

    domains = {"lower": REAL, "upper": REAL}
    rule = "lower must be below upper"
    lower: Value
    upper: Value

    def consistent(self) -> Value:
        return self.lower < self.upper

    def sample(self, rng: Rng) -> Value:
        return self.lower + (self.upper - self.lower) * rng.random(self.size)

    def log_pdf(self, x: Value) -> Value:
        return -np.log(self.upper - self.lower)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return np.log(x - self.lower) + self.log_pdf(x), np.log(self.upper - x) + self.log_pdf(x)

    def bounds(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    @cached_property
    def mean(self) -> Value:
        return (self.lower + self.upper) / 2

    @cached_property
    def variance(self) -> Value:
        return np.square(self.upper - self.lower) / 12


class Beta(Distribution):
    """`Beta(a, b)`: density proportional to x^(a-1) (1-x)^(b-1)."""

    domains = {"a": POSITIVE, "b": POSITIVE}
    vectorised = False
    a: Value
    b: Value

    def sample(self, rng: Rng) -> Value:
        log_odds = log_gamma_draw(rng, float(self.a)) - log_gamma_draw(rng, float(self.b))
        return min(1 / (1 + math.exp(min(-log_odds, 700.0))) + TINY, ALMOST_ONE)

    def log_pdf(self, x: Value) -> Value:
        kernel = scipy.special.xlogy(self.a - 1, x) + scipy.special.xlog1py(self.b - 1, -x)
        return kernel - scipy.special.betaln(self.a, self.b)

    def log_edge(self, x: Value) -> Value:
        return power_tail(x <= FLOOR, self.a) + power_tail(x >= ALMOST_ONE, self.b)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return np.log(scipy.special.betainc(self.a, self.b, x)), np.log(scipy.special.betaincc(self.a, self.b, x))

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, 1.0

    @cached_property
    def mean(self) -> Value:
        return self.a / (self.a + self.b)

    @cached_property
    def variance(self) -> Value:
        return self.mean * self.b / (self.a + self.b) / (self.a + self.b + 1)

    def narrowed(self, reach: float) -> Distribution:
        return Beta(np.maximum(self.a, 1), np.maximum(self.b, 1), size=self.size)
