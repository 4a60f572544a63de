"""Weibull regression. Data: the Veterans' Administration lung cancer trial; see data/README.md."""

from math import inf
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import model_validator

import gibbs
from gibbs import Block, Censored, Gamma, Joint, MultivariateNormal, Weibull

from . import linear
from .common import Complete, Flags, Positive, Positives, Real, optional_columns, read, shipped


class Survival(gibbs.Model):
    """Days survived with lung cancer: censoring in the likelihood, and a block with no closed form.

    A lifetime is Weibull with shape k and scale exp(x'β), so a unit of a covariate multiplies it by exp(β), and
    the hazard by exp(-kβ). With H = (time / scale)^k, a death has the density kHe^(-H) / time. A censored time
    says only that the lifetime was longer, which has the probability e^(-H). `Censored` gives each row its own
    kind of term, so unlike in `lifetimes` there is nothing to fill in.

    With β ~ N(0, sd0²) and k ~ Gamma(a, b), neither conditional fits a family, since both sit inside H. They
    move as one block, whose covariance the burn-in learns.

    The intercept is beta[0], and its prior mean is mu0. On your own data, `x` is optional.
    """

    time: Annotated[Positives, Complete] = shipped("survival.csv", 0)
    censored: Annotated[Flags, Complete] = shipped("survival.csv", 1)  # 1 if it had not ended
    x: linear.Covariates | None = None
    centred: bool = False
    mu0: Real = 0
    sd0: linear.Scales = 10
    a: Positive = 1
    b: Positive = 0.2

    intercept: ClassVar[bool] = True  # so a formula adds none
    same_length = ["time", "censored"]
    _treatment_fitness_age = optional_columns(lambda: {"x": read("survival.csv", range(2, 5))})
    joint = Joint(
        beta=lambda mean0, root0: MultivariateNormal(mean=mean0, precision_root=root0),
        shape=lambda a, b: Gamma(shape=a, rate=b),
        time=lambda shape, design, beta, limit: Censored(
            Weibull(shape=shape, scale=np.exp(design @ beta)), upper=limit
        ),
    )
    conditionals = [Block(("beta", "shape"))]

    def default_priors(self) -> dict[str, object]:
        """Each slope's prior follows the scale of its covariate, and the intercept's is at the time per death."""
        priors = linear.coefficient_priors(self, self.design)
        return priors and priors | {"mu0": np.log(self.time.sum() / np.sum(self.censored == 0))}

    @model_validator(mode="after")
    def _rows_are_usable(self) -> Self:
        if len(self.design) != len(self.time):
            raise ValueError(f"x needs a row for each of the {len(self.time)} times, but has {len(self.design)}")
        if self.censored.all():
            raise ValueError("every time is censored, so only the prior would limit the lifetimes. 0 marks a death")
        return self

    @property
    def limit(self) -> gibbs.Vector:
        return np.where(self.censored == 1, self.time, inf)

    @property
    def design(self) -> gibbs.Matrix:
        return np.ones((len(self.time), 1)) if self.x is None else linear.design_matrix(self.x, intercept=True)

    @property
    def mean0(self) -> gibbs.Vector:
        return self.mu0 * linear.ones_in(self.design)

    @property
    def root0(self) -> gibbs.Matrix:
        return linear.root_given(self.design, self.centred, self.sd0)
