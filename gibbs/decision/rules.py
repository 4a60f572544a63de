"""Bayes rules with a closed form. Each gives the decision and its Monte Carlo standard error.

The error is inf where the draws can't estimate the decision at all.
"""

import math
from typing import Any

import numpy as np

from gibbs.decision import diagnostics, tails
from gibbs.errors import GibbsError
from gibbs.types import Floats

Decision = tuple[float, float]


def mean(x: Floats) -> Decision:
    """The posterior mean."""
    return float(x.mean()), tails.error_of_mean(x)


def relative(log_weights: Floats, what: str) -> Floats:
    """Weights with mean 1, unless a handful of draws carry them all."""
    if log_weights.max() == -math.inf:
        raise GibbsError(f"{what} is 0 at every draw, so every decision is as good as any other.")
    weights = np.exp(log_weights - log_weights.max())
    effective = weights.sum() ** 2 / np.square(weights).sum()  # Kish's effective sample size
    if effective < min(100, weights.size / 4):
        raise GibbsError(
            f"{what} puts nearly all the weight on about {effective:.0f} of the {weights.size:,} draws, so the "
            "estimate and its error would both be wrong. Use a gentler loss, or far more draws."
        )
    return weights / weights.mean()


def weighted_mean(x: Floats, log_weights: Floats) -> Decision:
    """E[w x] / E[w]. To first order its error is that of the mean of w (x - estimate)."""
    weights = relative(log_weights, "The weight")
    estimate = float((weights * x).mean())
    trusted = tails.error_of_mean(weights) != math.inf
    return estimate, tails.error_of_mean(weights * (x - estimate)) if trusted else math.inf


def linex(x: Floats, a: float) -> Decision:
    """-log E[exp(-a x)] / a."""
    exponent = -a * (x - x.mean())
    weights = relative(exponent, f"LINEX loss with a = {a:g}")
    top = exponent.max()
    log_mean = top + np.log1p(np.expm1(exponent - top).mean())
    return float(x.mean() - log_mean / a), tails.error_of_mean(weights) / abs(a)


def quantile(x: Floats, q: float) -> Decision:
    """The q-quantile. The error in the share of draws below it is carried over to the scale of x."""
    method: Any = "inverted_cdf" if np.all(x % 1 == 0) else "averaged_inverted_cdf"
    estimate = float(np.quantile(x, q, method=method))
    error = diagnostics.mcse(x <= estimate if estimate < x.max() else x < estimate)
    if math.isnan(error):
        return estimate, error
    if min(q, 1 - q) * x.size < 1 and np.sum(x == estimate) < 5:  # it lies beyond the draws
        return estimate, math.inf
    low, high = np.quantile(x, np.clip([q - 2 * error, q + 2 * error], 0, 1), method=method)
    return estimate, float(high - low) / 4
