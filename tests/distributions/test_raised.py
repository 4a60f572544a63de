import numpy as np
import pytest
from families import SCIPY
from scipy import integrate, stats

import gibbs
from gibbs import Gamma, InverseGamma, InverseGaussian, Raised, Truncated
from gibbs.distributions.gamma_tails import gamma_between

BASES = {
    "Gamma": {"shape": 5.5, "rate": 2},
    "Exponential": {"rate": 3},
    "InverseGamma": {"shape": 6, "scale": 2},
    "HalfCauchy": {"scale": 2},
    "LogNormal": {"meanlog": 0.3, "sdlog": 0.5},
    "InverseGaussian": {"mean": 2, "shape": 3},
}


@pytest.mark.parametrize("to", [-1, -0.25, 0.25, 2])
@pytest.mark.parametrize("name", BASES)
def test_a_power_of_each_positive_family(name, to):
    ours, twin = Raised(getattr(gibbs, name)(**BASES[name]), to=to), SCIPY[name](**BASES[name])
    rng = np.random.default_rng(0)
    x = ours.resized((500,)).draw(rng)
    y = x ** (1 / to)
    assert stats.kstest(y, twin.cdf).pvalue > 1e-6
    np.testing.assert_allclose(ours.log_density(x), twin.logpdf(y) + np.log(y / x / abs(to)), atol=1e-9)
    np.testing.assert_allclose(ours.cdf(x), twin.cdf(y) if to > 0 else twin.sf(y), rtol=1e-7)
    assert ours.log_density([-1, 0]).tolist() == [-np.inf, -np.inf]

    low, high = twin.ppf([0.9, 0.95])
    inside = Truncated(ours, *sorted([low**to, high**to]), size=300).draw(rng)
    assert stats.kstest(twin.cdf(inside ** (1 / to)), stats.uniform(0.9, 0.05).cdf).pvalue > 1e-6

    if (name == "HalfCauchy" and abs(to) >= 1) or (name, to) == ("Exponential", -1):
        assert ours.mean == ours.variance == np.inf
    else:
        first, second = (integrate.quad(lambda y, k=k: y**k * twin.pdf(y), 0, np.inf)[0] for k in (to, 2 * to))
        assert (ours.mean, ours.variance) == pytest.approx((first, second - first**2), rel=1e-5)


def test_what_cannot_be_raised():
    with pytest.raises(gibbs.GibbsError, match="positive numbers"):
        Raised(gibbs.Normal(mean=0, sd=1), to=2)
    with pytest.raises(gibbs.ParameterError, match="must not be 0"):
        Raised(Gamma(shape=1, rate=1), to=0)


def test_an_inverse_gaussian_with_an_infinite_mean_is_levy():
    ours, twin = InverseGaussian(mean=np.inf, shape=3), stats.levy(scale=3)
    x = ours.resized((1000,)).draw(np.random.default_rng(0))
    assert stats.kstest(x, twin.cdf).pvalue > 1e-6
    np.testing.assert_allclose(ours.log_density(x), twin.logpdf(x))
    assert Raised(ours, to=-1).mean == pytest.approx(1 / 3)


@pytest.mark.parametrize("shape", [0.01, 0.7, 3, 5000])
@pytest.mark.parametrize(
    ("a", "b"), [(0, 0.001), (0.1, 0.3), (0, 0.6), (0.55, 0.56), (0.7, 1), (1 - 1e-9, 1), (0.5, 1 - 1e-3)]
)
def test_a_gamma_or_its_inverse_in_any_interval(shape, a, b):
    rng, twin = np.random.default_rng(0), stats.gamma(shape)
    lower, upper = twin.ppf([max(a, 0.002 * (shape < 0.1)), b + 0.01 * (b < shape < 0.1)])  # clear of underflow
    direct = Truncated(Gamma(shape=shape, rate=1e6), lower / 1e6, upper / 1e6, size=500).draw(rng) * 1e6
    inverse = 2 / Truncated(
        InverseGamma(shape=shape, scale=2), 2 / upper, 2 / lower if lower else np.inf, size=500
    ).draw(rng)
    for x in (direct, inverse):
        assert stats.kstest((twin.sf(lower) - twin.sf(x)) / (twin.sf(lower) - twin.sf(upper)), "uniform").pvalue > 1e-6


@pytest.mark.parametrize(
    ("shape", "lower", "upper"), [(20, 20, np.inf), (20, 1e9, np.inf), (1e6, 0, 1e6), (0.5, 0, 1e-9)]
)
def test_a_gamma_tail_needs_no_inversion(shape, lower, upper):
    rng = np.random.default_rng(0)
    assert all(lower <= gamma_between(rng, shape, lower, upper) <= upper for _ in range(1000))
