import mpmath
import numpy as np
import pytest
from families import NUMBERS, SCIPY, arguments, log_density
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gibbs
from gibbs import Beta, Exponential, Gamma, Normal, ParameterError, Poisson, Shifted, Truncated
from gibbs.distributions.normal_tails import normal_between
from gibbs.distributions.numerics import log_lower_gamma, log_upper_gamma


@pytest.mark.parametrize("family", NUMBERS)
@settings(max_examples=3)
@given(data=st.data(), first=st.floats(0.01, 0.9), share=st.floats(0.05, 0.99))
def test_any_family_truncates_exactly(family, data, first, share):
    given, rng = data.draw(arguments(family)), np.random.default_rng(0)
    twin = SCIPY[family.__name__](**given)
    lower, upper = twin.ppf([first, first + share * (1 - first)])
    ours = Truncated(family(**given), lower=lower, upper=upper)
    before = twin.cdf(lower - ours.discrete)
    mass = twin.cdf(upper) - before
    x = ours.resized((400,)).draw(rng)
    np.testing.assert_allclose(ours.log_density(x), log_density(twin, x) - np.log(mass), rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(ours.cdf(x), (twin.cdf(x) - before) / mass, rtol=1e-6, atol=1e-9)
    u = ours.cdf(x) - ours.discrete * rng.random(len(x)) * np.exp(ours.log_density(x))
    assert stats.kstest(u, "uniform").pvalue > 1e-6
    assert ours.log_density([lower - 1, upper + 1]).tolist() == [-np.inf, -np.inf]


@given(a=st.floats(-300, 300) | st.floats(-3, 3), width=st.sampled_from([1e-3, 0.3, 1, 3, np.inf]))
def test_normal_in_any_interval(a, width):
    ours = Truncated(Normal(mean=2, sd=3), lower=2 + 3 * a, upper=2 + 3 * (a + width), size=2000)
    twin = stats.truncnorm(a, a + width, loc=2, scale=3)
    x = ours.draw(np.random.default_rng(0))
    assert stats.kstest(x, twin.cdf).pvalue > 1e-6
    np.testing.assert_allclose(ours.log_density(x), twin.logpdf(x), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("a", "b"), [(-np.inf, np.inf), (1.9, np.inf), (-np.inf, -1.9), (-0.13, 0.13)])
def test_normal_strips_cover_the_curve_and_its_tails(a, b):
    rng, twin = np.random.default_rng(0), stats.truncnorm(a, b)
    x = np.array([normal_between(rng, 0.0, 1.0, a, b) for _ in range(100_000)])
    edges = twin.ppf([0, 1e-4, 1e-3, *np.linspace(0.01, 0.99, 50), 0.999, 0.9999, 1])
    assert stats.chisquare(np.histogram(x, edges)[0], len(x) * np.diff(twin.cdf(edges))).pvalue > 1e-6


@pytest.mark.parametrize(
    ("base", "bounds", "grid", "log_kernel"),
    [
        (Normal(mean=-40, sd=1), (0, np.inf), np.linspace(0, 1, 20001), lambda x: -((x + 40) ** 2) / 2),
        (Exponential(rate=2), (900, np.inf), np.linspace(900, 920, 20001), lambda x: -2 * x),
        (Gamma(shape=3, rate=2), (900, np.inf), np.linspace(900, 920, 20001), lambda x: 2 * np.log(x) - 2 * x),
        (Gamma(shape=0.1, rate=1), (2e3, 2001), np.linspace(2e3, 2001, 20001), lambda x: -0.9 * np.log(x) - x),
        (Gamma(shape=1e5, rate=1), (0, 2e4), np.linspace(19990, 2e4, 20001), lambda x: (1e5 - 1) * np.log(x) - x),
        (Poisson(400), (9000, np.inf), np.arange(9000, 9050), stats.poisson(400).logpmf),
        (Poisson(1e5), (0, 3e4), np.arange(29900, 30001), stats.poisson(1e5).logpmf),
    ],
)
def test_far_tails(base, bounds, grid, log_kernel):
    weights = np.exp(log_kernel(grid) - log_kernel(grid).max())
    weights[[0, -1]] /= 1 if base.discrete else 2
    mean = np.average(grid, weights=weights)
    variance = np.average((grid - mean) ** 2, weights=weights)
    ours = Truncated(base, *bounds)
    x = ours.resized((1500,)).draw(np.random.default_rng(0))
    assert abs(x.mean() - mean) < 4.5 * np.sqrt(variance / len(x))
    assert ours.mean == pytest.approx(mean, abs=1e-4 * variance**0.5)
    assert ours.variance == pytest.approx(variance, rel=1e-4)


@pytest.mark.parametrize(("a", "low", "high"), [(0.5, 1e-290, 900), (30, 1e-12, 1500), (2000, 200, 6000)])
def test_log_gamma_tails_match_high_precision(a, low, high):
    for ours, ends in ((log_lower_gamma(a, low), (0, low)), (log_upper_gamma(a, high), (high, mpmath.inf))):
        assert ours == pytest.approx(float(mpmath.log(mpmath.gammainc(a, *ends, regularized=True))), rel=1e-12)


@pytest.mark.parametrize("mean", np.linspace(-8, 9, 18) + 0.63)
def test_moments_when_newtons_first_step_overshoots(mean):
    ours, twin = Truncated(Normal(mean=mean, sd=1), lower=0), stats.truncnorm(-mean, np.inf, mean)
    assert (ours.mean, ours.variance) == pytest.approx((twin.mean(), twin.var()), rel=1e-5)


def test_says_so_when_it_cannot_be_exact():
    with pytest.raises(ParameterError, match="too little probability"):
        Truncated(Beta(2, 5000), lower=0.9).draw(np.random.default_rng(0))


def test_shifted_and_nested():
    ours, twin = Shifted(Poisson(3), by=[2, -1]), stats.poisson(3, loc=[2, -1])
    np.testing.assert_allclose(ours.log_density(1), twin.logpmf(1))
    np.testing.assert_allclose(ours.cdf(4), twin.cdf(4))
    np.testing.assert_allclose(ours.mean, twin.mean())
    x = Truncated(ours, lower=[9, 0], upper=[9, 1], size=(50, 2)).draw(np.random.default_rng(0))
    assert x.dtype == np.int64 and set(x[:, 0]) == {9} and set(x[:, 1]) == {0, 1}


def test_tails_that_are_not_logs_are_refused():
    class Plain(gibbs.Exponential):
        def tails(self, x):
            return 1 - np.exp(-x), np.exp(-x)

    with pytest.raises(ValueError, match="must return the logs"):
        Plain(rate=1).cdf(1.0)
