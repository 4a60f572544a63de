"""A change point, after Carlin, Gelfand and Smith (1992). Data: coal-mining disasters; see data/README.md."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

import gibbs
from gibbs import Categorical, Conditional, DiscreteUniform, Gamma, Joint, Poisson, Shifted

from .common import Positive, shipped


def change_given_rates(totals: Any, early: float, late: float) -> Shifted:
    k = np.arange(1, len(totals))
    return Shifted(Categorical(logits=totals[:-1] * np.log(early / late) - k * (early - late)), by=1)


class ChangePoint(gibbs.Model):
    """Coal-mining disasters by year: when did the rate change? A discrete unknown.

    The first k counts are Poisson(early) and the rest Poisson(late). Both rates are Gamma(a, b), and k is
    uniform on 1..n-1. Given k, each rate has the usual gamma update from its own years. Given the rates, with
    S(k) the total of the first k counts, p(k) ∝ (early / late)^S(k) e^(-k (early - late)). That is worked out
    for every k, on the log scale.
    """

    y: Annotated[gibbs.Counts, Field(min_length=2)] = shipped("changepoint.csv", 1)
    a: Positive = 0.5
    b: Positive = 0.5

    same_length = ["y"]
    joint = Joint(
        early=lambda a, b: Gamma(shape=a, rate=b),
        late=lambda a, b: Gamma(shape=a, rate=b),
        k=lambda n: DiscreteUniform(1, n - 1),
        y=lambda early, late, k, n: Poisson(np.where(np.arange(n) < k, early, late)),
        totals=lambda y: np.cumsum(y),  # computed once, unless y has gaps
    )
    conditionals = [
        Conditional("early", lambda totals, k, a, b: Gamma(shape=a + totals[k - 1], rate=b + k)),
        Conditional("late", lambda totals, k, n, a, b: Gamma(shape=a + totals[-1] - totals[k - 1], rate=b + n - k)),
        Conditional("k", change_given_rates),
    ]
    keep = ["early", "late", "k"]

    def default_priors(self) -> dict[str, float]:
        """For other data: each rate's prior mean is the average count."""
        return {"b": self.a * max(np.sum(~np.isnan(self.y)), 1) / max(np.nansum(self.y), 0.5)}

    @property
    def n(self) -> int:
        return len(self.y)
