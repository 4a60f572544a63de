"""A beta prior and a binomial count."""

import gibbs
from gibbs import (
    Beta,
    Binomial,
    Conditional,
    Joint,
)
from gibbs.course import WriteConditionals


class Coin(gibbs.Model):
    heads: int = 7
    tosses: int = 10
    a: float = 2
    b: float = 3

    joint = Joint(
        p=lambda a, b: Beta(a, b),
        heads=lambda tosses, p: Binomial(tosses, p),
        future=lambda p: Binomial(10, p),
    )
    conditionals = [
        Conditional(
            "p", lambda heads, tosses, future, a, b: Beta(a + heads + future, b + tosses - heads + 10 - future)
        ),
        Conditional("future", lambda p: Binomial(10, p)),
    ]


exercise = WriteConditionals(
    "A coin, and its next ten tosses.\nWrite both full conditionals. While p is drawn, `future` counts as known.",
    level=1,
    model=Coin,
    vary=lambda rng: {
        "heads": rng.integers(3, 20),
        "tosses": rng.integers(20, 40),
        "a": rng.integers(10, 50) / 10,
        "b": rng.integers(51, 90) / 10,
    },
)
