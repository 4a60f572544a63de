"""Families on the integers."""

from functools import cached_property
from math import inf
from typing import ClassVar

import numpy as np
import scipy

from gibbs.distributions.base import ABSENT, Distribution
from gibbs.distributions.domains import (
    BOUND,
    COUNT,
    INTEGER,
    LOG_WEIGHT,
    MEAN_COUNT,
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    Domain,
    vector,
)
from gibbs.distributions.numerics import (
    entry_at,
    log_factorial,
    log_lower_gamma,
    log_upper_gamma,
    passing,
    relative_weights,
    where,
)
from gibbs.types import Array, Floats, Rng, Value


class Poisson(Distribution):
    """`Poisson(mean)`, or `Poisson(log_mean=)`."""

    domains = {"mean": MEAN_COUNT, "log_mean": Domain("at most 41.4", -inf, 41.4)}
    parameters = {"mean": 0, "log_mean": 0}
    one_of = (("mean", "log_mean"),)
    spelt_back = ("mean",)
    discrete = deep_tails = True
    log_mean: Value | None  # kept, if given, because the mean can underflow while its log is exact

    @staticmethod
    def read(mean: Value = ABSENT, log_mean: Value = ABSENT) -> tuple[Value, Value]:
        return mean if log_mean is None else np.exp(log_mean), log_mean

    def sample(self, rng: Rng) -> Value:
        return rng.poisson(self.mean, self.size)

    def log_pdf(self, x: Value) -> Value:
        return _times_log(x, self.mean, self.log_mean) - self.mean - log_factorial(x)

    def tails(self, x: Value) -> tuple[Value, Value]:
        shape = np.maximum(x, 0.0) + 1
        return log_upper_gamma(shape, self.mean), log_lower_gamma(shape, self.mean)

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, inf

    @cached_property
    def variance(self) -> Value:
        return self.mean


class Binomial(Distribution):
    """`Binomial(n, p)`: the number of successes in n trials. `logit=` gives the log odds in place of p."""

    domains = {"n": COUNT, "p": PROBABILITY, "logit": BOUND}
    parameters = {"n": 0, "p": 0, "logit": 0}
    one_of = (("p", "logit"),)
    spelt_back = ("n", "p")
    discrete = True
    n: Value
    p: Value
    logit: Value | None  # kept, if given, because p can round to 0 or 1 while its log odds are exact

    @staticmethod
    def read(n: Value, p: Value = ABSENT, logit: Value = ABSENT) -> tuple[Value, Value, Value]:
        return n, p if logit is None else scipy.special.expit(logit), logit

    def sample(self, rng: Rng) -> Value:
        return rng.binomial(np.int64(self.n), self.p, self.size)

    def log_pdf(self, x: Value) -> Value:
        ways = log_factorial(self.n) - log_factorial(x) - log_factorial(self.n - x)
        return ways + _log_outcomes(x, self.n - x, self.p, self.logit)

    def tails(self, x: Value) -> tuple[Value, Value]:
        a, b = x + 1, self.n - x
        return np.log(scipy.special.betaincc(a, b, self.p)), np.log(scipy.special.betainc(a, b, self.p))

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, self.n

    @cached_property
    def mean(self) -> Value:
        return self.n * self.p

    @cached_property
    def variance(self) -> Value:
        return self.mean * (1 - self.p)


class Bernoulli(Distribution):
    """`Bernoulli(p)` or `Bernoulli(logit=)`: 1 with probability p, else 0. A condition, such as `z > 0`, may be p."""

    domains = {"p": PROBABILITY, "logit": BOUND}
    parameters = {"p": 0, "logit": 0}
    one_of = (("p", "logit"),)
    spelt_back = ("p",)
    discrete = True
    p: Value
    logit: Value | None

    @staticmethod
    def read(p: Value = ABSENT, logit: Value = ABSENT) -> tuple[Value, Value]:
        return p if logit is None else scipy.special.expit(logit), logit

    def sample(self, rng: Rng) -> Value:
        return rng.random(self.size) < self.p

    def log_pdf(self, x: Value) -> Value:
        return _log_outcome(x, self.p, self.logit)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return np.log1p(-self.p), np.log(self.p)

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, 1.0

    @cached_property
    def mean(self) -> Value:
        return self.p

    @cached_property
    def variance(self) -> Value:
        return self.p * (1 - self.p)


class NegativeBinomial(Distribution):
    """`NegativeBinomial(n=, p= or mean=)`: failures before the nth success, when a success has chance p."""

    domains = {"n": POSITIVE, "p": Domain("above 0 and at most 1", POSITIVE.low, 1.0), "mean": MEAN_COUNT}
    parameters = {"n": 0, "p": 0}
    one_of: ClassVar[tuple[tuple[str, ...], ...]] = (("p", "mean"),)
    keywords_only = "Texts differ: here it counts failures before the nth success, with mean n (1 - p) / p."
    discrete = True
    n: Value
    p: Value

    @staticmethod
    def read(n: Value, p: Value = ABSENT, mean: Value = ABSENT) -> tuple[Value, Value]:
        return n, p if mean is None else n / (n + mean)

    def sample(self, rng: Rng) -> Value:
        return rng.negative_binomial(self.n, self.p, self.size)

    def log_pdf(self, x: Value) -> Value:
        ways = -np.log(x + self.n) - scipy.special.betaln(self.n, x + 1)
        return ways + self.n * np.log(self.p) + scipy.special.xlog1py(x, -self.p)

    def tails(self, x: Value) -> tuple[Value, Value]:
        a, b = self.n, x + 1
        return np.log(scipy.special.betainc(a, b, self.p)), np.log(scipy.special.betaincc(a, b, self.p))

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, inf

    @cached_property
    def mean(self) -> Value:
        return self.n * (1 - self.p) / self.p

    @cached_property
    def variance(self) -> Value:
        return self.mean / self.p


