"""Poisson regression. Data: car insurance claims; see data/README.md."""

from typing import Annotated

import numpy as np
from pydantic import ValidationInfo, field_validator

import gibbs
from gibbs import Joint, MultivariateNormal, Newton, Poisson

from . import linear
from .common import Complete, Positives, Real, optional_columns, read, shipped


class PoissonRegression(gibbs.Model):
    """Insurance claims per policyholder: an offset, and a proposal from Newton's method.

    Each count is Poisson with mean m = exposure × exp(x'β), so log(exposure) is a covariate whose coefficient
    is fixed at 1, and exp(β) is a ratio of rates. With β ~ N(0, sd0²), the log of its conditional is

        y'Xβ - Σm - |β|² / (2 sd0²)

    which fits no family. But it is concave, with gradient X'(y - m) - β / sd0² and curvature
    X' diag(m) X + I / sd0². The normal that matches those at the current β is a good proposal for all the
    coefficients at once, and a Metropolis-Hastings test makes the step exact.

    The intercept's prior mean is mu0. On your own data, `exposure` is 1 unless you give it.
    """

    y: gibbs.Counts = shipped("poisson.csv", 0)
    x: linear.Covariates = shipped("poisson.csv", range(2, 7))  # three districts, engine size and age
    exposure: Annotated[Positives, Complete] = [1]
    intercept: bool = True  # it is beta[0]
    centred: bool = False
    mu0: Real = 0
    sd0: linear.Scales = 10

    same_length = ["y", "x"]
    _policyholders = optional_columns(lambda: {"exposure": read("poisson.csv", 1)})
    joint = Joint(
        beta=lambda mean0, root0: MultivariateNormal(mean=mean0, precision_root=root0),
        y=lambda offset, design, beta: Poisson(log_mean=offset + design @ beta),
    )
    conditionals = [Newton("beta")]

    def default_priors(self) -> dict[str, object]:
        """Each slope's prior follows the scale of its covariate, and the intercept's is at the overall rate."""
        seen = ~np.isnan(self.y)
        priors = linear.coefficient_priors(self, self.design)
        if priors and seen.any():
            priors["mu0"] = np.log(max(self.y[seen].sum(), 0.5) / np.exp(self.offset[seen]).sum())
        return priors

    @field_validator("exposure")
    @classmethod
    def _one_for_each_row(cls, exposure: gibbs.Vector, info: ValidationInfo) -> gibbs.Vector:
        if "y" in info.data and len(exposure) not in (1, rows := len(info.data["y"])):
            raise ValueError(f"it must be one number, or one for each of the {rows} rows")
        return exposure

    @property
    def offset(self) -> gibbs.Vector:
        return np.log(self.exposure) + np.zeros(len(self.y))

    @property
    def design(self) -> gibbs.Matrix:
        return linear.design_matrix(self.x, self.intercept)

    @property
    def mean0(self) -> gibbs.Vector:
        return self.mu0 * linear.ones_in(self.design)

    @property
    def root0(self) -> gibbs.Matrix:
        return linear.root_given(self.design, self.centred, self.sd0)
