"""A mixture of normals. Data: Old Faithful; see data/README.md."""

from typing import Any

import numpy as np
from pydantic import Field

import gibbs
from gibbs import Categorical, Conditional, Dirichlet, Gamma, Joint, Normal

from .common import Positive, Real, prior_for_a_mean, shipped, spread_of


def labels(y: Any, w: Any, mu: Any, tau: Any) -> Categorical:
    return Categorical(logits=np.log(w * np.sqrt(tau)) - tau / 2 * (y[:, None] - mu) ** 2)


def component_means(y: Any, z: Any, counts: Any, tau: Any, mu0: float, sd0: float) -> Normal:
    totals = np.bincount(z, weights=y, minlength=len(tau))
    precision = 1 / sd0**2 + counts * tau
    return Normal(mean=(mu0 / sd0**2 + tau * totals) / precision, precision=precision)


def component_precisions(y: Any, z: Any, counts: Any, mu: Any, a: float, b: float) -> Gamma:
    squares = np.bincount(z, weights=(y - mu[z]) ** 2, minlength=len(mu))
    return Gamma(shape=a + counts / 2, rate=b + squares / 2)


class Mixture(gibbs.Model):
    """Waiting times at Old Faithful: latent labels, empty components and label switching.

    Observation i has a label z[i] ~ Categorical(w), and is N(μ[z], precision τ[z]). Given the labels, each
    component is a semi-conjugate normal sample, and w ~ Dirichlet(1 + counts). Written with counts and sums,
    an empty component simply draws from its prior. Given the rest, P(z = j) ∝ w[j] N(y | μ[j], τ[j]).

    Renumbering the components changes nothing, so μ[0] means different things in different chains: keep `mu`
    and R-hat warns. The run reports them in order of their means instead.
    """

    y: gibbs.Vector = shipped("mixture.csv", 0)
    components: int = Field(default=2, ge=1, le=1000)
    mu0: Real = 70
    sd0: Positive = 20
    a: Positive = 2
    b: Positive = 50

    same_length = ["y"]
    joint = Joint(
        w=lambda components: Dirichlet(np.ones(components)),
        mu=lambda mu0, sd0, components: Normal(mean=mu0, sd=sd0, size=components),
        tau=lambda a, b, components: Gamma(shape=a, rate=b, size=components),
        z=lambda w, n: Categorical(p=w, size=n),
        y=lambda z, mu, tau: Normal(mean=mu[z], precision=tau[z]),
        counts=lambda z, components: np.bincount(z, minlength=components),
        order=lambda mu: np.argsort(mu),
        means=lambda mu, order: mu[order],
        sds=lambda tau, order: tau[order] ** -0.5,
        weights=lambda w, order: w[order],
    )
    conditionals = [
        Conditional("z", labels),
        Conditional("w", lambda counts: Dirichlet(1 + counts)),
        Conditional("mu", component_means),
        Conditional("tau", component_precisions),
    ]
    keep = ["means", "sds", "weights"]

    def default_priors(self) -> dict[str, float]:
        """For other data: the precisions' prior suits the tightest clump of values, so it widens no component."""
        y = np.sort(self.y[~np.isnan(self.y)])
        count = max(len(y) // (10 * self.components), min(len(y) // (2 * self.components), 10), 2)
        spans = y[count:] - y[:-count]
        sd = min(spans[spans > 0].min(initial=np.inf), spread_of(self.y))
        a = self.a if self.is_set("a") else 1.0
        return prior_for_a_mean(self, self.y, self.mu0) | {"a": a, "b": a * sd**2}

    @property
    def n(self) -> int:
        return len(self.y)