class DiscreteUniform(Distribution):
    """`DiscreteUniform(lower, upper)`: each integer from lower to upper, both included."""

    domains = {"lower": INTEGER, "upper": INTEGER}
    rule = "lower must not exceed upper"
    discrete = True
    lower: Value
    upper: Value

    def consistent(self) -> Value:
        return self.lower <= self.upper

    def sample(self, rng: Rng) -> Value:
        return self.lower + np.floor((self.upper - self.lower + 1) * rng.random(self.size))

    def log_pdf(self, x: Value) -> Value:
        return -np.log(self.upper - self.lower + 1)

    def tails(self, x: Value) -> tuple[Value, Value]:
        return np.log(x - self.lower + 1) + self.log_pdf(x), np.log(self.upper - x) + self.log_pdf(x)

    def bounds(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    @cached_property
    def mean(self) -> Value:
        return (self.lower + self.upper) / 2

    @cached_property
    def variance(self) -> Value:
        return ((self.upper - self.lower + 1) ** 2 - 1) / 12


class Categorical(Distribution):
    """`Categorical(p= or logits=)`: an index from 0, by weights along the last axis that need not sum to 1."""

    domains = {"p": vector(NON_NEGATIVE), "logits": vector(LOG_WEIGHT)}
    parameters = {"weights": 1, "logits": 1}
    one_of = (("p", "logits"),)
    spelt_back = ("p",)
    keywords_only = "p holds weights and logits holds their logs."
    rule = "some category must have a positive weight"
    discrete = True
    weights: Floats
    logits: Floats | None  # kept, if given, because a weight can underflow while its log is exact

    @staticmethod
    def read(p: Floats = ABSENT, logits: Floats = ABSENT) -> tuple[Value, Value]:
        return p if logits is None else relative_weights(logits), logits

    def consistent(self) -> Value:
        total = self.weights.sum(axis=-1)
        return (0 < total) & (total < inf)

    def sample(self, rng: Rng) -> Value:
        return passing(self.weights, rng.random(self.size))

    def log_pdf(self, x: Value) -> Value:
        return _log_weight(self.weights, self.logits, x) - np.log(self.weights.sum(axis=-1))

    def tails(self, x: Value) -> tuple[Value, Value]:
        beyond = _offsets(self.weights, x) > 0
        left, right = (self.weights * ~beyond).sum(axis=-1), (self.weights * beyond).sum(axis=-1)
        return np.log(left / (left + right)), np.log(right / (left + right))

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, self.weights.shape[-1] - 1.0

    @cached_property
    def p(self) -> Floats:
        """The probabilities."""
        return self.weights / self.weights.sum(axis=-1, keepdims=True)

    @cached_property
    def mean(self) -> Value:
        return self.p @ np.arange(self.p.shape[-1])

    @cached_property
    def variance(self) -> Value:
        return (self.p * (np.arange(self.p.shape[-1]) - np.expand_dims(self.mean, -1)) ** 2).sum(axis=-1)


def _times_log(x: Value, mean: Value, log_mean: Value | None) -> Value:
    """x log(mean), which is 0 if x is."""
    return scipy.special.xlogy(x, mean) if log_mean is None else where(x == 0, 0.0, x * log_mean)


def _log_outcome(x: Value, p: Value, logit: Value | None) -> Value:
    """log p for a success, and log(1 - p) for a failure."""
    if logit is None:
        return np.log(where(x == 1, p, 1 - p))
    return _log_outcomes(x, 1 - x, p, logit)


def _log_outcomes(successes: Value, failures: Value, p: Value, logit: Value | None) -> Value:
    """The same for several of each. The likelier outcome's log is exact from p, and the other's is |logit| less."""
    if logit is None:
        return scipy.special.xlogy(successes, p) + scipy.special.xlog1py(failures, -p)
    unlikely = where(logit > 0, failures, successes)
    return (successes + failures) * np.log(np.maximum(p, 1 - p)) - where(unlikely == 0, 0.0, unlikely * np.abs(logit))


def _offsets(weights: Floats, x: Value) -> Array:
    """Each category's index, less x."""
    return np.arange(weights.shape[-1]) - np.asarray(x)[..., None]


def _log_weight(weights: Floats, logits: Floats | None, x: Value) -> Value:
    """log weights[x], taken from the logits if there are any."""
    if logits is None:
        return np.log(entry_at(weights, x))
    return entry_at(logits, x) - logits.max(axis=-1)
