"""Variable selection. Data: crime in 47 US states, from Ehrlich (1973); see data/README.md."""

from typing import ClassVar

import numpy as np
import scipy

import gibbs
from gibbs import Bernoulli, Beta, Conditional, Counts, Draw, Gamma, Joint, Matrix, MultivariateNormal, Normal, Vector

from . import linear
from .common import Positive, Real, prior_for_a_mean, shipped, spread_of


def log_evidence(included: Counts, precision: Matrix, potential: Vector, slab: float) -> float:
    on = np.flatnonzero(included)
    root = np.linalg.cholesky(precision[on][:, on])
    whitened = scipy.linalg.solve_triangular(root, potential[on], lower=True)
    return np.sum(whitened**2) / 2 - np.sum(np.log(slab * np.diag(root)))


def each_indicator_in_turn(
    included: Counts, share: float, tau: float, ztz: Matrix, zty: Vector, slab: float, rng: np.random.Generator
) -> Counts:
    new, precision, potential = included.copy(), tau * ztz + np.eye(len(ztz)) / slab**2, tau * zty
    here = log_evidence(new, precision, potential, slab)
    for j in range(len(new)):
        new[j] = 1 - new[j]
        there = log_evidence(new, precision, potential, slab)
        if rng.logistic() < there - here + (2 * new[j] - 1) * scipy.special.logit(share):
            here = there
        else:
            new[j] = 1 - new[j]
    return new


def slabs(included: Counts, tau: float, ztz: Matrix, zty: Vector, slab: float) -> MultivariateNormal:
    precision = tau * ztz * np.outer(included, included) + np.eye(len(ztz)) / slab**2
    return MultivariateNormal(potential=tau * zty * included, precision=precision)


def level(y: Vector, tau: float, mu0: float, sd0: float) -> Normal:
    precision = tau * len(y) + 1 / sd0**2
    return Normal(mean=(tau * y.sum() + mu0 / sd0**2) / precision, precision=precision)


class SpikeAndSlab(gibbs.Model):
    """Which of 15 covariates predict crime? Indicators, drawn with the coefficients integrated out.

    With the covariates standardised as Z, y ~ N(μ + Z(included × θ), precision τ). Each θ ~ N(0, slab²), and
    each indicator is Bernoulli(share), with the share uniform. Given the indicators this is a regression on the
    chosen columns: their θ has precision P = τZ'Z + I / slab² and potential h = τZ'y. The others keep their prior.

    Given θ an indicator seldom flips, since its θ must happen to fit. So integrate θ out. For m chosen columns,

        p(y | included, τ) ∝ exp(h'P⁻¹h / 2) / (slab^m √|P|)

    The ratio of two of these, times the prior odds, gives the odds of a flip. The mean of `included` is each
    covariate's inclusion probability, and `beta` is its slope in its own units, averaged over the models.
    """

    y: Vector = shipped("crime.csv", 0)
    x: linear.Varying = shipped("crime.csv", range(1, 16))
    slab: Positive = 0.4
    mu0: Real = 0
    sd0: Positive = 100
    a: Positive = 1
    b: Positive = 0.01

    intercept: ClassVar[bool] = True  # so a formula adds none
    same_length = ["y", "x"]
    joint = Joint(
        share=lambda: Beta(1, 1),
        included=lambda share, ztz: Bernoulli(share, size=len(ztz)),
        theta=lambda slab, ztz: Normal(mean=0, sd=slab, size=len(ztz)),
        mu=lambda mu0, sd0: Normal(mean=mu0, sd=sd0),
        tau=lambda a, b: Gamma(shape=a, rate=b),
        fit=lambda mu, z, included, theta: mu + z @ (included * theta),
        y=lambda fit, tau: Normal(mean=fit, precision=tau),
        zty=lambda z, y: z.T @ (y - y.mean()),  # Z's columns sum to 0, so μ drops out
        beta=lambda included, theta, sds: included * theta / sds,
        sigma=lambda tau: tau**-0.5,
    )
    conditionals = [
        Draw("included", each_indicator_in_turn, integrates_out="theta"),
        Conditional("theta", slabs),
        Conditional("mu", level),
        Conditional("tau", lambda y, fit, a, b: Gamma(shape=a + len(y) / 2, rate=b + np.sum((y - fit) ** 2) / 2)),
        Conditional("share", lambda included: Beta(1 + included.sum(), 1 + len(included) - included.sum())),
    ]
    keep = ["included", "beta", "mu", "sigma"]

    def default_priors(self) -> dict[str, float]:
        """For other data: one covariate may explain all of y's spread, and τ's prior suits a least-squares fit."""
        seen, sd = ~np.isnan(self.y), spread_of(self.y)
        design = np.column_stack([np.ones(len(self.y)), self.z])[seen]
        fit, _, rank, _ = np.linalg.lstsq(design, self.y[seen])
        noise = np.sum((self.y[seen] - design @ fit) ** 2) / (len(design) - rank) if len(design) > rank else sd**2 / 10
        return prior_for_a_mean(self, self.y, self.mu0) | {"slab": sd, "b": self.a * max(noise, 1e-10 * sd**2)}

    def answers(self, posterior: gibbs.Posterior) -> list[gibbs.Answer | str]:
        """Each covariate's inclusion probability."""
        names = [f"included[{j}]" for j in range(len(self.sds))] if "included" in posterior else []
        labels = getattr(self.x, "names", ()) or [f"column {j + 1} of x" for j in range(len(names))]
        found = [gibbs.Answer(name, label, posterior.mean(name)) for name, label in zip(names, labels, strict=False)]
        return ["Inclusion probabilities", *found] if found else []

    @property
    def z(self) -> Matrix:
        return linear.standardised(self.x)

    @property
    def ztz(self) -> Matrix:
        return self.z.T @ self.z

    @property
    def sds(self) -> Vector:
        return self.x.std(axis=0)
