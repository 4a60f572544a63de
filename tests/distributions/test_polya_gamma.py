"""The density against its series in high precision, and the draws against the Laplace transform."""

import mpmath
import numpy as np
import pytest
from helpers import Z, on_both_paths
from scipy import integrate, stats

from gibbs import Conditional, Draw, PolyaGamma


def log_series(x, b, c):
    """Polson, Scott and Windle (2013), section 2.3."""
    with mpmath.workdps(120):
        x, b = mpmath.mpf(x), mpmath.mpf(b)
        total = sum(
            (-1) ** n * mpmath.binomial(n + b - 1, n) * (2 * n + b) * mpmath.exp(-((2 * n + b) ** 2) / (8 * x))
            for n in range(250)
        )
        front = mpmath.cosh(c / 2) ** b * 2 ** (b - 1) / mpmath.sqrt(2 * mpmath.pi * x**3)
        return float(mpmath.log(front * total) - c**2 * x / 2)


@pytest.mark.parametrize("b", [0.05, 1, 2.5, 100])
@pytest.mark.parametrize("c", [0, -3, 200])
def test_the_density_matches_its_series(b, c):
    d = PolyaGamma(b, c)
    x = d.mean * np.array([1e-3, 0.2, 0.8, 1, 1.3, 1 + 20 / max(b, 1)])
    np.testing.assert_allclose(d.log_density(x), [log_series(one, b, c) for one in x], rtol=1e-6, atol=1e-5)
    assert d.log_density([-1, 0]).tolist() == [-np.inf, -np.inf]


@pytest.mark.parametrize(("b", "c"), [(1, 0), (1, 2), (1, -200), (1, 1e6), (0.2, 1), (1.4, 0), (7.5, 0.005), (300, 9)])
def test_draws_have_the_right_laplace_transform_and_moments(b, c):
    d = PolyaGamma(b, c, size=6000)
    x = d.draw(np.random.default_rng(0))

    def log_cosh(z):
        return np.logaddexp(z, -z)

    for t in np.array([0.1, 0.5, 1.3]) / np.sqrt(d.variance):
        weights = np.exp(-t * (x - d.mean))
        exact = np.exp(b * (log_cosh(c / 2) - log_cosh(np.sqrt(c**2 / 4 + t / 2))) + t * d.mean)
        assert abs(weights.mean() - exact) < Z * stats.sem(weights)
    for value, exact in ((x, d.mean), ((x - d.mean) ** 2, d.variance)):
        assert abs(value.mean() - exact) < Z * stats.sem(value)


def test_draws_follow_the_density():
    d, grid = PolyaGamma(1, 1.5), np.linspace(0, 4, 4001)
    cdf = integrate.cumulative_trapezoid(np.exp(d.log_density(grid)), grid, initial=0)
    x = d.resized((30_000,)).draw(np.random.default_rng(0))
    assert cdf[-1] == pytest.approx(1) and stats.kstest(np.interp(x, grid, cdf), "uniform").pvalue > 1e-6


@pytest.mark.slow
def test_it_is_the_same_when_compiled():
    steps = [
        Conditional("omega", lambda b, c: PolyaGamma(b, c)),
        Draw("height", lambda omega, b, c: PolyaGamma(b, c).log_density(omega)),
    ]
    on_both_paths(steps, data={"b": [1, 0.3, 40, 1], "c": [0, 2, -1, 200]}, draws=5)
