"""More families of counts: waiting for a success, drawing without replacement, and trials with a random chance."""

from collections.abc import Callable
from functools import cached_property
from math import inf

import numpy as np
import scipy

from gibbs.distributions.base import Distribution
from gibbs.distributions.discrete import NegativeBinomial
from gibbs.distributions.domains import COUNT, POSITIVE, Domain
from gibbs.distributions.numerics import elementwise, log_complement, log_factorial, log_gamma_draw
from gibbs.types import Rng, Value

URN = Domain("a whole number from 0 to 999,999,999", 0.0, 1e9 - 1, whole=True)  # NumPy's limit


class Geometric(NegativeBinomial):
    """`Geometric(p)`: the failures before the first success, from 0, as in R. SciPy counts the success too."""

    domains = {"p": NegativeBinomial.domains["p"]}
    one_of = ()
    keywords_only = ""
    spelt_back = ("p",)
    deep_tails = True

    @staticmethod
    def read(p: Value) -> tuple[Value, Value]:
        return 1.0, p

    def log_pdf(self, x: Value) -> Value:
        return np.log(self.p) + scipy.special.xlog1py(x, -self.p)

    def tails(self, x: Value) -> tuple[Value, Value]:
        right = scipy.special.xlog1py(x + 1, -self.p)
        return log_complement(right), right


class Hypergeometric(Distribution):
    """`Hypergeometric(marked=, unmarked=, draws=)`: the marked items among so many, drawn without replacement."""

    domains = {"marked": URN, "unmarked": URN, "draws": URN}
    keywords_only = "Texts differ on the order, and on whether they give the unmarked items or the total."
    rule = "draws must not exceed marked + unmarked"
    discrete = True

    marked: Value
    unmarked: Value
    draws: Value

    def consistent(self) -> Value:
        return self.draws <= self.marked + self.unmarked

    def sample(self, rng: Rng) -> Value:
        return rng.hypergeometric(np.int64(self.marked), np.int64(self.unmarked), np.int64(self.draws), self.size)

    def log_pdf(self, x: Value) -> Value:
        return _log_hypergeometric(x, self.marked, self.unmarked, self.draws)

    def tails(self, x: Value) -> tuple[Value, Value]:
        (lower, upper), a, b, n = self.bounds(), self.marked, self.unmarked, self.draws
        return _sum_hypergeometric(lower, np.minimum(x, upper), a, b, n), _sum_hypergeometric(
            np.maximum(x + 1, lower), upper, a, b, n
        )

    def bounds(self) -> tuple[Value, Value]:
        return np.maximum(self.draws - self.unmarked, 0.0), np.minimum(self.draws, self.marked)

    @cached_property
    def mean(self) -> Value:
        return self.draws * self.marked / np.maximum(self.marked + self.unmarked, 1)

    @cached_property
    def variance(self) -> Value:
        total = self.marked + self.unmarked
        return self.mean * self.unmarked * (total - self.draws) / np.maximum(total * (total - 1), 1)


class BetaBinomial(Distribution):
    """`BetaBinomial(n, a, b)`: the successes in n trials, whose shared chance is drawn from Beta(a, b)."""

    domains = {"n": COUNT, "a": POSITIVE, "b": POSITIVE}
    vectorised = False
    discrete = True

    n: Value
    a: Value
    b: Value

    def sample(self, rng: Rng) -> Value:
        log_odds = log_gamma_draw(rng, float(self.a)) - log_gamma_draw(rng, float(self.b))
        return rng.binomial(np.int64(self.n), scipy.special.expit(log_odds))

    def log_pdf(self, x: Value) -> Value:
        return _log_beta_binomial(x, self.n, self.a, self.b)

    def tails(self, x: Value) -> tuple[Value, Value]:
        n, a, b = self.n, self.a, self.b
        return _sum_beta_binomial(0.0, np.minimum(x, n), n, a, b), _sum_beta_binomial(np.maximum(x + 1, 0), n, n, a, b)

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, self.n

    @cached_property
    def mean(self) -> Value:
        return self.n * self.a / (self.a + self.b)

    @cached_property
    def variance(self) -> Value:
        total = self.a + self.b
        return self.mean * self.b / total * (total + self.n) / (total + 1)


def _log_choose(n: Value, k: Value) -> Value:
    return log_factorial(n) - log_factorial(k) - log_factorial(n - k)


def _log_hypergeometric(x: Value, marked: Value, unmarked: Value, draws: Value) -> Value:
    return _log_choose(marked, x) + _log_choose(unmarked, draws - x) - _log_choose(marked + unmarked, draws)


def _log_beta_binomial(x: Value, n: Value, a: Value, b: Value) -> Value:
    return _log_choose(n, x) + scipy.special.betaln(x + a, n - x + b) - scipy.special.betaln(a, b)


def _summed(log_pdf: Callable[[Value, Value, Value, Value], Value]) -> Callable[..., Value]:
    """The function that gives log P(first ≤ X ≤ last), for a family with three parameters."""

    @elementwise
    def total(first: float, last: float, a: float, b: float, c: float) -> float:
        if not first <= last:
            return -inf
        logs = np.asarray(log_pdf(np.arange(first, last + 1), a, b, c))
        return float(logs.max() + np.log(np.exp(logs - logs.max()).sum()))

    return total


_sum_hypergeometric, _sum_beta_binomial = _summed(_log_hypergeometric), _summed(_log_beta_binomial)
