"""The bivariate normal."""

from pydantic import Field

import gibbs
from gibbs import Conditional, Joint, Normal


class BivariateNormal(gibbs.Model):
    """Two correlated normals: the mechanics of a sweep, and how correlation slows it.

    The joint density is proportional to exp(-(x² - 2ρxy + y²) / 2(1 - ρ²)). Completing the square in x gives
    x | y ~ N(ρy, 1 - ρ²), and likewise for y. Successive draws of x have correlation ρ², so each is worth
    (1 - ρ²) / (1 + ρ²) of an independent one. Try rho=0.99.
    """

    rho: float = Field(default=0.8, gt=-1, lt=1)

    joint = Joint(
        x=lambda: Normal(mean=0, sd=1),
        y=lambda x, rho: Normal(mean=rho * x, var=1 - rho**2),
    )
    conditionals = [
        Conditional("x", lambda y, rho: Normal(mean=rho * y, var=1 - rho**2)),
        Conditional("y", lambda x, rho: Normal(mean=rho * x, var=1 - rho**2)),
    ]
