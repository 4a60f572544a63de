"""A slip in a support."""

import gibbs
from gibbs import (
    Bernoulli,
    Conditional,
    Exponential,
    Gamma,
    Joint,
    Truncated,
)
from gibbs.course import FindTheBug


class Bulbs(gibbs.Model):
    failed: gibbs.Vector = [3, 5]
    end: float = 8  # when the test stopped, with one bulb still lit
    lit: int = 1

    joint = Joint(
        rate=lambda: Gamma(shape=2, rate=10),
        failed=lambda rate: Exponential(rate=rate),
        last=lambda rate: Exponential(rate=rate),
        lit=lambda last, end: Bernoulli(last > end),
    )
    conditionals = [
        Conditional("last", lambda rate, end: Truncated(Exponential(rate=rate), lower=end)),
        Conditional("rate", lambda failed, last: Gamma(shape=3 + len(failed), rate=10 + failed.sum() + last)),
    ]


exercise = FindTheBug(
    "Light bulbs, one of which outlasted the test.\nThere are two bugs. Fix both.",
    level=3,
    model=Bulbs,
    vary=lambda rng: {"failed": rng.integers(5, 60, rng.integers(3, 7)) / 10, "end": rng.integers(60, 90) / 10},
    bugs={"lower=end": "upper=end", "3 + len(failed)": "2 + len(failed)"},
)
