"""A latent count."""

import gibbs
from gibbs import (
    Beta,
    Binomial,
    Conditional,
    Joint,
    Poisson,
    Shifted,
)
from gibbs.course import WriteConditionals


class Eggs(gibbs.Model):
    hatched: int = 7
    mean: float = 10

    joint = Joint(
        p=lambda: Beta(1, 1),
        laid=lambda mean: Poisson(mean),
        hatched=lambda laid, p: Binomial(laid, p),
    )
    conditionals = [
        Conditional("laid", lambda hatched, mean, p: Shifted(Poisson(mean * (1 - p)), by=hatched)),
        Conditional("p", lambda hatched, laid: Beta(1 + hatched, 1 + laid - hatched)),
    ]


exercise = WriteConditionals(
    "How many eggs were laid?\nWrite both full conditionals. Think of the eggs that didn't hatch, and see Shifted.",
    level=3,
    model=Eggs,
    vary=lambda rng: {"hatched": rng.integers(2, 10), "mean": rng.integers(120, 200) / 10},
)
