"""Moments of a marginal distribution."""

import scipy

from gibbs.course import Compute

from ..beta_binomial import BetaBinomial


def answers(model: BetaBinomial) -> dict[str, tuple[float, float]]:
    x = scipy.stats.betabinom(model.n, model.a, model.b)
    return {"variance": (x.var(), 0.07 * x.var()), "low": (x.cdf(3), 0.03)}


exercise = Compute(
    "A marginal from two conditionals.\nSet `variance` to the variance of x, and `low` to P(x ≤ 3).",
    level=2,
    model=BetaBinomial,
    vary=lambda rng: {"n": rng.integers(10, 20), "a": rng.integers(15, 30) / 10, "b": rng.integers(30, 60) / 10},
    answers=answers,
)
