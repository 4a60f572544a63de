"""Two slips in a regression."""

import numpy as np

import gibbs
from gibbs import (
    Conditional,
    Gamma,
    Joint,
    Normal,
)
from gibbs.course import FindTheBug


class Slope(gibbs.Model):
    x: gibbs.Vector = [1, 2]
    y: gibbs.Vector = [1, 2]
    b: float = 1

    joint = Joint(
        beta=lambda: Normal(mean=0, sd=2),
        tau=lambda b: Gamma(shape=1, rate=b),
        y=lambda x, beta, tau: Normal(mean=beta * x, precision=tau),
    )
    conditionals = [
        Conditional("beta", lambda x, y, tau: Normal(mean=x @ y / (x @ x + 0.25 / tau), precision=tau * x @ x + 0.25)),
        Conditional("tau", lambda x, y, beta, b: Gamma(shape=1 + len(y) / 2, rate=b + np.sum((y - beta * x) ** 2) / 2)),
    ]


exercise = FindTheBug(
    "A line through the origin, with healthy trace plots.\nThere are two bugs. Fix both.",
    level=2,
    model=Slope,
    vary=lambda rng: {
        "x": rng.integers(1, 50, 6) / 10,
        "y": rng.integers(1, 90, 6) / 10,
        "b": rng.integers(5, 30) / 10,
    },
    bugs={"0.25": "0.5", "len(y) / 2": "(len(y) - 1) / 2"},
)
