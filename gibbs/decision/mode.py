"""The posterior mode: the commonest value of a discrete quantity, or the peak of a density.

A density is measured in bins between quantiles, which are narrow where the draws are dense. A cubic is fitted to its
log, over as many bins round the highest as it fits well. For skewed draws it is a cubic in their log.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from gibbs.decision import diagnostics
from gibbs.decision.rules import Decision
from gibbs.types import Floats

SHARES = (0.4, 0.28, 0.2, 0.14, 0.1, 0.07)  # of the bins, on each side of the highest
MOST_MISFIT = 1.5
RESAMPLES = 200
Origin = tuple[float, float]  # the point a - b, kept as a and b so that tiny distances keep their digits


def mode(x: Floats) -> Decision:
    """The mode, and its error by resampling batches of the draws."""
    parts = diagnostics.batches(x)
    values, counts = np.unique(x, return_counts=True)
    commonest = values[counts.argmax()]
    atom = counts.max() > 1 + x.size / 100 and np.mean([commonest in part for part in parts]) > 0.5
    whole = np.all(values % 1 == 0)
    if atom or len(values) <= max(x.size / (10 if whole else 100), 50 if whole else 8):
        heights = np.array([np.bincount(np.searchsorted(values, part), minlength=len(values)) for part in parts])
        return float(commonest), diagnostics.spread_of_minimum(-heights, values)
    peak, error = _peak(x, parts)
    return float(np.round(peak)) if whole else peak, error


def _peak(x: Floats, parts: list[Floats]) -> Decision:
    bins, origins = _Bins(x, parts), _origins(x)
    edges, centre = bins.edges, bins.highest
    for share in SHARES:
        reach = max(int(share * len(edges)), 4)
        fit, other = sorted((bins.fit(centre, reach, origin) for origin in origins), key=lambda fit: fit.misfit)
        if fit.misfit < MOST_MISFIT:
            centre = int(np.searchsorted(edges, fit.peak))
            # A misfit too small to see can still shift the peak, so the last fits keep nearer to it.
            fit, other = (bins.fit(centre, max(int(0.65 * reach), 4), one.origin) for one in (fit, other))
            peak, errors = fit.peak, [fit.error, 0.4 * (fit.peak - other.peak)]  # either scale may be the right one
            break
    else:  # no curve fits, as at a spike
        peak = edges[centre : centre + 2].mean()
        errors = [4 * np.median(np.diff(edges)[max(centre - 2, 0) : centre + 3])]
    far = np.abs(np.arange(len(edges) - 1) - centre) > reach
    rivals = edges[:-1][far & (bins.at_least(5, -1) > bins.at_least(5, 1)[bins.highest])]  # they may be as high
    errors.append(np.abs(np.r_[rivals, edges[bins.highest]] - peak).max() / (3 if len(rivals) else 12))
    errors += [peak - end for end, edge in ((x.min(), 0), (x.max(), len(edges))) if abs(centre - edge) < 2]
    return float(peak), math.hypot(*errors)


class _Fit(NamedTuple):
    origin: Origin
    grid: Floats
    curves: Floats  # the log density on the grid: as drawn, then for each resample
    misfit: float  # of the first, as a z-score

    @property
    def peak(self) -> float:
        return float(self.grid[self.curves[0].argmax()])

    @property
    def error(self) -> float:
        """For a parabola, the points that are within two errors of the top's height reach four errors from it."""
        drops = self.curves[:, [self.curves[0].argmax()]] - self.curves
        return float(np.abs(self.grid[drops[0] <= 2 * drops[1:].std(axis=0)] - self.peak).max() / 4)


class _Bins:
    """The log density in each bin: as drawn, then for each resample. The outermost draws are left out."""

    def __init__(self, x: Floats, parts: list[Floats]) -> None:
        effective = min(np.nan_to_num(diagnostics.ess(x), nan=x.size), x.size)
        end = -scipy.special.ndtri(min(20 / effective, 0.05))
        scores = np.linspace(-end, end, int(np.clip(effective**0.5 / 1.5, 8, 120)))
        least = min(25 / effective, 0.05)  # the share of the draws in a bin, since fewer give a skewed estimate
        shares = np.round(scipy.special.ndtr(scores) / least) * least
        self.edges = np.unique(np.quantile(x, shares.clip(least, 1 - least)))
        counts = np.array([np.histogram(part, self.edges)[0] for part in parts], float)
        picks = np.random.default_rng(0).multinomial(len(parts), np.full(len(parts), 1 / len(parts)), size=RESAMPLES)
        counts = np.vstack([counts.sum(axis=0), picks @ counts]) + 0.5
        self.logs = np.log(counts) - np.log(np.diff(self.edges))
        self.noise = (np.mean(self.logs[1:].var(axis=0) * counts[0]) or 1) / counts[0]  # the variance of each log
        self.highest = int(np.max([self.at_least(count, 3) for count in (1, 5, 15)], axis=0).argmax())

    def at_least(self, count: int, errors: float) -> Floats:
        """The average log density over this many bins round each, less some of its standard errors."""
        weights = scipy.ndimage.convolve1d(1 / self.noise, np.ones(count), mode="constant")
        totals = scipy.ndimage.convolve1d(self.logs[0] / self.noise, np.ones(count), mode="constant")
        bounds: Floats = totals / weights - errors / np.sqrt(weights)
        return bounds

    def fit(self, centre: int, reach: int, origin: Origin) -> _Fit:
        """A cubic in t = log |x - origin|, over the bins within reach of one."""
        window = slice(max(centre - reach, 0), centre + reach + 1)
        edges, weights = self.edges[window.start : window.stop + 1], self.noise[window] ** -0.5
        t = np.log1p((edges - origin[0]) / origin[1])
        heights = self.logs[:, window] + np.log(np.diff(edges)) - np.log(np.abs(np.diff(t)))  # of the density of t
        u = (t - t.mean()) / np.ptp(t)
        powers = np.vander((u[1:] + u[:-1]) / 2, 4)
        cubics = np.linalg.lstsq(powers * weights[:, None], (heights * weights).T)[0]
        squares, spare = np.sum(((powers @ cubics[:, 0] - heights[0]) * weights) ** 2), max(len(weights) - 4, 1)
        grid = np.interp(np.linspace(0, len(edges) - 1, 2001), np.arange(len(edges)), edges)
        at = np.log1p((grid - origin[0]) / origin[1])
        curves = (np.vander((at - t.mean()) / np.ptp(t), 4) @ cubics).T - at
        return _Fit(origin, grid, curves, (squares - spare) / math.sqrt(2 * spare))


def _origins(x: Floats) -> list[Origin]:
    """Points to take logs from: one so far off that it changes nothing, and one just beyond the short tail."""
    low, first, middle, third, high = np.quantile(x, [0, 0.05, 0.5, 0.95, 1])
    far, least = (low, 1e3 * (third - first)), 1e-9 * (third - first)
    if third - middle > middle - first:
        return [far, (low, low if 0 < low < first - low else (first - low) / 4 + least)]
    return [far, (high, (third - high) / 4 - least)]
