"""Logistic regression with random effects. Data: seed germination, from Crowder (1978)."""

from typing import Self

import numpy as np
import scipy
from pydantic import model_validator

import gibbs
from gibbs import Binomial, Conditional, Gamma, Joint, Metropolis, MultivariateNormal, Newton, Normal, Slice

from . import linear
from .common import Positive, optional_columns

SEEDS = [39, 62, 81, 51, 39, 6, 74, 72, 51, 79, 13, 16, 30, 28, 45, 4, 12, 41, 30, 51, 7]  # on each plate

PLAIN = Joint(
    beta=lambda root0: MultivariateNormal(mean=np.zeros(len(root0)), precision_root=root0),
    successes=lambda trials, design, beta: Binomial(trials, logit=design @ beta),
)
GROUPED = PLAIN.replace(
    tau=lambda a, b: Gamma(shape=a, rate=b),
    u=lambda tau, groups: Normal(mean=0, precision=tau, size=groups),
    successes=lambda trials, design, beta, u, group: Binomial(trials, scipy.special.expit(design @ beta + u[group])),
    sigma=lambda tau: tau**-0.5,
)


class Logistic(gibbs.Model):
    """Seeds germinating on 21 plates: Metropolis within Gibbs.

    Successes are Binomial(trials, p), with logit p = x'β + u[group], u ~ N(0, precision τ), β ~ N(0, sd0²)
    and τ ~ Gamma(a, b). Only τ is conjugate: it is Gamma(a + J/2, b + Σu² / 2) for J groups. The logistic
    terms fit no family, so β takes a slice step and u a Metropolis step. The effects u are independent given the
    rest, so they all move at once.

    If `centred`, the intercept's prior is for the covariates at their means. Covariates far from 0 tie their
    slopes to the intercept, so a Newton step then moves them together, and against u.

    On your own data, `trials` is 1 unless you give it. With no `group` there are no effects u: that is plain
    logistic regression, and the Newton step is all it needs.
    """

    successes: gibbs.Counts = [10, 23, 23, 26, 17, 5, 53, 55, 32, 46, 10, 8, 10, 8, 23, 0, 3, 22, 15, 32, 3]
    trials: gibbs.Counts = [1]
    # The type of seed, the root extract, and their product.
    x: linear.Covariates = [[0, 0, 0]] * 5 + [[0, 1, 0]] * 6 + [[1, 0, 0]] * 5 + [[1, 1, 1]] * 5
    group: gibbs.Labels | None = None
    intercept: bool = True  # it is beta[0]
    centred: bool = False
    sd0: linear.Scales = 10
    a: Positive = 1
    b: Positive = 0.1

    same_length = ["successes", "x"]
    _plates = optional_columns(lambda: {"trials": SEEDS, "group": range(21)})

    @property
    def joint(self) -> Joint:
        return PLAIN if self.group is None else GROUPED

    @property
    def keep(self) -> list[str]:
        return ["beta"] if self.group is None else ["beta", "sigma", "u"]

    @property
    def conditionals(self) -> list[gibbs.Step]:
        if self.group is None:
            return [Newton("beta")]
        steps: list[gibbs.Step] = [
            Slice("beta"),
            Metropolis("u"),
            Conditional("tau", lambda u, a, b: Gamma(shape=a + len(u) / 2, rate=b + np.sum(u**2) / 2)),
        ]
        return [*steps, Newton(("beta", "u"))] if self.centred else steps

    def default_priors(self) -> dict[str, object]:
        """Each coefficient's prior follows the scale of its covariate. The effects u have no units."""
        return linear.coefficient_priors(self, self.design)

    @model_validator(mode="after")
    def _columns_fit(self) -> Self:
        if self.group is not None and len(self.group) != len(self.x):
            raise ValueError(f"group needs a label for each of the {len(self.x)} rows, but has {len(self.group)}")
        if self.group is None and self.has_own_tau_prior:
            raise ValueError("a and b are the prior of the groups' precision, so they need a `group`")
        linear.check_trials(self.successes, self.trials)
        return self

    @property
    def has_own_tau_prior(self) -> bool:
        return (self.a, self.b) != (Logistic.model_fields["a"].default, Logistic.model_fields["b"].default)

    @property
    def design(self) -> gibbs.Matrix:
        return linear.design_matrix(self.x, self.intercept)

    @property
    def groups(self) -> int:
        return 0 if self.group is None else int(self.group.max()) + 1

    @property
    def root0(self) -> gibbs.Matrix:
        return linear.root_given(self.design, self.centred, self.sd0)
