"""Families on the positive numbers."""

import math
from functools import cached_property
from math import inf
from typing import ClassVar

import numpy as np
import scipy

from gibbs.distributions import truncation
from gibbs.distributions.base import ABSENT, Distribution
from gibbs.distributions.domains import POSITIVE, REAL, Domain
from gibbs.distributions.gamma_tails import gamma_between
from gibbs.distributions.numerics import (
    CEILING,
    FLOOR,
    HUGE,
    LOG_2PI,
    TINY,
    log_complement,
    log_lower_gamma,
    log_upper_gamma,
    power_tail,
    where,
)
from gibbs.types import Rng, Value

RATE_OR_SCALE = "Textbooks differ on whether they give the rate or the scale, which is 1 / rate."


class Positive(Distribution):
    """A family whose draws are positive."""

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, inf

    def moment(self, power: Value) -> Value:
        """The mean of X ** power, which may be infinite."""
        raise NotImplementedError


def _gamma_moment(shape: Value, rate: Value, power: Value) -> Value:
    return where(shape + power > 0, scipy.special.poch(shape, power) / np.power(rate, power), inf)


class Gamma(Positive):
    """`Gamma(shape=, rate= or scale=)`: density proportional to x^(shape-1) exp(-rate x)."""

    domains = {"shape": POSITIVE, "rate": POSITIVE, "scale": POSITIVE}
    parameters = {"shape": 0, "rate": 0}
    one_of: ClassVar[tuple[tuple[str, ...], ...]] = (("rate", "scale"),)
    keywords_only = RATE_OR_SCALE
    deep_tails = True
    shape: Value
    rate: Value

    @staticmethod
    def read(shape: Value, rate: Value = ABSENT, scale: Value = ABSENT) -> tuple[Value, Value]:
        return shape, rate if scale is None else 1 / scale

    def sample(self, rng: Rng) -> Value:
        return rng.gamma(self.shape, 1.0, self.size) / self.rate + TINY

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        rate = float(self.rate)
        x = gamma_between(rng, float(self.shape), lower * rate, upper * rate) / rate + TINY
        return min(max(x, lower), upper) if x > 0 else truncation.sample_between(self, rng, lower, upper)

    def log_pdf(self, x: Value) -> Value:
        kernel = scipy.special.xlogy(self.shape - 1, x) - self.rate * x
        return kernel + (self.shape * np.log(self.rate) - scipy.special.gammaln(self.shape))

    def log_edge(self, x: Value) -> Value:
        return power_tail(x <= FLOOR, self.shape)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return log_lower_gamma(self.shape, self.rate * x), log_upper_gamma(self.shape, self.rate * x)

    def moment(self, power: Value) -> Value:
        return _gamma_moment(self.shape, self.rate, power)

    @cached_property
    def mean(self) -> Value:
        return self.shape / self.rate

    @cached_property
    def variance(self) -> Value:
        return self.mean / self.rate

    def narrowed(self, reach: float) -> Distribution:
        shape = np.maximum(self.shape, 1)
        return Gamma(shape=shape, rate=shape / self.mean / where(self.shape < 1, reach / 2, 1), size=self.size)


class ChiSquared(Gamma):
    """`ChiSquared(df)`: the sum of df squared standard normals."""

    domains = {"df": POSITIVE}
    one_of = ()
    keywords_only = ""
    spelt_back = ("df",)

    @staticmethod
    def read(df: Value) -> tuple[Value, Value]:
        return df / 2, 0.5

    @property
    def df(self) -> Value:
        """The degrees of freedom."""
        return 2 * self.shape


class Exponential(Positive):
    """`Exponential(rate= or scale=)`: density rate × exp(-rate x)."""

    domains = {"rate": POSITIVE, "scale": POSITIVE}
    parameters = {"rate": 0}
    one_of = (("rate", "scale"),)
    keywords_only = RATE_OR_SCALE
    deep_tails = True
    rate: Value

    @staticmethod
    def read(rate: Value = ABSENT, scale: Value = ABSENT) -> tuple[Value]:
        return (rate if scale is None else 1 / scale,)

    def sample(self, rng: Rng) -> Value:
        return rng.standard_exponential(self.size) / self.rate + TINY

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        share = -math.expm1(-self.rate * (upper - lower))  # of the tail beyond `lower`
        return min(lower - math.log1p(-share * rng.random()) / float(self.rate), upper)

    def log_pdf(self, x: Value) -> Value:
        return np.log(self.rate) - self.rate * x

    def tails(self, x: Value) -> tuple[Value, Value]:
        return log_complement(-self.rate * x), -self.rate * x

    def moment(self, power: Value) -> Value:
        return _gamma_moment(1.0, self.rate, power)

    @cached_property
    def mean(self) -> Value:
        return 1 / self.rate

    @cached_property
    def variance(self) -> Value:
        return np.square(self.mean)


