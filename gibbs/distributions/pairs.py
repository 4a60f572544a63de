"""Two points that stand for a whole sample.

These families' log densities depend on a sample only through two averages. A pair of points with the same two
averages therefore has the same average log density, whatever the parameters, and costs two terms instead of n.
Each function gives NaN where the sample is impossible or holds a clamped draw, or rounding would spoil the pair.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gibbs.distributions.numerics import ALMOST_ONE, CEILING, FLOOR
from gibbs.distributions.positive import Gamma, InverseGamma, LogNormal, ScaledInverseChiSquared
from gibbs.distributions.real import Beta, Normal

Pair = tuple[float, float]
NO_PAIR = (math.nan, math.nan)


def normal_pair(x: Any) -> Pair:
    """The same averages of x and x²."""
    mean = np.mean(x)
    sd = np.sqrt(np.mean((x - mean) ** 2))
    return (mean - sd, mean + sd) if 1e-4 * abs(mean) + 1e-140 < sd < 1e140 else NO_PAIR


def gamma_pair(x: Any) -> Pair:
    """The same averages of x and log x: the roots of a quadratic, given their sum and product."""
    mean = np.mean(x)
    product = np.exp(2 * (np.mean(np.log(x)) - np.log(mean)))  # in units of the mean
    larger = 1 + np.sqrt(abs(1 - product))
    usable = 1e-140 < product < 1 - 1e-8 and 1e-140 < mean < 1e140 and np.sum(x <= FLOOR) == 0
    return (mean * product / larger, mean * larger) if usable else NO_PAIR


def beta_pair(x: Any) -> Pair:
    """The same averages of log x and log(1 - x)."""
    product, rest = np.exp(2 * np.mean(np.log(x))), 2 * np.mean(np.log1p(-x))
    half = (product - np.expm1(rest)) / 2  # of their sum
    larger = half + np.sqrt(abs(half**2 - product))
    usable = 1e-280 < product < (1 - 1e-8) * half**2 and larger < 1 - 1e-4
    return (product / larger, larger) if usable and np.sum((x <= FLOOR) | (x >= ALMOST_ONE)) == 0 else NO_PAIR


def inverse_gamma_pair(x: Any) -> Pair:
    """The same averages of 1 / x and log x."""
    a, b = gamma_pair(1 / x)
    return 1 / a, 1 / b


def log_normal_pair(x: Any) -> Pair:
    """The same averages of log x and its square."""
    a, b = normal_pair(np.log(x))
    usable = -600 < a < b - 1e-4 < 600 and np.sum((x <= FLOOR) | (x >= CEILING)) == 0
    return (np.exp(a), np.exp(b)) if usable else NO_PAIR


PAIRS: dict[type, Callable[[Any], Pair]] = {
    Normal: normal_pair,
    Gamma: gamma_pair,
    Beta: beta_pair,
    InverseGamma: inverse_gamma_pair,
    ScaledInverseChiSquared: inverse_gamma_pair,
    LogNormal: log_normal_pair,
}


def has_pair(distribution: Any) -> bool:
    """Whether every element has the same distribution, from one of these families."""
    return type(distribution) in PAIRS and not any(np.ndim(getattr(distribution, n)) for n in distribution.parameters)
