"""The tests that every family shares."""

import numpy as np
import pytest
from families import ARRAYS, FAMILIES, NUMBERS, SCIPY, arguments, log_density
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gibbs
from gibbs import GibbsError, ParameterError

few = settings(max_examples=6)


@pytest.mark.parametrize("family", NUMBERS)
@settings(max_examples=12)
@given(data=st.data())
def test_density_cdf_and_moments_match_scipy(family, data):
    given = data.draw(arguments(family))
    ours, twin = family(**given), SCIPY[family.__name__](**given)
    x = np.concatenate([twin.ppf([1e-6, 0.01, 0.3, 0.5, 0.9, 0.9999]), [-7.5, -1, 0.5, 1.5, 60]])
    np.testing.assert_allclose(ours.log_density(x), log_density(twin, x), rtol=1e-9, atol=1e-10)
    np.testing.assert_allclose([ours.log_density(one) for one in x], ours.log_density(x))
    np.testing.assert_allclose(ours.cdf(x), twin.cdf(np.floor(x) if ours.discrete else x), rtol=1e-8, atol=1e-200)
    np.testing.assert_allclose(ours.support, twin.support())
    for moment, expected in ((ours.mean, twin.mean()), (ours.variance, twin.var())):
        assert (
            moment == pytest.approx(expected, rel=1e-8, abs=1e-12) if np.isfinite(expected) else not np.isfinite(moment)
        )


@pytest.mark.parametrize("family", NUMBERS)
@few
@given(data=st.data())
def test_draws_follow_the_density(family, data):
    given, rng = data.draw(arguments(family)), np.random.default_rng(0)
    ours = family(**given)
    x = family(**given, size=4000).draw(rng)
    assert x.dtype == (np.int64 if ours.discrete else float) and np.isfinite(ours.log_density(x)).all()
    u = ours.cdf(x) - ours.discrete * rng.random(len(x)) * np.exp(ours.log_density(x))
    assert stats.kstest(u, "uniform").pvalue > 1e-6


@pytest.mark.parametrize("family", ARRAYS)
@few
@given(data=st.data())
def test_vectors_and_matrices_match_scipy(family, data):
    given, rng = data.draw(arguments(family)), np.random.default_rng(0)
    ours, twin = family(**given), SCIPY[family.__name__](**given)
    x = family(**given, size=3000).draw(rng)
    expected = [log_density(twin, one) for one in x[:5]]
    np.testing.assert_allclose(ours.log_density(x[:5]), expected, rtol=1e-7, atol=1e-8)
    if family is gibbs.MultivariateNormal:
        mean, variance = twin.mean, np.diag(twin.cov)
    else:
        mean, variance = twin.mean(), np.diag(twin.cov()) if family is gibbs.Multinomial else twin.var()
    np.testing.assert_allclose(ours.mean, mean, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(ours.variance, variance, rtol=1e-7)
    theirs = twin.rvs(size=3000, random_state=rng).reshape(3000, -1)
    direction = rng.normal(size=theirs.shape[1])  # a projection sees the correlations too
    assert stats.ks_2samp(x.reshape(3000, -1) @ direction, theirs @ direction, method="asymp").pvalue > 1e-6


@pytest.mark.parametrize("family", FAMILIES)
@few
@given(data=st.data())
def test_stacked_parameters_act_like_separate_distributions(family, data):
    given = data.draw(arguments(family))
    first = next(iter(given))
    one, stacked = family(**given), family(**given | {first: np.array([given[first]] * 3)}, size=(2, 3))
    x, rng = stacked.draw(np.random.default_rng(1)), np.random.default_rng(1)
    np.testing.assert_allclose(x.reshape(6, *one.draw_shape), [one.draw(rng) for _ in range(6)], rtol=1e-9)
    assert stacked.log_density(x).shape == (2, 3)
    assert stacked.log_density(x)[1, 2] == pytest.approx(one.log_density(x[1, 2]))


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=2)
@given(data=st.data())
def test_nan_is_refused_by_name(family, data):
    given = data.draw(arguments(family))
    for name, value in given.items():
        with pytest.raises(ParameterError, match=f"{family.__name__}: {name} must be"):
            family(**given | {name: value * np.nan})


