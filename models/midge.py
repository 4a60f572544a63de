"""The semi-conjugate normal model. Data: Grogan and Wirth (1981), as in chapter 6 of Hoff (2009)."""

import numpy as np

import gibbs
from gibbs import Conditional, Gamma, Joint, Normal

from .common import Positive, Real, prior_for_a_mean, spread_of


def mean_given_precision(y: gibbs.Vector, tau: float, mu0: float, sd0: float) -> Normal:
    precision = 1 / sd0**2 + len(y) * tau
    return Normal(mean=(mu0 / sd0**2 + tau * y.sum()) / precision, precision=precision)


class Midge(gibbs.Model):
    """Wing lengths of nine midges: a normal sample with unknown mean and precision.

    With y ~ N(μ, precision τ), μ ~ N(mu0, sd0²) and τ ~ Gamma(a, b), the joint density is proportional to

        exp(-(μ - mu0)² / 2 sd0²) · τ^(a-1) e^(-bτ) · τ^(n/2) exp(-τ Σ(y - μ)² / 2)

    The exponent is quadratic in μ: precisions add, and the mean is the precision-weighted average of mu0 and
    the data. In τ it is a power times an exponential, so a gamma.
    """

    y: gibbs.Vector = [1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08]
    mu0: Real = 1.9
    sd0: Positive = 0.95
    a: Positive = 0.5
    b: Positive = 0.005

    same_length = ["y"]
    joint = Joint(
        mu=lambda mu0, sd0: Normal(mean=mu0, sd=sd0),
        tau=lambda a, b: Gamma(shape=a, rate=b),
        y=lambda mu, tau: Normal(mean=mu, precision=tau),
        sigma=lambda tau: tau**-0.5,
    )
    conditionals = [
        Conditional("mu", mean_given_precision),
        Conditional("tau", lambda y, mu, a, b: Gamma(shape=a + len(y) / 2, rate=b + np.sum((y - mu) ** 2) / 2)),
    ]

    def default_priors(self) -> dict[str, float]:
        """For other data: τ's prior is centred on their precision."""
        return prior_for_a_mean(self, self.y, self.mu0) | {"b": self.a * spread_of(self.y) ** 2}
