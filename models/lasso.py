"""The Bayesian lasso of Park and Casella (2008). Data: crime in 47 US states; see data/README.md."""

from typing import ClassVar

import numpy as np
from pydantic import field_validator

import gibbs
from gibbs import (
    Conditional,
    Exponential,
    Flat,
    Gamma,
    InverseGamma,
    InverseGaussian,
    Joint,
    MultivariateNormal,
    Normal,
    Raised,
    Reciprocal,
)

from . import linear
from .common import Positive, shipped


def coefficients(ztz: gibbs.Matrix, zty: gibbs.Vector, tau2: gibbs.Vector, sigma2: float) -> MultivariateNormal:
    return MultivariateNormal(potential=zty / sigma2, precision=(ztz + np.diag(1 / tau2)) / sigma2)


def noise(y: gibbs.Vector, fit: gibbs.Vector, theta: gibbs.Vector, tau2: gibbs.Vector) -> InverseGamma:
    squares = np.sum((y - fit) ** 2) + np.sum(theta**2 / tau2)
    return InverseGamma(shape=(len(y) + len(theta)) / 2, scale=squares / 2)


def own_variances(theta: gibbs.Vector, sigma2: float, lam2: float) -> Raised:
    return Raised(InverseGaussian(mean=np.sqrt(lam2 * sigma2) / np.abs(theta), shape=lam2), to=-1)


class Lasso(gibbs.Model):
    """Shrinking 15 slopes: a Laplace prior, written as a mixture of normals.

    With the covariates standardised as Z, y ~ N(μ + Zθ, σ²), and p(μ, σ²) ∝ 1 / σ². Each θ is Laplace with
    rate λ / σ, which is not conjugate. But it is the same as θ ~ N(0, σ²τ²) with τ² ~ Exponential(λ² / 2).

    Given the τ², this is ridge regression: θ has precision (Z'Z + diag(1 / τ²)) / σ² and potential Z'y / σ².
    The terms in one τ² are exp(-θ² / (2σ²τ²) - λ²τ² / 2) / τ, so 1 / τ² is inverse Gaussian with mean λσ / |θ|
    and shape λ². With λ² ~ Gamma(a, b) and p slopes, λ² is Gamma(a + p, b + Στ² / 2).

    No prior has units. `beta` holds the slopes in the covariates' own units, and μ is the fit at their means.
    """

    y: gibbs.Vector = shipped("crime.csv", 0)
    x: linear.Varying = shipped("crime.csv", range(1, 16))
    a: Positive = 1
    b: Positive = 0.1

    intercept: ClassVar[bool] = True  # so a formula adds none
    same_length = ["y", "x"]
    joint = Joint(
        lam2=lambda a, b: Gamma(shape=a, rate=b),
        tau2=lambda lam2, ztz: Exponential(rate=lam2 / 2, size=len(ztz)),
        sigma2=lambda: Reciprocal(),
        theta=lambda sigma2, tau2: Normal(mean=0, var=sigma2 * tau2),
        mu=lambda: Flat(),
        fit=lambda mu, z, theta: mu + z @ theta,
        y=lambda fit, sigma2: Normal(mean=fit, var=sigma2),
        zty=lambda z, y: z.T @ (y - y.mean()),  # Z's columns sum to 0, so μ drops out
        beta=lambda theta, sds: theta / sds,
        sigma=lambda sigma2: np.sqrt(sigma2),
        lam=lambda lam2: np.sqrt(lam2),
    )
    conditionals = [
        Conditional("theta", coefficients),
        Conditional("mu", lambda y, sigma2: Normal(mean=y.mean(), var=sigma2 / len(y))),
        Conditional("sigma2", noise),
        Conditional("tau2", own_variances),
        Conditional("lam2", lambda tau2, a, b: Gamma(shape=a + len(tau2), rate=b + tau2.sum() / 2)),
    ]
    keep = ["beta", "mu", "sigma", "lam"]

    @field_validator("y")
    @classmethod
    def _posterior_is_proper(cls, y: gibbs.Vector) -> gibbs.Vector:
        if len(np.unique(y[~np.isnan(y)])) < 2:
            raise ValueError("it needs at least two different values, or the posterior is improper")
        return y

    @property
    def z(self) -> gibbs.Matrix:
        return linear.standardised(self.x)

    @property
    def ztz(self) -> gibbs.Matrix:
        return self.z.T @ self.z

    @property
    def sds(self) -> gibbs.Vector:
        return self.x.std(axis=0)
