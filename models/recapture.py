"""Capture and recapture. Data: sunfish in Gordy Lake, from Gerking (1953); see data/README.md."""

from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

import gibbs
from gibbs import Beta, Binomial, Conditional, Gamma, Joint, NegativeBinomial, Shifted

from .common import Complete, Positive


def population(p: gibbs.Vector, seen: int, guess: float) -> Shifted:
    missed = np.prod(1 - p) * guess / (1 + guess)
    return Shifted(NegativeBinomial(n=seen + 1, p=1 - missed), by=seen)


class Recapture(gibbs.Model):
    """How many fish are in the lake? An unknown that is the size of the population.

    On occasion t, each of the N fish is caught with probability p[t], marked and put back. The marked and the
    unmarked each give a binomial count. If r different fish were seen in all, their product is proportional to

        N! / (N - r)! × Π p^caught (1 - p)^(N - caught)

    With p ~ Beta(1, b), each p is Beta(1 + caught, b + N - caught). N's prior is geometric with mean `guess`,
    so it is proportional to g^N, with g = guess / (1 + guess). The terms in N are N! / (N - r)! × q^N, where
    q = g Π(1 - p). That makes N - r, the number never seen, negative binomial with n = r + 1 and p = 1 - q.

    A fixed b would act on N once for each occasion, since p is about caught / N. So b is learnt: its prior is
    Gamma(1, 0.001), and its conditional over T occasions is Gamma(1 + T, 0.001 - Σ log(1 - p)).

    N and p are correlated, so where only a per cent or two of the catch have marks, the run needs more draws.
    """

    caught: Annotated[gibbs.Counts, Complete] = [10, 27, 17, 7, 1, 5, 6, 15, 9, 18, 16, 5, 7, 19]
    recaptured: Annotated[gibbs.Counts, Complete] = [0, 0, 0, 0, 0, 0, 2, 1, 5, 5, 4, 2, 2, 3]  # those with marks
    guess: Positive = 1000

    same_length = ["caught", "recaptured"]
    joint = Joint(
        N=lambda guess: NegativeBinomial(n=1, mean=guess),
        b=lambda: Gamma(shape=1, rate=0.001),
        p=lambda b, marked: Beta(1, b, size=len(marked)),
        new=lambda N, marked, p: Binomial(N - marked, p),
        recaptured=lambda marked, p: Binomial(marked, p),
    )
    conditionals = [
        Conditional("p", lambda N, b, caught: Beta(1 + caught, b + N - caught)),
        Conditional("N", population),
        Conditional("b", lambda p: Gamma(shape=1 + len(p), rate=0.001 - np.sum(np.log1p(-p)))),
    ]
    keep = ["N", "p"]

    def default_priors(self) -> dict[str, float]:
        """For other data: N's prior mean is 2.5 times the classical estimate, Σ caught × marked / Σ recaptured."""
        return {"guess": 2.5 * max(np.sum(1.0 * self.caught * self.marked) / max(self.recaptured.sum(), 1), self.seen)}

    @model_validator(mode="after")
    def _counts_are_possible(self) -> Self:
        again = self.recaptured
        gibbs.refuse_entries(again, again > self.caught, "recaptured can't exceed the number caught")
        gibbs.refuse_entries(again, again > self.marked, "recaptured can't exceed the number marked before")
        if not again.any():
            raise ValueError("with no recaptures, only the prior would limit N")
        return self

    @property
    def new(self) -> gibbs.Counts:
        return self.caught - self.recaptured

    @property
    def marked(self) -> gibbs.Counts:
        return np.cumsum(self.new) - self.new

    @property
    def seen(self) -> int:
        return int(self.new.sum())