@pytest.mark.parametrize(
    ("family", "given", "x"),
    [
        ("Poisson", {"mean": 0}, [0, 1]),
        ("Poisson", {"mean": 1e9}, [1e9]),
        ("Binomial", {"n": 5, "p": 0}, [0, 1, 5]),
        ("Binomial", {"n": 5, "p": 1}, [0, 4, 5]),
        ("Binomial", {"n": 0, "p": 0.5}, [0, 1]),
        ("Bernoulli", {"p": 0}, [0, 1]),
        ("Bernoulli", {"p": 1}, [0, 1]),
        ("NegativeBinomial", {"n": 2, "p": 1}, [0, 1]),
        ("Gamma", {"shape": 1e-3, "rate": 1e-3}, [1e-200, 1]),
        ("Gamma", {"shape": 1e8, "rate": 1}, [1e8]),
        ("Gamma", {"shape": 1, "rate": 2}, [0]),
        ("InverseGamma", {"shape": 1e-3, "scale": 1e-3}, [0, 1, 1e200]),
        ("Beta", {"a": 1e-4, "b": 1e-4}, [1e-200, 0.5]),
        ("Beta", {"a": 1e7, "b": 1}, [1]),
        ("InverseGaussian", {"mean": 1e12, "shape": 1}, [0, 1, 1e3]),
        ("Categorical", {"p": np.array([0, 2.0, 0])}, [0, 1, 2]),
    ],
)
def test_edge_values(family, given, x):
    ours, twin = getattr(gibbs, family)(**given, size=500), SCIPY[family](**given)
    assert np.isfinite(ours.log_density(ours.draw(np.random.default_rng(0)))).all()
    single = getattr(gibbs, family)(**given)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(single.log_density(x), log_density(twin, x), rtol=1e-6, atol=1e-7)
        np.testing.assert_allclose(single.cdf(x), twin.cdf(x), rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gibbs.Gamma(5, 10), r"Gamma\(shape=, rate= or scale=\).*1 / rate"),
        (lambda: gibbs.Normal(0, 0.01), r"sd= or var= or precision="),
        (lambda: gibbs.Gamma(shape=1, rate=1, scale=1), "exactly one of rate, scale"),
        (lambda: gibbs.Normal(mean=0), "exactly one of sd, var, precision"),
        (lambda: gibbs.Gamma(shap=1, rate=1), "Did you mean `shape`"),
        (lambda: gibbs.Beta(1), "missing"),
        (lambda: gibbs.Normal(mean=0, var=[1, -2]), r"var\[1\] = -2"),
        (lambda: gibbs.Binomial(2.5, 0.5), "whole number"),
        (lambda: gibbs.Poisson("3"), "must be a number"),
        (lambda: gibbs.Uniform(2, 1), "lower must be below upper"),
        (lambda: gibbs.Beta([1, 2], [1, 2, 3]), "don't broadcast"),
        (lambda: gibbs.Poisson([1, 2], size=3), "don't broadcast to size=3"),
        (lambda: gibbs.Categorical(p=[0, 0]), "positive weight"),
        (lambda: gibbs.MultivariateNormal(mean=[0, 0], cov=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: gibbs.MultivariateNormal(mean=[0, 0], cov=[[1, 0], [0.5, 1]]), "symmetric"),
        (lambda: gibbs.MultivariateNormal(mean=[0, 0, 0], cov=np.eye(2)), "sizes don't fit"),
        (lambda: gibbs.Wishart(df=1, scale=np.eye(3)), "df above"),
        (lambda: gibbs.Truncated(gibbs.Flat(), lower=0), r"Flat\(lower="),
        (lambda: gibbs.Truncated(gibbs.Poisson(1), lower=1.2, upper=1.8), "some of the distribution's support"),
        (lambda: gibbs.Shifted(gibbs.Poisson(1), by=0.5), "whole number"),
        (lambda: gibbs.Flat().draw(np.random.default_rng(0)), "improper"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises(GibbsError, match=message):
        make()


def test_improper_densities():
    assert gibbs.Flat(lower=0).log_density([-1, 3]).tolist() == [-np.inf, 0]
    assert gibbs.Reciprocal().log_density([-1, 0, 4]).tolist() == [-np.inf, -np.inf, -np.log(4)]


def test_logits_keep_their_precision():
    assert gibbs.Categorical(logits=[0, -1e4]).log_density(1) == -1e4


def test_a_large_integer_argument_does_not_overflow():
    assert gibbs.Normal(mean=0, sd=4 * 10**9).variance == 1.6e19
