"""Observations in groups. Data: simulated; see data/README.md."""

from typing import Any

import numpy as np

import gibbs
from gibbs import Conditional, Gamma, Joint, Normal

from .common import Positive, Real, prior_for_a_mean, shipped, spread_of


def group_means(totals: Any, sizes: Any, mu: float, tau_between: float, tau_within: float) -> Normal:
    precision = tau_between + tau_within * sizes
    return Normal(mean=(tau_between * mu + tau_within * totals) / precision, precision=precision)


def grand_mean(theta: Any, tau_between: float, mu0: float, sd0: float) -> Normal:
    precision = 1 / sd0**2 + len(theta) * tau_between
    return Normal(mean=(mu0 / sd0**2 + tau_between * theta.sum()) / precision, precision=precision)


def precision_of(residuals: Any, a: float, b: float) -> Gamma:
    return Gamma(shape=a + len(residuals) / 2, rate=b + np.sum(residuals**2) / 2)


class Hierarchical(gibbs.Model):
    """Observations in groups: each group's mean borrows strength from the others.

    Each y ~ N(θ[group], precision τ_within), and each θ ~ N(μ, precision τ_between). Every level is the
    semi-conjugate normal model again. A mean's precisions add, and it is centred on the precision-weighted
    average of its prior mean and its data. A precision with a Gamma(a, b) prior gains half the number of its
    residuals in shape, and half their sum of squares in rate.
    """

    y: gibbs.Vector = shipped("hierarchical.csv", 1)
    group: gibbs.Labels = shipped("hierarchical.csv", 0)
    mu0: Real = 0
    sd0: Positive = 100
    a: Positive = 1
    b: Positive = 1

    same_length = ["y", "group"]
    joint = Joint(
        mu=lambda mu0, sd0: Normal(mean=mu0, sd=sd0),
        tau_between=lambda a, b: Gamma(shape=a, rate=b),
        tau_within=lambda a, b: Gamma(shape=a, rate=b),
        theta=lambda mu, tau_between, sizes: Normal(mean=mu, precision=tau_between, size=len(sizes)),
        y=lambda theta, group, tau_within: Normal(mean=theta[group], precision=tau_within),
        sizes=lambda group: np.bincount(group),
        totals=lambda group, y: np.bincount(group, weights=y),  # computed once, unless y has gaps
    )
    conditionals = [
        Conditional("theta", group_means),
        Conditional("mu", grand_mean),
        Conditional("tau_between", lambda theta, mu, a, b: precision_of(theta - mu, a, b)),
        Conditional("tau_within", lambda y, theta, group, a, b: precision_of(y - theta[group], a, b)),
    ]
    keep = ["mu", "tau_between", "tau_within", "theta"]

    def default_priors(self) -> dict[str, float]:
        """For other data: the precisions' prior is centred on the larger of the two, so it holds neither back."""
        y, group = self.y[~np.isnan(self.y)], self.group[~np.isnan(self.y)]
        _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
        means = np.bincount(group, weights=y) / sizes
        within = np.sum((y - means[group]) ** 2) / max(len(y) - len(means), 1)
        between = max(np.var(means), within / sizes.mean()) if len(means) else 0  # no less than the data can resolve
        total = spread_of(self.y) ** 2
        least = min((variance for variance in (within, between) if variance > 1e-20 * total), default=total)
        return prior_for_a_mean(self, self.y, self.mu0) | {"b": self.a * least}
