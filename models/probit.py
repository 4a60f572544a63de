"""Probit regression, by the method of Albert and Chib (1993). Data: Pima women; see data/README.md."""

from math import inf
from typing import Any

import numpy as np
from pydantic import field_validator

import gibbs
from gibbs import Bernoulli, Conditional, Joint, MultivariateNormal, Normal, Truncated

from .common import Flags, Positive, design_matrix, shipped


class Probit(gibbs.Model):
    """Probit regression: latent data turn a hard likelihood into a normal one.

    P(y = 1) = Φ(x'β) is the same as saying that y = 1 when a latent z ~ N(x'β, 1) is positive. Given z, this
    is linear regression with known variance, so β is normal with precision X'X + I / sd0² and potential X'z.
    Given β, each z is normal, truncated to the side of 0 that its y dictates.
    """

    y: Flags = shipped("probit.csv", 0)
    x: gibbs.Matrix = shipped("probit.csv", range(2, 9))
    intercept: bool = True  # it is beta[0]
    sd0: Positive = 5

    same_length = ["y", "x"]
    joint = Joint(
        beta=lambda design, sd0: Normal(mean=0, sd=sd0, size=design.shape[1]),
        z=lambda design, beta: Normal(mean=design @ beta, sd=1),
        y=lambda z: Bernoulli(z > 0),
    )
    conditionals = [
        Conditional("z", lambda design, beta, lower, upper: Truncated(Normal(mean=design @ beta, sd=1), lower, upper)),
        Conditional(
            "beta", lambda design, z, precision: MultivariateNormal(potential=design.T @ z, precision=precision)
        ),
    ]
    keep = ["beta"]

    @field_validator("y")
    @classmethod
    def _no_gaps(cls, y: Any) -> Any:
        # An imputed y and its z would pin each other, and the chain could not move.
        return gibbs.refuse_entries(y, np.isnan(y), "a row with no response says nothing about beta, so drop it")

    @property
    def design(self) -> Any:
        return design_matrix(self.x, self.intercept)

    @property
    def lower(self) -> Any:
        return np.where(self.y == 1, 0, -inf)

    @property
    def upper(self) -> Any:
        return np.where(self.y == 1, inf, 0)

    @property
    def precision(self) -> Any:
        return self.design.T @ self.design + np.eye(self.design.shape[1]) / self.sd0**2
