"""The local level model. Data: the Nile at Aswan; see data/README.md."""

import numpy as np

import gibbs
from gibbs import Carry, Conditional, Draw, Gamma, Joint, Markov, Normal

from .common import Positive, Real, prior_for_a_mean, shipped, spread_of


def levels(
    rng: np.random.Generator, y: gibbs.Vector, tau_noise: float, tau_step: float, mu0: float, sd0: float
) -> gibbs.Vector:
    m, c = np.empty(len(y)), np.empty(len(y))  # each level's mean and variance, given y up to then
    mean, variance = mu0, sd0**2
    for t in range(len(y)):
        c[t] = 1 / (1 / variance + tau_noise)
        m[t] = mean + c[t] * tau_noise * (y[t] - mean)
        mean, variance = m[t], c[t] + 1 / tau_step

    level = np.empty(len(y))
    level[-1] = rng.normal(m[-1], np.sqrt(c[-1]))
    for t in range(len(y) - 2, -1, -1):
        variance = 1 / (1 / c[t] + tau_step)
        level[t] = rng.normal(m[t] + variance * tau_step * (level[t + 1] - m[t]), np.sqrt(variance))
    return level


def precision(residuals: gibbs.Vector, a: float, b: float) -> Gamma:
    return Gamma(shape=a + len(residuals) / 2, rate=b + np.sum(residuals**2) / 2)


class LocalLevel(gibbs.Model):
    """The Nile's yearly flow: a whole sequence in one block, by the Kalman filter.

    A level takes a normal step each year, and y is the level plus normal noise. Neighbouring levels pin each other,
    so all are drawn together. The Kalman filter gives each level's distribution given the data up to then. The last
    is drawn from that, and each earlier one given the level after it too. Both precisions are then conjugate.

    Rough levels favour a large step, and the reverse, so the precisions still move slowly. `Carry` moves them once
    more with the levels integrated out, and with any blanks in y too. Blanks at the end are forecasts.
    """

    y: gibbs.Vector = shipped("local_level.csv", 0)
    mu0: Real = 1000
    sd0: Positive = 500
    a: Positive = 0.5
    b: Positive = 100

    same_length = ["y"]

    joint = Joint(
        tau_noise=lambda a, b: Gamma(shape=a, rate=b),
        tau_step=lambda a, b: Gamma(shape=a, rate=b),
        level=Markov(
            first=lambda mu0, sd0: Normal(mean=mu0, sd=sd0),
            step=lambda previous, tau_step: Normal(mean=previous, precision=tau_step),
            length="n",
        ),
        y=lambda level, tau_noise: Normal(mean=level, precision=tau_noise),
        sd_noise=lambda tau_noise: tau_noise**-0.5,
        sd_step=lambda tau_step: tau_step**-0.5,
    )

    conditionals = [
        Draw("level", levels),
        Conditional("tau_noise", lambda y, level, a, b: precision(y - level, a, b)),
        Conditional("tau_step", lambda level, a, b: precision(np.diff(level), a, b)),
        Carry(("tau_noise", "tau_step"), effects="level"),
    ]

    keep = ["sd_noise", "sd_step", "level"]

    def default_priors(self) -> dict[str, float]:
        """For other data: each sd may be as small as a twentieth of the usual change in y, or any larger."""
        changes = np.diff(self.y[~np.isnan(self.y)])
        return prior_for_a_mean(self, self.y, self.mu0) | {"b": self.a * (spread_of(changes) / 10) ** 2}

    @property
    def n(self) -> int:
        return len(self.y)
