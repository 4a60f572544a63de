"""Bayes rules with a closed form. Each gives the decision and its Monte Carlo standard error."""

import math
from typing import Any

import numpy as np
import scipy

from gibbs.decision import diagnostics
from gibbs.errors import GibbsError

Decision = tuple[float, float]


def mean(x: Any) -> Decision:
    """The posterior mean."""
    return float(x.mean()), diagnostics.mcse(x)


def relative(log_weights: Any, what: str) -> Any:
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


def weighted_mean(x: Any, log_weights: Any) -> Decision:
    """E[w x] / E[w]. To first order its error is that of the mean of w (x - estimate)."""
    weights = relative(log_weights, "The weight")
    estimate = float((weights * x).mean())
    return estimate, diagnostics.mcse(weights * (x - estimate))


def linex(x: Any, a: float) -> Decision:
    """-log E[exp(-a x)] / a."""
    exponent = -a * (x - x.mean())
    weights = relative(exponent, f"LINEX loss with a = {a:g}")
    top = exponent.max()
    log_mean = top + np.log1p(np.expm1(exponent - top).mean())
    return float(x.mean() - log_mean / a), diagnostics.mcse(weights) / abs(a)


def quantile(x: Any, q: float) -> Decision:
    """The q-quantile. The error in the share of draws below it is carried over to the scale of x."""
    method: Any = "inverted_cdf" if np.all(x % 1 == 0) else "averaged_inverted_cdf"
    estimate = float(np.quantile(x, q, method=method))
    error = diagnostics.mcse(x <= estimate if estimate < x.max() else x < estimate)
    if math.isnan(error):
        return estimate, error
    low, high = np.quantile(x, np.clip([q - 2 * error, q + 2 * error], 0, 1), method=method)
    return estimate, float(high - low) / 4


def mode(x: Any) -> Decision:
    """The commonest value of a discrete quantity, or the peak of a smoothed histogram."""
    parts = diagnostics.batches(x)
    grid = np.unique(x)
    if np.all(grid % 1 == 0) or len(grid) <= x.size / 100 + 1:
        heights = np.array([np.bincount(np.searchsorted(grid, part), minlength=len(grid)) for part in parts])
    else:
        low, first, third, high = np.quantile(x, [0, 0.25, 0.75, 1])
        scale = min((third - first) / 1.35 or math.inf, diagnostics.sd(x))
        edges = np.linspace(max(low, first - 8 * scale), min(high, third + 8 * scale), 2049)
        grid = (edges[1:] + edges[:-1]) / 2
        width = scale * np.nan_to_num(diagnostics.ess(x, "mean"), nan=x.size) ** (-1 / 7)  # the rate that suits a mode
        counts = np.array([np.histogram(part, edges)[0] for part in parts], float)
        heights = scipy.ndimage.gaussian_filter1d(counts, width / (edges[1] - edges[0]), mode="reflect")
    return float(grid[heights.sum(axis=0).argmax()]), diagnostics.spread_of_minimum(-heights, grid)