class InverseGamma(Positive):
    """`InverseGamma(shape=, scale=)`: density proportional to x^(-shape-1) exp(-scale / x)."""

    domains = {"shape": POSITIVE, "scale": POSITIVE}
    keywords_only = "Its scale is the rate of the gamma variable 1 / X, and some texts call it the rate."
    deep_tails = True
    shape: Value
    scale: Value

    def sample(self, rng: Rng) -> Value:
        return 1 / (rng.standard_gamma(self.shape, self.size) / self.scale + TINY)

    def sample_between(self, rng: Rng, lower: float, upper: float) -> float:
        scale = float(self.scale)
        x = 1 / (gamma_between(rng, float(self.shape), scale / upper, scale / (lower + TINY)) / scale + TINY)
        return min(max(x, lower), upper) if x > 0 else truncation.sample_between(self, rng, lower, upper)

    def log_pdf(self, x: Value) -> Value:
        kernel = where(x > 0, -(self.shape + 1) * np.log(x) - np.divide(self.scale, x), -inf)
        return kernel + (self.shape * np.log(self.scale) - scipy.special.gammaln(self.shape))

    def log_edge(self, x: Value) -> Value:
        return power_tail(x >= CEILING, self.shape)

    def tails(self, x: Value) -> tuple[Value, Value]:
        gamma = np.divide(self.scale, x)
        return log_upper_gamma(self.shape, gamma), log_lower_gamma(self.shape, gamma)

    def moment(self, power: Value) -> Value:
        return _gamma_moment(self.shape, self.scale, -power)

    @cached_property
    def mean(self) -> Value:
        return where(self.shape > 1, self.scale / np.maximum(self.shape - 1, 1e-16), inf)

    @cached_property
    def variance(self) -> Value:
        return where(self.shape > 2, np.square(self.mean) / np.maximum(self.shape - 2, 1e-16), inf)

    def narrowed(self, reach: float) -> Distribution:
        shape = np.maximum(self.shape, 1)
        scale = shape * self.scale / self.shape * where(self.shape < 1, reach / 2, 1)
        return InverseGamma(shape=shape, scale=scale, size=self.size)


class ScaledInverseChiSquared(InverseGamma):
    """`ScaledInverseChiSquared(df=, scale_squared=)`: df × scale_squared / χ²(df)."""

    domains = {"df": POSITIVE, "scale_squared": POSITIVE}
    keywords_only = "Texts differ on whether they give s or s²; scale_squared is s², on the scale of X itself."

    @staticmethod
    def read(df: Value, scale_squared: Value) -> tuple[Value, Value]:
        return df / 2, df * scale_squared / 2

    def arguments(self) -> dict[str, Value]:
        given = super().arguments()
        return given if "df" in given else {"df": 2 * self.shape, "scale_squared": self.scale / self.shape}


class HalfCauchy(Positive):
    """`HalfCauchy(scale)`: the absolute value of a Cauchy variable centred on 0."""

    domains = {"scale": POSITIVE}
    mean = variance = inf
    scale: Value

    def sample(self, rng: Rng) -> Value:
        return self.scale * np.tan(math.pi / 2 * rng.random(self.size)) + TINY

    def log_pdf(self, x: Value) -> Value:
        return np.log(2 / math.pi / self.scale) - np.log1p((x / self.scale) ** 2)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return np.log(2 / math.pi * np.arctan2(x, self.scale)), np.log(2 / math.pi * np.arctan2(self.scale, x))

    def moment(self, power: Value) -> Value:
        return where(np.abs(power) < 1, np.power(self.scale, power) / np.cos(math.pi / 2 * power), inf)

    def narrowed(self, reach: float) -> Distribution:
        return Exponential(scale=self.scale, size=self.size)


