"""R-hat, effective sample size and Monte Carlo error, as defined by Vehtari et al. (2021).

The tests hold these to ArviZ's values. ArviZ itself takes a second to import, and five times as long to run.
"""

import functools
from math import nan

import numpy as np
import scipy

from gibbs.types import Array, Floats

LEAST_DRAWS = 8  # in a chain, for any of these to be defined


def _undefined(x: Floats) -> bool:
    return bool(x.shape[1] < LEAST_DRAWS or x.min() == x.max())


def _halves(x: Floats) -> Floats:
    """Each half of a chain counts as a chain, so that a drift shows as disagreement."""
    half = x.shape[1] // 2
    return np.concatenate([x[:, :half], x[:, -half:]], dtype=float)


@functools.lru_cache(maxsize=2)
def _scores(count: int) -> Array:
    """The normal score of each rank 1, 1.5, 2, ... among `count` values."""
    return scipy.special.ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _normal_scores(x: Floats, order: Array) -> Floats:
    """Replace each value by the normal quantile of its rank, given their order. Ties share their average rank."""
    ordered, z = x.ravel()[order], np.empty(x.size)
    rises = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(np.r_[True, rises, True])
    scores = _scores(x.size)
    z[order] = scores[::2] if rises.all() else np.repeat(scores[starts[:-1] + starts[1:] - 1], np.diff(starts))
    return z.reshape(x.shape)


def _effective_size(x: Floats) -> float:
    """Sum the autocorrelations in pairs, while the pairs stay positive and keep falling (Geyer 1992)."""
    if x.min() == x.max():
        return nan
    x, n = (x - x.mean()) / np.ptp(x), x.shape[1]
    means, length = x.mean(axis=1, keepdims=True), scipy.fft.next_fast_len(2 * n, real=True)
    spectrum = np.fft.rfft(x - means, length)
    covariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=0), length)[:n] / n
    rho = 1 - (covariance[0] * n / (n - 1) - covariance) / (covariance[0] + means.var(ddof=1))
    rho[0] = 1
    pairs = rho[: (n - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    stop = int(np.argmax(np.r_[pairs[:-1] <= 0, True]))
    time = -1 + 2 * np.minimum.accumulate(pairs[:stop]).sum() + max(rho[2 * stop], 0)
    return float(x.size / max(time, 1 / np.log10(x.size)))


def _scale_reduction(z: Floats) -> float:
    """The square root of (the variance overall) / (the variance within a chain)."""
    with np.errstate(all="ignore"):
        return float(np.sqrt(1 - 1 / z.shape[1] + z.mean(axis=1).var(ddof=1) / z.var(axis=1, ddof=1).mean()))


def ess(x: Floats, method: str = "bulk") -> float:
    """How many independent draws these are worth, by rank or for the "mean". NaN if too few or all equal."""
    if _undefined(x):
        return nan
    x = _halves(x)
    return _effective_size(_normal_scores(x, np.argsort(x, axis=None)) if method == "bulk" else x)


def ess_and_rhat(x: Floats) -> tuple[float, float]:
    """The bulk ESS; and R-hat, the worse of its values for location and for spread."""
    if _undefined(x):
        return nan, nan
    halves = _halves(x)
    order = np.argsort(halves, axis=None)
    distances = np.abs(halves - halves.ravel()[order[[halves.size // 2 - 1, halves.size // 2]]].mean())  # to the median
    by_distance = order[np.argsort(distances.ravel()[order], kind="stable")]  # merges two runs, so it is quick
    z, folded = _normal_scores(halves, order), _normal_scores(distances, by_distance)
    return _effective_size(z), float(np.fmax(_scale_reduction(z), _scale_reduction(folded)))


def mcse(x: Array) -> float:
    """The standard error of the mean of these draws, allowing for autocorrelation."""
    if x.shape[1] < LEAST_DRAWS:
        return nan
    return 0.0 if x.min() == x.max() else sd(x) / float(np.sqrt(np.nan_to_num(ess(x, "mean"), nan=x.size)))


def sd(x: Floats) -> float:
    """The standard deviation, for values of any size."""
    scale = float(np.abs(x).max()) or 1.0
    return scale * float(np.std(x / scale, ddof=1)) if x.size > 1 else nan


def batches(x: Floats) -> list[Floats]:
    """The draws in consecutive batches, each long enough to be nearly independent of the others."""
    count = np.clip(np.nan_to_num(ess(x, "mean")) / 25, 8, 64)
    return np.array_split(x.ravel(), min(int(count), x.size))


def spread_of_minimum(curves: Array, grid: Array) -> float:
    """The standard error of where the average of the batches' curves is least, by resampling the batches."""
    count = len(curves)
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), size=400)
    return sd(grid[np.argmin(weights @ curves, axis=1)])
