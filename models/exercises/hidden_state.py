"""One hidden state, between two that are known."""

import gibbs
from gibbs import Bernoulli, Conditional, Joint
from gibbs.course import WriteConditionals


class Weather(gibbs.Model):
    wet_after_dry: float = 0.2
    wet_after_wet: float = 0.6
    wednesday: int = 0

    joint = Joint(
        tuesday=lambda wet_after_wet: Bernoulli(wet_after_wet),
        wednesday=lambda tuesday, wet_after_dry, wet_after_wet: Bernoulli(
            tuesday * wet_after_wet + (1 - tuesday) * wet_after_dry
        ),
    )
    conditionals = [
        Conditional(
            "tuesday",
            # Each way through Tuesday has the chance of its two moves. Both weights share 1 - wet_after_wet.
            lambda wet_after_dry, wet_after_wet: Bernoulli(wet_after_wet / (wet_after_wet + 1 - wet_after_dry)),
        ),
    ]


exercise = WriteConditionals(
    "Did it rain on Tuesday?\nMonday was wet and Wednesday was dry. Write the conditional of `tuesday`; 1 is wet.",
    level=2,
    model=Weather,
    vary=lambda rng: {"wet_after_dry": rng.integers(10, 35) / 100, "wet_after_wet": rng.integers(55, 85) / 100},
)
