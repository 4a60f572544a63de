"""The Pólya-Gamma family, which turns a logistic likelihood into a normal one (Polson, Scott and Windle 2013).

The sums here are for J = 4X. With no tilt, E exp(-sJ) = cosh(√(2s))^-b; a tilt c multiplies its density by
cosh(z)^b exp(-z²J / 2), where z = c / 2.
"""

import math
from functools import cached_property
from math import inf

import numpy as np

from gibbs.distributions.base import Distribution
from gibbs.distributions.domains import REAL, Domain
from gibbs.distributions.numerics import TINY, where
from gibbs.distributions.positive import inverse_gaussian_draw
from gibbs.types import Array, Rng, Value

POLE = math.pi**2 / 4  # the transform's first pole is at 2s = -POLE


class PolyaGamma(Distribution):
    """`PolyaGamma(shape, tilt)`: PG(b, c). Draws are exact for any tilt, and take time in proportion to the shape."""

    domains = {"shape": Domain("above 0 and at most 1e7", TINY, 1e7), "tilt": REAL}
    vectorised = False

    shape: Value
    tilt: Value

    def sample(self, rng: Rng) -> Value:
        b, z = float(self.shape), abs(float(self.tilt)) / 2
        # Shapes add, so sum pieces that are small enough for a third of the proposals to be accepted.
        pieces = 1 if b <= 1 else 1 + int(b * math.log1p(math.exp(-2 * z)))
        total = 0.0
        for _ in range(pieces):
            total += _piece(rng, b / pieces, z)
        return total / 4 + TINY

    def log_pdf(self, x: Value) -> Value:
        z = np.abs(self.tilt) / 2
        tilted = self.shape * (z + np.log1p(np.exp(-2 * z)) - math.log(2)) - 2 * z * z * x
        return where(x > 0, tilted + math.log(4) + _log_untilted(4 * x, self.shape), -inf)

    def bounds(self) -> tuple[Value, Value]:
        return 0.0, inf

    @cached_property
    def mean(self) -> Value:
        c = np.maximum(np.abs(self.tilt), 1e-9)
        return self.shape * np.tanh(c / 2) / (2 * c)

    @cached_property
    def variance(self) -> Value:
        c = np.maximum(np.abs(self.tilt), 0.01)  # below this, the formula cancels and its series takes over
        t, small = np.tanh(c / 2), np.minimum(np.abs(self.tilt), 0.01) ** 2
        series = 1 / 24 - small / 120 + 17 * small**2 / 13440
        return self.shape * where(c > 0.01, (2 * t / c - (1 - t * t)) / (2 * c) / (2 * c), series)


def _piece(rng: Rng, b: float, z: float) -> float:
    """One J, by rejection. Its density is an alternating series, whose first term is an inverse Gaussian above it."""
    while True:
        x = inverse_gaussian_draw(rng, b / (z + TINY), b * b + TINY)
        if x > 40 + 4 * b:  # J has a chance below exp(-40) of this
            continue
        u, total, term, n = rng.random(), 1.0, 1.0, 0  # in units of the first term
        while True:
            ratio = (n + b) / (n + 1) * (2 * n + 2 + b) / (2 * n + b) * math.exp(-2 * (2 * n + 1 + b) / x)
            term, n = -term * ratio, n + 1
            total += term
            if ratio < 1 and term <= 0 and u <= total:  # once the terms shrink, the partial sums bracket the whole
                return x
            if ratio < 1 and term >= 0 and u > total:
                break


def _log_untilted(x: Value, b: Value) -> Value:
    """J's log density. The series cancels, so invert the transform along 2s = w² - POLE, with w = saddle + it."""
    gap = 2 / np.sqrt(x)  # from the poles, which lie on the imaginary axis
    low, high = np.maximum(b / x, gap), b / x + np.sqrt(2 * b / x) + gap
    for _ in range(12):  # the saddle, to well within its width
        saddle = (low + high) / 2
        v = np.sqrt(saddle * saddle - POLE + 1e-300j)
        beyond = b * (np.tanh(v) / v).real < x
        low, high = where(beyond, low, saddle), where(beyond, saddle, high)
    step, peak, total = gap / 5, _exponent(saddle + 0j, x, b).real, 0 * saddle
    for k in range(22):
        w = saddle + 1j * (k + 0.5) * step
        total = total + (w * np.exp(_exponent(w, x, b) - peak)).real
    first = b * math.log(2) + np.log(b) - 0.5 * math.log(2 * math.pi) - 1.5 * np.log(x) - b * b / (2 * x)
    is_enough = 2 * (1 + b) / x > 40 + np.log(2 + b)  # near 0, the series' second term is lost in rounding
    return where(is_enough, first, peak + np.log(total * step / math.pi))


def _exponent(w: complex | Array, x: Value, b: Value) -> complex | Array:
    """sx - b log cosh √(2s)."""
    v = np.sqrt(w * w - POLE)
    return v * v * x / 2 - b * (v + np.log(1 + np.exp(-2 * v)) - math.log(2))
