"""Logistic regression, by the method of Polson, Scott and Windle (2013). Data: Pima women; see data/README.md."""

from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

import gibbs
from gibbs import Binomial, Conditional, Joint, MultivariateNormal, PolyaGamma

from . import linear
from .common import Complete, shipped


def coefficients(
    omega: gibbs.Vector, xtk: gibbs.Vector, centred_design: gibbs.Matrix, sd0: gibbs.Vector, centring: gibbs.Matrix
) -> MultivariateNormal:
    precision = (centred_design.T * omega) @ centred_design + np.eye(len(xtk)) / sd0**2
    return linear.uncentred(MultivariateNormal(potential=xtk, precision=precision), centring)


class PolyaGammaLogistic(gibbs.Model):
    """Logistic regression: an extra variable that makes the coefficients normal.

    With η = x'β and κ = successes - trials / 2, a row's likelihood is proportional to e^(κη) / cosh(η/2)^trials.
    Add ω ~ PG(trials, η) to the joint. Nothing depends on it, so β's posterior is as it was. But its density is
    cosh(η/2)^trials e^(-ωη²/2) times a function of ω alone, and the cosh cancels, which leaves

        exp(κη - ωη² / 2)

    So with β ~ N(0, sd0²), its conditional is normal with precision X' diag(ω) X + I / sd0² and potential X'κ.
    If `centred`, that holds for the covariates less their means, as in the linear regression.
    """

    successes: gibbs.Counts = shipped("probit.csv", 0)
    x: linear.Covariates = shipped("probit.csv", range(2, 9))
    trials: Annotated[gibbs.Counts, Complete] = [1]
    intercept: bool = True  # it is beta[0]
    centred: bool = False
    sd0: linear.Scales = 10

    same_length = ["successes", "x"]
    joint = Joint(
        beta=lambda root0: MultivariateNormal(mean=np.zeros(len(root0)), precision_root=root0),
        successes=lambda trials, design, beta: Binomial(trials, logit=design @ beta),
        omega=lambda trials, design, beta: PolyaGamma(trials, design @ beta),
        xtk=lambda centred_design, successes, trials: centred_design.T @ (successes - trials / 2),
    )
    conditionals = [
        Conditional("omega", lambda trials, design, beta: PolyaGamma(trials, design @ beta)),
        Conditional("beta", coefficients),
    ]
    keep = ["beta"]

    def default_priors(self) -> dict[str, object]:
        """Each coefficient's prior follows the scale of its covariate."""
        return linear.coefficient_priors(self, self.design)

    @model_validator(mode="after")
    def _successes_fit_the_trials(self) -> Self:
        linear.check_trials(self.successes, self.trials)
        gibbs.refuse_entries(self.trials, self.trials == 0, "a row with no trials says nothing about beta, so drop it")
        return self

    @property
    def design(self) -> gibbs.Matrix:
        return linear.design_matrix(self.x, self.intercept)

    @property
    def centred_design(self) -> gibbs.Matrix:
        return self.design - linear.centres_of(self.design, self.centred)

    @property
    def centring(self) -> gibbs.Matrix:
        return linear.centring_matrix(self.design, self.centred)

    @property
    def root0(self) -> gibbs.Matrix:
        return linear.root_given(self.design, self.centred, self.sd0)
