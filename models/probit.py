"""Probit regression, by the method of Albert and Chib (1993). Data: Pima women; see data/README.md."""

from math import inf
from typing import Any

import numpy as np
from pydantic import field_validator

import gibbs
from gibbs import Bernoulli, Conditional, Joint, MultivariateNormal, Normal, Truncated

from . import linear
from .common import Flags, shipped


class Probit(gibbs.Model):
    """Probit regression: latent data turn a hard likelihood into a normal one.

    P(y = 1) = Φ(x'β) is the same as saying that y = 1 when a latent z ~ N(x'β, 1) is positive. Given z, this
    is linear regression with known variance, so β is normal with precision P = X'X + I / sd0² and mean P⁻¹X'z.
    P never changes, so its square root and P⁻¹X' are found once. Given β, each z is normal, truncated to the
    side of 0 that its y dictates.
    """

    y: Flags = shipped("probit.csv", 0)
    x: linear.Covariates = shipped("probit.csv", range(2, 9))
    intercept: bool = True  # it is beta[0]
    centred: bool = False  # whether the intercept's prior is for the covariates at their means
    sd0: linear.Scales = 5

    same_length = ["y", "x"]
    joint = Joint(
        beta=lambda root0: MultivariateNormal(mean=np.zeros(len(root0)), precision_root=root0),
        z=lambda design, beta: Normal(mean=design @ beta, sd=1),
        y=lambda z: Bernoulli(z > 0),
    )
    conditionals = [
        Conditional("z", lambda design, beta, lower, upper: Truncated(Normal(mean=design @ beta, sd=1), lower, upper)),
        Conditional("beta", lambda z, fit, root: MultivariateNormal(mean=fit @ z, precision_root=root)),
    ]
    keep = ["beta"]

    def default_priors(self) -> dict[str, object]:
        """Each coefficient's prior follows the scale of its covariate."""
        return linear.coefficient_priors(self, self.design)

    @field_validator("y")
    @classmethod
    def _no_gaps(cls, y: Any) -> Any:
        # An imputed y and its z would pin each other, and the chain could not move.
        return gibbs.refuse_entries(y, np.isnan(y), "a row with no response says nothing about beta, so drop it")

    @property
    def design(self) -> Any:
        return linear.design_matrix(self.x, self.intercept)

    @property
    def lower(self) -> Any:
        return np.where(self.y == 1, 0, -inf)

    @property
    def upper(self) -> Any:
        return np.where(self.y == 1, inf, 0)

    @property
    def root0(self) -> gibbs.Matrix:
        return linear.root_given(self.design, self.centred, self.sd0)

    @property
    def root(self) -> gibbs.Matrix:
        return linear.root_given(self.design, self.centred, self.sd0, weights=1)

    @property
    def fit(self) -> gibbs.Matrix:
        return np.linalg.solve(self.root.T, np.linalg.solve(self.root, self.design.T))
