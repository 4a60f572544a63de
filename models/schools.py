"""The eight schools. Data: Rubin (1981)."""

from typing import Any

import numpy as np
from pydantic import field_validator

import gibbs
from gibbs import Conditional, Factor, Flat, InverseGamma, Joint, Normal

from .common import Positives


def effects(y: Any, se: Any, mu: float, tau2: float) -> Normal:
    precision = 1 / se**2 + 1 / tau2
    return Normal(mean=(y / se**2 + mu / tau2) / precision, precision=precision)


class Schools(gibbs.Model):
    """Coaching effects in eight schools: shrinkage, under improper priors.

    Each estimate is y ~ N(θ, se²), and the J effects are θ ~ N(μ, τ²). The priors are flat on μ and on τ,
    which by a change of variable is p(τ²) ∝ 1 / τ. Each θ is a precision-weighted average of its own y and
    μ; μ is centred on the mean of θ; and the terms in τ² are (τ²)^-(J+1)/2 exp(-Σ(θ - μ)² / 2τ²), an
    inverse gamma.
    """

    y: gibbs.Vector = [28, 8, -3, 7, -1, 1, 18, 12]
    se: Positives = [15, 10, 16, 11, 9, 11, 10, 18]

    same_length = ["y", "se"]
    joint = Joint(
        mu=lambda: Flat(),
        tau2=lambda: Flat(lower=0),
        tau=lambda tau2: np.sqrt(tau2),
        flat_in_tau=lambda tau: Factor(-np.log(tau)),
        theta=lambda mu, tau, se: Normal(mean=mu, sd=tau, size=len(se)),
        y=lambda theta, se: Normal(mean=theta, sd=se),
    )
    conditionals = [
        Conditional("theta", effects),
        Conditional("mu", lambda theta, tau2: Normal(mean=theta.mean(), var=tau2 / len(theta))),
        Conditional(
            "tau2", lambda theta, mu: InverseGamma(shape=(len(theta) - 1) / 2, scale=np.sum((theta - mu) ** 2) / 2)
        ),
    ]
    keep = ["mu", "tau", "theta"]

    @field_validator("y")
    @classmethod
    def _posterior_is_proper(cls, y: Any) -> Any:
        if np.sum(~np.isnan(y)) < 3:
            raise ValueError("with flat priors the posterior is improper unless there are at least three estimates")
        return y