class LogNormal(Positive):
    """`LogNormal(meanlog=, sdlog=)`: log X is normal with that mean and standard deviation."""

    domains = {"meanlog": REAL, "sdlog": POSITIVE}
    keywords_only = "They describe log X, not X, and sdlog is not a variance or a precision."
    deep_tails = True
    meanlog: Value
    sdlog: Value

    def sample(self, rng: Rng) -> Value:
        return np.exp(np.minimum(self.meanlog + self.sdlog * rng.standard_normal(self.size), math.log(HUGE))) + TINY

    def log_pdf(self, x: Value) -> Value:
        z = (np.log(x) - self.meanlog) / self.sdlog
        return where(x > 0, -0.5 * (z * z + LOG_2PI) - np.log(x) - np.log(self.sdlog), -inf)

    def log_edge(self, x: Value) -> Value:
        z = (np.log(x) - self.meanlog) / self.sdlog
        mills = scipy.special.log_ndtr(where(x < 1, z, -z)) + 0.5 * (z * z + LOG_2PI)  # the tail over the height
        return where((x > 0) & ((x <= FLOOR) | (x >= CEILING)), mills + np.log(self.sdlog), 0.0)

    def tails(self, x: Value) -> tuple[Value, Value]:
        z = (np.log(x) - self.meanlog) / self.sdlog
        return scipy.special.log_ndtr(z), scipy.special.log_ndtr(-z)

    def moment(self, power: Value) -> Value:
        return np.exp(power * self.meanlog + (power * self.sdlog) ** 2 / 2)

    @cached_property
    def mean(self) -> Value:
        return np.exp(self.meanlog + self.sdlog**2 / 2)

    @cached_property
    def variance(self) -> Value:
        return np.expm1(self.sdlog**2) * self.mean**2

    def narrowed(self, reach: float) -> Distribution:
        return LogNormal(meanlog=self.meanlog, sdlog=np.minimum(self.sdlog, reach), size=self.size)


class InverseGaussian(Positive):
    """`InverseGaussian(mean=, shape=)`: variance mean³ / shape. An infinite mean gives Lévy's distribution."""

    domains = {"mean": Domain("positive", POSITIVE.low, inf), "shape": POSITIVE}
    keywords_only = "Some texts give the dispersion, which is 1 / shape."
    vectorised = False
    shape: Value

    def sample(self, rng: Rng) -> Value:
        return inverse_gaussian_draw(rng, float(self.mean), float(self.shape))

    def log_pdf(self, x: Value) -> Value:
        kernel = -1.5 * np.log(x) - np.divide(self.shape * (x / self.mean - 1) ** 2, 2 * x)
        return where(x > 0, kernel + 0.5 * (np.log(self.shape) - LOG_2PI), -inf)

    def tails(self, x: Value) -> tuple[Value, Value]:
        root = np.sqrt(np.divide(self.shape, x))
        z = root * (x / self.mean - 1)
        extra = 2 * self.shape / self.mean + scipy.special.log_ndtr(-root * (x / self.mean + 1))
        right = scipy.special.log_ndtr(-z)
        return np.logaddexp(scipy.special.log_ndtr(z), extra), right + log_complement(extra - right)

    def moment(self, power: Value) -> Value:
        ratio = np.clip(self.shape / self.mean, TINY, 1e9)  # beyond this, SciPy's Bessel function is NaN
        bessel = scipy.special.kve(power - 0.5, ratio) / scipy.special.kve(0.5, ratio)
        return where(self.mean < inf, np.power(self.mean, power) * bessel, _gamma_moment(0.5, self.shape / 2, -power))

    @cached_property
    def variance(self) -> Value:
        return np.power(self.mean, 3.0) / self.shape


def inverse_gaussian_draw(rng: Rng, mean: float, shape: float) -> float:
    """Michael, Schucany and Haas (1976), arranged so that nothing cancels when the mean is huge."""
    w = rng.standard_normal() ** 2 / (2 * shape)
    x = 1 / (1 / mean + w + math.sqrt(w) * math.sqrt(w + 2 / mean) + TINY)
    return x + TINY if rng.random() * (1 + x / mean) <= 1 else mean * (mean / x)
