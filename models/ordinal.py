"""Ordinal probit regression. Data: the bitterness of wine, from Randall (1989); see data/README.md."""

from typing import ClassVar, Self

import numpy as np
import scipy
from pydantic import model_validator

import gibbs
from gibbs import Block, Categorical, Exponential, Joint, Normal, Shifted

from . import linear
from .common import WIDE, Positive, shipped


def cut_points(middle: float, gaps: gibbs.Vector) -> gibbs.Vector:
    steps = np.concatenate((np.zeros(1), np.cumsum(gaps)))
    return middle + steps - steps.mean()


def ratings(centred_x: gibbs.Matrix, beta: gibbs.Vector, centred_cuts: gibbs.Vector, lowest: int) -> Shifted:
    below = scipy.special.ndtr(centred_cuts - (centred_x @ beta)[:, None])
    p = np.ones((len(below), len(centred_cuts) + 1))
    p[:, :-1] = below
    p[:, 1:] -= below
    return Shifted(Categorical(p=np.abs(p)), by=lowest)


class Ordinal(gibbs.Model):
    """Wines rated from 1 to 5: when latent data are better left out.

    A rating says between which cut points a latent z ~ N(x'β, 1) fell. As in the probit, z would make β normal.
    But a cut point's conditional would be confined between the largest z below it and the smallest above, a gap
    of about 1 / n, so it would crawl. With z integrated out, a rating of k has the probability

        Φ(cut[k] - x'β) - Φ(cut[k - 1] - x'β)

    and the cut points are as free as the data leave them. They move in one block with β ~ N(0, sd0²).

    The cut points take the place of an intercept. They stay in order because the unknowns are the gaps between
    them, each exponential with mean `gap`, and their average, which is N(0, 5²) at the covariates' means.
    """

    y: gibbs.Counts = shipped("ordinal.csv", 0)
    x: linear.Varying = shipped("ordinal.csv", range(1, 3))  # warmth, and contact with the skins
    lowest: int = 1  # the ends of the scale
    highest: int = 5
    sd0: linear.Scales = 5
    gap: Positive = 2.5

    intercept: ClassVar[bool] = True  # so a formula adds none
    same_length = ["y", "x"]
    joint = Joint(
        beta=lambda sd0, means: Normal(mean=0, sd=sd0, size=len(means)),
        middle=lambda: Normal(mean=0, sd=5),
        gaps=lambda gap, lowest, highest: Exponential(scale=gap, size=highest - lowest - 1),
        centred_cuts=cut_points,
        y=ratings,
        cuts=lambda centred_cuts, means, beta: centred_cuts + means @ beta,
    )
    conditionals = [Block(("beta", "middle", "gaps"))]
    keep = ["beta", "cuts"]

    def default_priors(self) -> dict[str, object]:
        """For other data: the scale is that of the ratings seen, and each slope's prior follows its covariate."""
        seen = self.y[~np.isnan(self.y)]
        ends = {"lowest": int(seen.min()), "highest": int(seen.max())} if len(seen) else {}
        return ends | {"sd0": WIDE / linear.own_spreads(self.centred_x)}

    @model_validator(mode="after")
    def _ratings_fit_the_scale(self) -> Self:
        if not 3 <= (count := self.highest - self.lowest + 1) <= 30:
            raise ValueError(f"the scale needs 3 to 30 ratings, not {count}. For 2 use probit, and for more regression")
        outside = (self.y < self.lowest) | (self.y > self.highest)
        gibbs.refuse_entries(self.y, outside, f"y must be from {self.lowest} to {self.highest}")
        if np.size(self.sd0) not in (1, len(self.means)):
            raise ValueError(f"sd0 must be one number, or one for each of the {len(self.means)} coefficients")
        return self

    @property
    def means(self) -> gibbs.Vector:
        return self.x.mean(axis=0)

    @property
    def centred_x(self) -> gibbs.Matrix:
        return self.x - self.means
