"""Pump failures. Data: Gaver and O'Muircheartaigh (1987), as in the BUGS examples."""

import numpy as np

import gibbs
from gibbs import Conditional, Exponential, Gamma, Joint, Poisson, Slice

from .common import Positive, Positives


class Pumps(gibbs.Model):
    """Failures of ten pumps: one step that is not conjugate.

    Failures are Poisson(θ × time), with θ ~ Gamma(α, β), α ~ Exponential(1) and β ~ Gamma(a, b). The terms in
    each θ are θ^(α + failures - 1) e^(-(β + time) θ), and those in β are β^(a + nα - 1) e^(-(b + Σθ) β): both
    gamma. The terms in α include Γ(α)^-n, which belongs to no standard family, so α takes a slice step.
    """

    failures: gibbs.Counts = [5, 1, 5, 14, 3, 19, 1, 1, 4, 22]
    time: Positives = [94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5]  # thousands of hours
    a: Positive = 0.1
    b: Positive = 1

    same_length = ["failures", "time"]
    joint = Joint(
        alpha=lambda: Exponential(rate=1),
        beta=lambda a, b: Gamma(shape=a, rate=b),
        theta=lambda alpha, beta, time: Gamma(shape=alpha, rate=beta, size=len(time)),
        failures=lambda theta, time: Poisson(theta * time),
    )
    conditionals = [
        Conditional("theta", lambda failures, time, alpha, beta: Gamma(shape=alpha + failures, rate=beta + time)),
        Conditional("beta", lambda theta, alpha, a, b: Gamma(shape=a + len(theta) * alpha, rate=b + theta.sum())),
        Slice("alpha"),
    ]

    def default_priors(self) -> dict[str, float]:
        """For other data: β is a time, and its prior mean is the average time between failures."""
        time = self.time[~np.isnan(self.failures)].sum() or self.time.sum()
        return {"b": self.a * max(np.nansum(self.failures), 0.5) / time}
