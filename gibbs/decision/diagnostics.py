"""R-hat, effective sample size and Monte Carlo error, from arviz-stats."""

from math import nan
from typing import Any

import numpy as np

LEAST_DRAWS = 8  # in a chain, for any of these to be defined


def _arviz(name: str, x: Any, **options: Any) -> float:
    from arviz_stats.base import array_stats

    x = x - x.mean()
    with np.errstate(all="ignore"):  # on a unit scale, since arviz-stats takes any range below 1e-15 for constant
        return float(getattr(array_stats, name)(x / np.abs(x).max(), chain_axis=0, draw_axis=1, **options))


def _undefined(x: Any) -> bool:
    return bool(x.shape[1] < LEAST_DRAWS or x.min() == x.max())


def ess(x: Any, method: str = "bulk") -> float:
    """How many independent draws these are worth. NaN if they are too few or all equal."""
    return nan if _undefined(x) else _arviz("ess", x, method=method)


def rhat(x: Any) -> float:
    """Rank-normalised split R-hat (Vehtari et al. 2021). A single chain's two halves stand for two chains."""
    if _undefined(x):
        return nan
    return _arviz("rhat", x if len(x) > 1 else x[0, x.shape[1] % 2 :].reshape(2, -1), method="rank")


def mcse(x: Any) -> float:
    """The standard error of the mean of these draws, allowing for autocorrelation."""
    if x.shape[1] < LEAST_DRAWS:
        return nan
    return 0.0 if x.min() == x.max() else sd(x) / float(np.sqrt(ess(x, "mean")))


def sd(x: Any) -> float:
    """The standard deviation, for values of any size."""
    scale = float(np.abs(x).max()) or 1.0
    return scale * float(np.std(x / scale, ddof=1)) if x.size > 1 else nan


def batches(x: Any) -> list[Any]:
    """The draws in consecutive batches, each long enough to be nearly independent of the others."""
    count = np.clip(np.nan_to_num(ess(x, "mean")) / 25, 8, 64)
    return np.array_split(x.ravel(), min(int(count), x.size))


def spread_of_minimum(curves: Any, grid: Any) -> float:
    """The standard error of where the average of the batches' curves is least, by resampling the batches."""
    count = len(curves)
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), size=400)
    return sd(grid[np.argmin(weights @ curves, axis=1)])
