"""Linear regression. Data: simulated; see data/README.md."""

import numpy as np

import gibbs
from gibbs import Conditional, Gamma, Joint, MultivariateNormal, Normal

from . import linear
from .common import Positive, Real, shipped, spread_of


def coefficients(
    tau: float, xtx: gibbs.Matrix, xty: gibbs.Vector, mean0: gibbs.Vector, sd0: gibbs.Vector, centring: gibbs.Matrix
) -> MultivariateNormal:
    centred = MultivariateNormal(potential=tau * xty + mean0 / sd0**2, precision=tau * xtx + np.eye(len(xtx)) / sd0**2)
    return linear.uncentred(centred, centring)


class Regression(gibbs.Model):
    """Linear regression: all the coefficients in one block.

    With y ~ N(Xβ, precision τ), each β ~ N(m, sd0²) and τ ~ Gamma(a, b), the terms in β are

        exp(-β'(τX'X + I / sd0²)β / 2 + β'(τX'y + m / sd0²))

    which is normal with precision τX'X + I / sd0² and potential (precision times mean) τX'y + m / sd0². Drawn
    together, correlated coefficients don't slow the chain. Then τ ~ Gamma(a + n/2, b + |y - Xβ|² / 2).

    m is mu0 for the intercept, and 0 for the slopes. If `centred`, all this holds for the covariates less their
    means, and the intercept is then moved back to where they are 0.
    """

    y: gibbs.Vector = shipped("regression.csv", 0)
    x: linear.Covariates = shipped("regression.csv", range(1, 11))
    intercept: bool = True  # it is beta[0]
    centred: bool = False
    mu0: Real = 0
    sd0: linear.Scales = 10
    a: Positive = 1
    b: Positive = 1

    same_length = ["y", "x"]
    joint = Joint(
        beta=lambda mean0, root0: MultivariateNormal(mean=mean0, precision_root=root0),
        tau=lambda a, b: Gamma(shape=a, rate=b),
        y=lambda design, beta, tau: Normal(mean=design @ beta, precision=tau),
        xty=lambda centred_design, y: centred_design.T @ y,  # computed once, unless y has gaps
        sigma=lambda tau: tau**-0.5,
    )
    conditionals = [
        Conditional("beta", coefficients),
        Conditional(
            "tau",
            lambda y, design, beta, a, b: Gamma(shape=a + len(y) / 2, rate=b + np.sum((y - design @ beta) ** 2) / 2),
        ),
    ]
    keep = ["beta", "tau", "sigma"]

    def default_priors(self) -> dict[str, object]:
        """The coefficients' prior follows the scales of y and x, and τ's the residuals of a least-squares fit."""
        seen = ~np.isnan(self.y)
        if not seen.any():
            return {}
        has_intercept = linear.ones_in(self.design).any()
        middle = self.y[seen].mean() * has_intercept
        y, x = self.y[seen] - middle, (self.design - linear.centres_of(self.design, True))[seen]
        x = x / [spread_of(column) for column in x.T]
        fit, _, rank, _ = np.linalg.lstsq(x, y)
        scale = np.sqrt(np.mean(y**2)) if np.ptp(y) else spread_of(self.y)
        noise = np.sum((y - x @ fit) ** 2) / (len(y) - rank) if len(y) > rank else 0
        away = middle - self.mu0 if self.is_set("mu0") else 0
        priors = linear.coefficient_priors(self, self.design, np.hypot(scale, away))
        priors |= {"mu0": middle} if priors else {}
        return priors | {"b": self.a * (noise if noise > 1e-24 * scale**2 else scale**2)}

    @property
    def design(self) -> gibbs.Matrix:
        return linear.design_matrix(self.x, self.intercept)

    @property
    def centred_design(self) -> gibbs.Matrix:
        return self.design - linear.centres_of(self.design, self.centred)

    @property
    def xtx(self) -> gibbs.Matrix:
        return self.centred_design.T @ self.centred_design

    @property
    def centring(self) -> gibbs.Matrix:
        return linear.centring_matrix(self.design, self.centred)

    @property
    def mean0(self) -> gibbs.Vector:
        return self.mu0 * linear.ones_in(self.design)

    @property
    def root0(self) -> gibbs.Matrix:
        return linear.root_given(self.design, self.centred, self.sd0)
