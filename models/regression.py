"""Linear regression. Data: simulated; see data/README.md."""

from typing import Any

import numpy as np

import gibbs
from gibbs import Conditional, Gamma, Joint, MultivariateNormal, Normal

from .common import Positive, design_matrix, shipped


class Regression(gibbs.Model):
    """Linear regression: all the coefficients in one block.

    With y ~ N(Xβ, precision τ), each β ~ N(0, sd0²) and τ ~ Gamma(a, b), the terms in β are

        exp(-β'(τX'X + I / sd0²)β / 2 + β' τX'y)

    which is normal with precision τX'X + I / sd0² and potential (precision times mean) τX'y. Drawn together,
    correlated coefficients don't slow the chain. Then τ ~ Gamma(a + n/2, b + |y - Xβ|² / 2).
    """

    y: gibbs.Vector = shipped("regression.csv", 0)
    x: gibbs.Matrix = shipped("regression.csv", range(1, 11))
    intercept: bool = True  # it is beta[0]
    sd0: Positive = 10
    a: Positive = 1
    b: Positive = 1

    same_length = ["y", "x"]
    joint = Joint(
        beta=lambda design, sd0: Normal(mean=0, sd=sd0, size=design.shape[1]),
        tau=lambda a, b: Gamma(shape=a, rate=b),
        y=lambda design, beta, tau: Normal(mean=design @ beta, precision=tau),
        xty=lambda design, y: design.T @ y,  # computed once, unless y has gaps
        sigma=lambda tau: tau**-0.5,
    )
    conditionals = [
        Conditional(
            "beta",
            lambda tau, xtx, xty, sd0: MultivariateNormal(
                potential=tau * xty, precision=tau * xtx + np.eye(len(xtx)) / sd0**2
            ),
        ),
        Conditional(
            "tau",
            lambda y, design, beta, a, b: Gamma(shape=a + len(y) / 2, rate=b + np.sum((y - design @ beta) ** 2) / 2),
        ),
    ]
    keep = ["beta", "tau", "sigma"]

    @property
    def design(self) -> Any:
        return design_matrix(self.x, self.intercept)

    @property
    def xtx(self) -> Any:
        return self.design.T @ self.design
