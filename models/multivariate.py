"""A multivariate normal with gaps. Data: apple trees, from Snedecor and Cochran (1967)."""

from typing import Any

import numpy as np
from pydantic import field_validator

import gibbs
from gibbs import Conditional, Flat, InverseWishart, Joint, MultivariateNormal

from .common import spread_of
from .linear import Scales, own_spreads

CROP = [8, 6, 11, 22, 14, 17, 18, 24, 19, 23, 26, 40, 4, 4, 5, 6, 8, 10]  # hundreds of fruits
WORMY = [59, 58, 56, 53, 50, 45, 43, 42, 39, 38, 30, 27, None, None, None, None, None, None]  # per cent


def covariance(y: Any, mu: Any, k: int, spread: gibbs.Vector) -> InverseWishart:
    residuals = y - mu
    return InverseWishart(df=k + 2 + len(y), scale=spread**2 * np.eye(k) + residuals.T @ residuals)


class Multivariate(gibbs.Model):
    """Crop size and wormy fruit, with gaps: the inverse-Wishart, and imputation.

    Each row is N(μ, Σ), with a flat prior on μ and Σ ~ InverseWishart(k + 2, spread² I), whose mean is
    spread² I. Given complete rows, μ ~ N(their mean, Σ / n), and the terms in Σ are |Σ|^(-n/2) times
    exp(-tr(Σ⁻¹ Σᵢ rᵢrᵢ') / 2) times the prior: df gains n, and the scale gains the residuals' cross-products.
    The library adds a third step, which draws each row's gaps given the rest of that row.

    The trees with small crops are the ones with gaps, so μ[1] is well above the observed average of 45.
    """

    y: gibbs.Matrix = list(zip(CROP, WORMY, strict=True))
    spread: Scales = 1  # one for all the columns, or one each

    same_length = ["y"]
    joint = Joint(
        mu=lambda k: Flat(size=k),
        cov=lambda k, spread: InverseWishart(df=k + 2, scale=spread**2 * np.eye(k)),
        y=lambda mu, cov: MultivariateNormal(mean=mu, cov=cov),
    )
    conditionals = [
        Conditional("mu", lambda y, cov: MultivariateNormal(mean=y.mean(axis=0), cov=cov / len(y))),
        Conditional("cov", covariance),
    ]

    def default_priors(self) -> dict[str, gibbs.Vector]:
        """For other data: the part of each column's spread that the others don't explain, so correlations survive."""
        spread = np.array([spread_of(column) for column in self.y.T])
        whole = self.y[~np.isnan(self.y).any(axis=1)]
        if len(whole) > self.k + 1 and np.ptp(whole, axis=0).all():
            spread = own_spreads(whole - whole.mean(axis=0))
        return {"spread": spread}

    @field_validator("y")
    @classmethod
    def _posterior_is_proper(cls, y: Any) -> Any:
        if np.isnan(y).all(axis=0).any():
            raise ValueError("every column needs at least one value, or its mean has no proper posterior")
        return y

    @property
    def k(self) -> int:
        return int(self.y.shape[1])
