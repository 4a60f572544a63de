"""Random effects, written as multiples of their spread."""

import numpy as np

import gibbs
from gibbs import Conditional, Flat, Joint, Normal
from gibbs.course import WriteConditionals


class Effects(gibbs.Model):
    y: gibbs.Vector = [2.8, 0.8, -0.3, 0.7]

    joint = Joint(
        mu=lambda: Flat(),
        spread=lambda: Normal(mean=0, sd=1),
        z=lambda: Normal(mean=0, sd=1, size=4),
        y=lambda mu, spread, z: Normal(mean=mu + spread * z, sd=1),
    )
    conditionals = [
        Conditional("mu", lambda y, spread, z: Normal(mean=np.mean(y - spread * z), precision=4)),
        Conditional("spread", lambda y, mu, z: Normal(mean=z @ (y - mu) / (1 + z @ z), precision=1 + z @ z)),
        Conditional(
            "z", lambda y, mu, spread: Normal(mean=spread * (y - mu) / (1 + spread**2), precision=1 + spread**2)
        ),
    ]


exercise = WriteConditionals(
    "No funnel.\nEach effect is spread * z, so the spread is a slope. Write the three full conditionals.",
    level=3,
    model=Effects,
    vary=lambda rng: {"y": rng.normal(1, 2, 4).round(1)},
)
