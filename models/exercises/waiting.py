"""Exponential waits with a hierarchical prior."""

import gibbs
from gibbs import (
    Conditional,
    Exponential,
    Gamma,
    Joint,
)
from gibbs.course import WriteConditionals


class Waiting(gibbs.Model):
    y: gibbs.Vector = [1.2, 0.4]
    a: float = 2

    joint = Joint(
        b=lambda: Exponential(rate=1),
        rate=lambda a, b: Gamma(shape=a, rate=b),
        y=lambda rate: Exponential(rate=rate),
    )
    conditionals = [
        Conditional("rate", lambda y, a, b: Gamma(shape=a + len(y), rate=b + y.sum())),
        Conditional("b", lambda rate, a: Gamma(shape=1 + a, rate=1 + rate)),
    ]


exercise = WriteConditionals(
    "Waiting for a bus.\nWrite both full conditionals. Take care: b appears twice in the density of `rate`.",
    level=1,
    model=Waiting,
    vary=lambda rng: {"y": rng.integers(1, 200, rng.integers(4, 9)) / 10, "a": rng.integers(11, 50) / 10},
)
