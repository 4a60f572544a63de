"""Censored lifetimes. Data: weeks in remission on 6-MP, from Freireich et al. (1963)."""

from typing import Any

import numpy as np
from pydantic import field_validator

import gibbs
from gibbs import Bernoulli, Conditional, Gamma, Joint, Truncated

from .common import Flags, Positive, Positives


class Lifetimes(gibbs.Model):
    """Remission times, some cut short by the end of the study: truncated conditionals.

    Lifetimes are Gamma(shape, rate), with the shape known and rate ~ Gamma(a, b). A censored time says only
    that the lifetime was longer. Treat those lifetimes as unknowns: each is gamma, truncated to beyond its
    censoring time. With them filled in, the terms in the rate are rate^(a + n shape - 1) e^(-(b + Σt) rate).
    """

    time: Positives = [6, 6, 6, 6, 7, 9, 10, 10, 11, 13, 16, 17, 19, 20, 22, 23, 25, 32, 32, 34, 35]
    censored: Flags = [0, 0, 0, 1, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 1, 1, 1, 1, 1]  # 1 if it had not ended
    shape: Positive = 1.5
    a: Positive = 0.1
    b: Positive = 0.1

    same_length = ["time", "censored"]
    joint = Joint(
        rate=lambda a, b: Gamma(shape=a, rate=b),
        ended=lambda shape, rate: Gamma(shape=shape, rate=rate),
        hidden=lambda shape, rate, limits: Gamma(shape=shape, rate=rate, size=len(limits)),
        outlived=lambda hidden, limits: Bernoulli(hidden >= limits),
        mean_life=lambda shape, rate: shape / rate,
    )
    conditionals = [
        Conditional("hidden", lambda shape, rate, limits: Truncated(Gamma(shape=shape, rate=rate), lower=limits)),
        Conditional(
            "rate",
            lambda ended, hidden, shape, a, b: Gamma(
                shape=a + shape * (len(ended) + len(hidden)), rate=b + ended.sum() + hidden.sum()
            ),
        ),
    ]
    keep = ["rate", "mean_life"]

    def default_priors(self) -> dict[str, float]:
        """For other data: the rate's prior mean makes the mean life the average time."""
        return {"b": self.a * self.time.mean() / self.shape}

    @field_validator("time", "censored")
    @classmethod
    def _no_gaps(cls, values: gibbs.Vector) -> gibbs.Vector:
        return gibbs.refuse_entries(values, np.isnan(values), "every row needs both a time and a censoring flag")

    @property
    def ended(self) -> Any:
        return self.time[self.censored == 0]

    @property
    def limits(self) -> Any:
        return self.time[self.censored == 1]

    @property
    def outlived(self) -> Any:
        return np.ones(len(self.limits), int)
