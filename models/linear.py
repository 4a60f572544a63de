"""What the regressions share: the design matrix, and the prior on the coefficients."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

import gibbs
from gibbs import MultivariateNormal

from .common import WIDE, Positive, Positives, spread_of

Covariates = Annotated[
    gibbs.Matrix,
    AfterValidator(
        lambda x: gibbs.refuse_entries(x, np.isnan(x), "a covariate can't be missing: fill it in or drop the row")
    ),
]
Scales = Annotated[Positive | Positives, Field(union_mode="left_to_right")]  # one for all, or one each


def _all_vary(x: gibbs.Matrix) -> gibbs.Matrix:
    if not x.shape[1]:
        raise ValueError("it needs at least one column")
    for j in np.flatnonzero(np.all(x == x[:1], axis=0)):
        raise ValueError(f"the model has its own intercept, so each column must vary. Drop column {j + 1}")
    return x


Varying = Annotated[Covariates, AfterValidator(_all_vary)]


def design_matrix(x: gibbs.Matrix, intercept: bool) -> gibbs.Matrix:
    """`x`, after a first column of ones if an intercept is wanted and it has none."""
    has_ones = np.all(x == 1, axis=0).any()
    return np.column_stack([np.ones(len(x)), x]) if intercept and not has_ones else x


def standardised(x: gibbs.Matrix) -> gibbs.Matrix:
    """Each column, with mean 0 and standard deviation 1."""
    return (x - x.mean(axis=0)) / x.std(axis=0)


def ones_in(design: gibbs.Matrix) -> gibbs.Vector:
    """1 for the intercept's column, if there is one, and 0 for the others."""
    ones = np.all(design == 1, axis=0)
    return 1.0 * (ones & (np.cumsum(ones) == 1))


def centres_of(design: gibbs.Matrix, centred: bool) -> gibbs.Vector:
    """What centring takes from each column. With no intercept to make up for it, that is nothing."""
    ones = ones_in(design)
    return design.mean(axis=0) * (1 - ones) * (centred and ones.any())


def centring_matrix(design: gibbs.Matrix, centred: bool) -> gibbs.Matrix:
    """The A for which Aβ goes with the centred covariates: the same slopes, and the fit at their means."""
    return np.eye(design.shape[1]) + np.outer(ones_in(design), centres_of(design, centred))


def root_given(design: gibbs.Matrix, centred: bool, sd0: gibbs.Vector, weights: gibbs.Vector = 0) -> gibbs.Matrix:
    """A square root of β's precision: the prior's, plus X'WX. Centring first keeps the digits of a year or a date."""
    if np.size(sd0) not in (1, design.shape[1]):
        raise ValueError(f"sd0 must be one number, or one for each of the {design.shape[1]} coefficients.")
    x = design - centres_of(design, centred)
    precision = (x.T * weights) @ x + np.eye(x.shape[1]) / np.square(sd0)
    return centring_matrix(design, centred).T @ np.linalg.cholesky(precision)


def uncentred(d: MultivariateNormal, centring: gibbs.Matrix) -> MultivariateNormal:
    """The distribution of β, from that of Aβ. The inverse of A is 2I - A."""
    return MultivariateNormal(mean=2 * d.mean - centring @ d.mean, precision_root=(d.whitener @ centring).T)


def own_spreads(x: gibbs.Matrix) -> gibbs.Vector:
    """Each column's root mean square, less the part that the other columns explain."""
    size = np.sqrt(np.mean(x**2, axis=0))
    z = x / np.where(size > 0, size, 1)
    _, lengths, directions = np.linalg.svd(z / np.sqrt(len(z)), full_matrices=False)
    kept = lengths > 1e-13  # the others are exact repeats, which the prior settles
    if np.any(lengths[kept] < 2e-6):
        raise ValueError(
            "some columns are so nearly combinations of the others that rounding would decide the fit. Drop one; or "
            "for powers of a covariate such as the year, subtract its mean first"
        )
    inflation = np.sum((directions[kept] / lengths[kept, None]) ** 2, axis=0)
    return size / np.sqrt(np.maximum(inflation, 1))


def coefficient_priors(model: gibbs.Model, design: gibbs.Matrix, scale: float = 1.0) -> dict[str, object]:
    """Each coefficient may move the fit by about 2.5 × `scale`. A given sd0 is for the coefficients as they stand."""
    if model.is_set("sd0"):
        return {}
    centred = bool(ones_in(design).any()) and (dict(model)["centred"] or not model.is_set("centred"))
    x = design - centres_of(design, centred)
    varying = np.ptp(design, axis=0) > 0 if centred else design.any(axis=0)
    spreads = np.array([spread_of(column) for column in design.T])
    spreads[varying] = own_spreads(x[:, varying])
    return {"centred": centred, "sd0": WIDE * scale / spreads}


def check_trials(successes: gibbs.Counts, trials: gibbs.Counts) -> None:
    """Refuse binomial data that can't have happened."""
    if len(trials) not in (1, len(successes)) or np.any(successes > trials):
        raise ValueError(
            "trials must be one number or one for each row, and no fewer than the successes. It is 1 unless you give it"
        )
