"""The first example of Casella and George (1992), "Explaining the Gibbs sampler"."""

from pydantic import Field

import gibbs
from gibbs import Beta, Binomial, Conditional, Joint

from .common import Positive


class BetaBinomial(gibbs.Model):
    """A count and its probability: a marginal distribution from two conditionals.

    The joint density is proportional to C(n, x) p^(x+a-1) (1-p)^(n-x+b-1). As a function of x that is
    binomial, and as a function of p it is beta. The draws of x alone follow the beta-binomial distribution,
    whose mean is na / (a + b).
    """

    n: int = Field(default=16, ge=1)
    a: Positive = 2
    b: Positive = 4

    joint = Joint(
        p=lambda a, b: Beta(a, b),
        x=lambda n, p: Binomial(n, p),
    )
    conditionals = [
        Conditional("x", lambda n, p: Binomial(n, p)),
        Conditional("p", lambda x, n, a, b: Beta(a + x, b + n - x)),
    ]
