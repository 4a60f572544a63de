"""A pair of points has its sample's average log density."""

import numpy as np
import pytest
from helpers import assert_near, grid_means, model_of, on_both_paths
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gibbs
from gibbs import Beta, Gamma, InverseGamma, Joint, LogNormal, Normal, Slice
from gibbs.distributions.pairs import PAIRS

SCIPY = {
    Normal: stats.norm,
    Gamma: lambda a, b: stats.gamma(a, scale=1 / b),
    Beta: stats.beta,
    InverseGamma: lambda a, b: stats.invgamma(a, scale=b),
    gibbs.ScaledInverseChiSquared: lambda a, b: stats.invgamma(a / 2, scale=a * b / 2),
    LogNormal: lambda a, b: stats.lognorm(b, scale=np.exp(a)),
}
PARAMETER = st.floats(-2, 2).map(lambda power: 10**power)


@pytest.mark.parametrize("family", PAIRS)
@given(truth=st.tuples(PARAMETER, PARAMETER), guess=st.tuples(PARAMETER, PARAMETER), n=st.integers(1, 50))
def test_a_pair_stands_for_its_sample_or_is_nan(family, truth, guess, n):
    with np.errstate(all="ignore"):
        x = SCIPY[family](*truth).rvs(n, random_state=0)
        pair, d = PAIRS[family](x), SCIPY[family](*guess)
        assert np.isnan(pair).all() or d.logpdf(pair).mean() == pytest.approx(d.logpdf(x).mean(), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("family", PAIRS)
def test_an_ordinary_sample_has_a_pair_and_an_impossible_one_has_none(family):
    assert np.isfinite(PAIRS[family](np.array([0.1, 0.2, 0.7]))).all()
    with np.errstate(all="ignore"):
        assert np.isnan(PAIRS[family](np.array([0.1, 0.2, np.inf if family is Normal else -0.1]))).all()


@pytest.mark.parametrize("y", [[0.1, 0.25, 0.3, 0.7], [0.3, 0.3]])
def test_slicing_the_parameters_of_a_sample(y):
    joint = Joint(
        a=lambda: Gamma(shape=3, rate=1),
        b=lambda: Gamma(shape=3, rate=1),
        y=lambda a, b: Beta(a, b),
    )
    posterior = on_both_paths(model_of(joint, [Slice(("a", "b"))], y=np.array(y)), draws=5000)
    grid = np.linspace(0.01, 30, 400)
    mean = grid_means(
        lambda a, b: stats.gamma.logpdf(a, 3) + stats.gamma.logpdf(b, 3) + sum(stats.beta.logpdf(v, a, b) for v in y),
        a=grid,
        b=grid,
    )
    assert_near(posterior.mean("a"), mean(lambda a, b: a))


def test_a_pair_is_not_used_once_the_family_changes():
    y = np.array([0.1, 0.5, 3.0])
    joint = Joint(a=lambda: gibbs.Uniform(0, 2), y=lambda a: Gamma(shape=3, rate=a) if a > 1 else Normal(mean=a, sd=1))
    posterior = gibbs.sample(model_of(joint, [Slice("a")], y=y), draws=1000, burn=100, rng=1, compile=False)
    mean = grid_means(
        lambda a: sum(np.where(a > 1, stats.gamma.logpdf(v, 3, scale=1 / a), stats.norm.logpdf(v, a)) for v in y),
        a=np.linspace(0.0005, 1.9995, 2000),
    )
    assert_near(posterior.mean("a"), mean(lambda a: a))
