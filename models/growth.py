"""Linear growth curves. Data: children's jaws, from Potthoff and Roy (1964); see data/README.md."""

from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

import gibbs
from gibbs import Conditional, Gamma, InverseWishart, Joint, Matrix, MultivariateNormal, Normal, Vector

from .common import WIDE, Complete, Positive, Positives, Real, shipped, spread_of

Pair = Annotated[Positives, Field(min_length=2, max_length=2)]  # for the intercept, and for the slope


def own_lines(xtx: Matrix, xty: Matrix, mu: Vector, cov: Matrix, tau: float) -> MultivariateNormal:
    inverse = np.linalg.inv(cov)
    return MultivariateNormal(potential=tau * xty + inverse @ mu, precision=tau * xtx + inverse)


def mean_line(lines: Matrix, cov: Matrix, mean0: Vector, sd0: Vector) -> MultivariateNormal:
    inverse = np.linalg.inv(cov)
    potential = inverse @ lines.sum(axis=0) + mean0 / sd0**2
    return MultivariateNormal(potential=potential, precision=len(lines) * inverse + np.diag(1 / sd0**2))


def covariance(lines: Matrix, mu: Vector, spread: Vector) -> InverseWishart:
    return InverseWishart(df=4 + len(lines), scale=np.diag(spread**2) + (lines - mu).T @ (lines - mu))


class Growth(gibbs.Model):
    """A line for each child: correlated intercepts and slopes, and the inverse-Wishart.

    Each y ~ N(intercept + slope × (time - origin), precision τ). A subject's pair is N(μ, Σ), with
    μ ~ N((mu0, 0), sd0²), Σ ~ InverseWishart(4, diag(spread²)), whose mean is that matrix, and τ ~ Gamma(a, b).

    Given the rest, each subject is a regression whose prior is N(μ, Σ): its line has precision τX'X + Σ⁻¹ and
    potential τX'y + Σ⁻¹μ. Given the J lines, those are a multivariate normal sample. So μ's precision gains JΣ⁻¹,
    while Σ's df gains J and its scale gains the cross-products of the lines about μ.
    """

    y: Vector = shipped("growth.csv", 0)
    time: Annotated[Vector, Complete] = shipped("growth.csv", 1)
    group: gibbs.Labels = shipped("growth.csv", 2, str)
    origin: Real = 11  # an intercept is the height of a line at this time
    mu0: Real = 0
    sd0: Pair = [100, 100]
    spread: Pair = [2, 0.3]
    a: Positive = 1
    b: Positive = 1

    same_length = ["y", "time", "group"]
    joint = Joint(
        mu=lambda mean0, sd0: Normal(mean=mean0, sd=sd0),
        cov=lambda spread: InverseWishart(df=4, scale=np.diag(spread**2)),
        tau=lambda a, b: Gamma(shape=a, rate=b),
        lines=lambda mu, cov, xtx: MultivariateNormal(mean=mu, cov=cov, size=len(xtx)),
        fit=lambda lines, group, t: lines[group, 0] + lines[group, 1] * t,
        y=lambda fit, tau: Normal(mean=fit, precision=tau),
        xty=lambda y, group, t: np.column_stack((np.bincount(group, weights=y), np.bincount(group, weights=t * y))),
        sds=lambda cov: np.sqrt(np.diag(cov)),
        correlation=lambda cov: cov[0, 1] / np.sqrt(cov[0, 0] * cov[1, 1]),
        sigma=lambda tau: tau**-0.5,
    )
    conditionals = [
        Conditional("lines", own_lines),
        Conditional("mu", mean_line),
        Conditional("cov", covariance),
        Conditional("tau", lambda y, fit, a, b: Gamma(shape=a + len(y) / 2, rate=b + np.sum((y - fit) ** 2) / 2)),
    ]
    keep = ["mu", "sds", "correlation", "sigma"]

    def default_priors(self) -> dict[str, object]:
        """For other data: `spread` is about the error in one subject's own line, so it widens nothing by much."""
        seen = ~np.isnan(self.y)
        y, time, group = self.y[seen], self.time[seen], self.group[seen]
        squares, spare = 0.0, 0
        for rows in (group == j for j in np.flatnonzero(np.bincount(group) > 2)):
            design = np.column_stack([np.ones(rows.sum()), time[rows] - time[rows].mean()])
            fit, _, rank, _ = np.linalg.lstsq(design, y[rows])
            squares, spare = squares + np.sum((y[rows] - design @ fit) ** 2), spare + rows.sum() - rank
        noise = squares / spare if squares > 1e-20 * spread_of(y) ** 2 else spread_of(y) ** 2 / 10
        origin = self.origin if self.is_set("origin") else self.time.mean()
        mu0 = self.mu0 if self.is_set("mu0") else y.mean()
        units = np.array([np.hypot(self.time.std(), self.time.mean() - origin), 1]) / self.time.std()
        sd0, spread = WIDE * np.hypot(spread_of(y), y.mean() - mu0), np.sqrt(noise * len(self.xtx) / len(y))
        return {"origin": origin, "mu0": mu0, "sd0": sd0 * units, "spread": spread * units, "b": self.a * noise}

    @field_validator("y", "time")
    @classmethod
    def _varies(cls, values: Vector) -> Vector:
        if len(np.unique(values[~np.isnan(values)])) < 2:
            raise ValueError("a growth curve needs at least two different values")
        return values

    @property
    def t(self) -> Vector:
        return self.time - self.origin

    @property
    def xtx(self) -> Matrix:
        """One 2 × 2 matrix for each subject."""
        return np.column_stack([np.bincount(self.group, self.t**power) for power in (0, 1, 1, 2)]).reshape(-1, 2, 2)

    @property
    def mean0(self) -> Vector:
        return np.array([self.mu0, 0.0])
