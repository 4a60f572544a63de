"""A slip in translating from BUGS."""

import numpy as np

import gibbs
from gibbs import Conditional, Gamma, Joint, Normal
from gibbs.course import FindTheBug


class Sample(gibbs.Model):
    y: gibbs.Vector = [5.1, 4.4, 6.2, 5.6]

    joint = Joint(
        mu=lambda: Normal(mean=0, precision=0.01),
        tau=lambda: Gamma(shape=1, rate=1),
        y=lambda mu, tau: Normal(mean=mu, precision=tau),
    )
    conditionals = [
        Conditional("mu", lambda y, tau: Normal(mean=tau * y.sum() / (0.01 + 4 * tau), precision=0.01 + 4 * tau)),
        Conditional("tau", lambda y, mu: Gamma(shape=3, rate=1 + np.sum((y - mu) ** 2) / 2)),
    ]


exercise = FindTheBug(
    "Copied from a BUGS textbook.\nThe book's conditionals are right, but one was typed wrongly. Fix it.",
    level=1,
    model=Sample,
    vary=lambda rng: {"y": rng.normal(5, 1, 4).round(1)},
    bugs={"precision=0.01 + 4 * tau": "var=0.01 + 4 * tau"},
)
