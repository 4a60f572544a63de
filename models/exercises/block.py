"""Two coefficients in one block."""

import numpy as np

import gibbs
from gibbs import Conditional, Joint, MultivariateNormal, Normal
from gibbs.course import WriteConditionals


class Ridge(gibbs.Model):
    y: gibbs.Vector = [2.1, 2.9, 4.2]
    x: gibbs.Matrix = [[1, 8], [1, 10], [1, 12]]
    sd: float = 2

    joint = Joint(
        beta=lambda: Normal(mean=0, sd=10, size=2),
        y=lambda x, beta, sd: Normal(mean=x @ beta, sd=sd),
    )
    conditionals = [
        Conditional(
            "beta",
            lambda x, y, sd: MultivariateNormal(potential=x.T @ y / sd**2, precision=x.T @ x / sd**2 + np.eye(2) / 100),
        ),
    ]


exercise = WriteConditionals(
    "A block for a line.\nWrite beta's conditional as one MultivariateNormal. `potential=` is precision times mean.",
    level=2,
    model=Ridge,
    vary=lambda rng: {
        "y": rng.normal(25, 3, 5).round(1),
        "x": np.column_stack([np.ones(5), rng.integers(8, 15, 5)]),
        "sd": rng.integers(15, 40) / 10,
    },
)
