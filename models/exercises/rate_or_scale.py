"""One slip in the store model."""

import gibbs
from gibbs import (
    Conditional,
    Exponential,
    Gamma,
    Joint,
    Poisson,
)
from gibbs.course import FindTheBug


class Store(gibbs.Model):
    week1: int = 500
    b: float = 4

    joint = Joint(
        lam=lambda b: Gamma(shape=2, rate=b),
        theta=lambda lam: Exponential(rate=lam),
        week1=lambda theta: Poisson(7 * theta),
    )
    conditionals = [
        Conditional("theta", lambda week1, lam: Gamma(shape=week1 + 1, rate=lam + 7)),
        Conditional("lam", lambda theta, b: Gamma(shape=3, rate=theta + b)),
    ]


exercise = FindTheBug(
    "The store's estimate is far too low.\nOne conditional has a bug. Fix it.",
    level=1,
    model=Store,
    vary=lambda rng: {"week1": rng.integers(200, 800), "b": rng.integers(20, 60) / 10},
    bugs={"rate=theta + b": "scale=theta + b"},
)
