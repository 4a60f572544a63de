"""The normal model, with a variance."""

import numpy as np

import gibbs
from gibbs import (
    Conditional,
    InverseGamma,
    Joint,
    Normal,
)
from gibbs.course import WriteConditionals


class Heights(gibbs.Model):
    y: gibbs.Vector = [170, 165]
    m: float = 170
    v: float = 100

    joint = Joint(
        mu=lambda m, v: Normal(mean=m, var=v),
        sigma2=lambda: InverseGamma(shape=2, scale=50),
        y=lambda mu, sigma2: Normal(mean=mu, var=sigma2),
    )
    conditionals = [
        Conditional(
            "mu",
            lambda y, m, v, sigma2: Normal(
                mean=(m * sigma2 + v * y.sum()) / (sigma2 + v * len(y)), precision=1 / v + len(y) / sigma2
            ),
        ),
        Conditional("sigma2", lambda y, mu: InverseGamma(shape=2 + len(y) / 2, scale=50 + np.sum((y - mu) ** 2) / 2)),
    ]


exercise = WriteConditionals(
    "Heights, with unknown mean and variance.\nWrite both full conditionals. Complete the square for mu.",
    level=2,
    model=Heights,
    vary=lambda rng: {
        "y": rng.integers(150, 195, rng.integers(4, 9)),
        "m": rng.integers(160, 180),
        "v": rng.integers(50, 200),
    },
)
