import numpy as np
import pytest
from families import NUMBERS, SCIPY, arguments, log_density
from helpers import Z, assert_matches_grid, model_of, on_both_paths, one_chain
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gibbs
from gibbs import Censored, Exponential, Gamma, Joint, Normal, Pareto, Poisson, Truncated, Uniform, Weibull

TIME = np.array([6.0, 6, 7, 9, 10, 13, 16, 17, 22, 23, 32, 35])
CUT = np.array([0, 1, 0, 1, 0, 0, 0, 1, 0, 0, 1, 1], bool)
LIMIT = np.where(CUT, TIME, np.inf)


@pytest.mark.parametrize("family", NUMBERS)
@settings(max_examples=2)
@given(data=st.data())
def test_a_value_at_a_bound_has_the_whole_tail(family, data):
    given = data.draw(arguments(family))
    twin = SCIPY[family.__name__](**given)
    lower, middle, upper = twin.ppf([0.2, 0.5, 0.7])
    upper = max(upper, lower + family.discrete)
    ours = Censored(family(**given), lower=lower, upper=upper)
    tails = [twin.cdf(lower), twin.sf(upper - ours.discrete)]
    np.testing.assert_allclose(
        np.exp(ours.log_density([lower, upper, lower - 1, upper + 1])), [*tails, 0, 0], atol=1e-9
    )
    if lower < middle < upper:
        assert ours.log_density(middle) == pytest.approx(log_density(twin, middle))
    x = ours.resized((400,)).draw(np.random.default_rng(0))
    assert np.all(np.abs([np.mean(x == lower), np.mean(x == upper)] - np.array(tails)) < Z * 0.5 / 20)


def test_moments_and_the_cdf():
    d = Censored(Exponential(rate=2), upper=1)
    mean = (1 - np.exp(-2)) / 2
    assert (d.mean, d.variance) == pytest.approx((mean, (1 - 3 * np.exp(-2)) / 2 - mean**2))
    assert d.cdf([0.5, 1]) == pytest.approx([1 - np.exp(-1), 1])
    counts = np.arange(60)
    assert Censored(Poisson(3), 1, 4).mean == pytest.approx(stats.poisson.pmf(counts, 3) @ counts.clip(1, 4))


def test_an_exponential_rate_stays_conjugate():
    joint = Joint(
        rate=lambda: Gamma(shape=2, rate=3), time=lambda rate, limit: Censored(Exponential(rate=rate), upper=limit)
    )
    model = model_of(joint, time=TIME, limit=LIMIT)
    assert gibbs.derive(model)["rate"].family == "Gamma"
    estimate = one_chain(model, 500, burn=0).mean("rate", rao_blackwell=True)
    assert estimate.value == pytest.approx((2 + 7) / (3 + TIME.sum()))


def test_a_uniforms_upper_bound_is_pareto():
    joint = Joint(top=lambda: Pareto(shape=2, scale=1), time=lambda top: Uniform(0, top))
    posterior = one_chain(model_of(joint, time=TIME), 500, burn=0)
    assert posterior.updates == {"top": "derived Pareto"}
    assert posterior.mean("top", rao_blackwell=True).value == pytest.approx(35 * 14 / 13)


def test_weibull_survival_matches_quadrature():
    joint = Joint(
        k=lambda: Gamma(shape=2, rate=1),
        a=lambda: Normal(mean=3, sd=1),
        time=lambda k, a, limit: Censored(Weibull(shape=k, scale=np.exp(a)), upper=limit),
    )

    def log_density(k, a):
        life = stats.weibull_min(k[..., None], scale=np.exp(a)[..., None])
        return np.where(CUT, life.logsf(TIME), life.logpdf(TIME)).sum(axis=-1) + np.log(k) - k - (a - 3) ** 2 / 2

    posterior = one_chain(model_of(joint, time=TIME, limit=LIMIT), 2000)
    assert_matches_grid(posterior, log_density, 300, k=np.linspace(0.05, 6, 120), a=np.linspace(1, 7, 150))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Censored(Poisson(1), upper=2.5), "whole numbers"),
        (lambda: Censored(Normal(mean=0, sd=1), 1, 1), "lower must be below upper"),
        (lambda: Truncated(Censored(Poisson(1), upper=2), lower=1), "Censor last"),
        (lambda: Weibull(1, 2), "dweib"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises(gibbs.GibbsError, match=message):
        make()


def test_joints_that_would_mislead_are_refused():
    def refused(message, entry, time=TIME, **more):
        with pytest.raises(gibbs.GibbsError, match=message):
            one_chain(model_of(Joint(rate=lambda: Gamma(shape=2, rate=3), time=entry, **more), time=time), 1)

    def below(bound):
        return lambda rate: Censored(Exponential(rate=rate), upper=bound)

    refused("Round the bound", below(np.log(20)), np.array([1.0, 0.5, 2.995732, 2.995732]))
    refused("must lie between 0 and 30", below(30))
    refused("nothing may depend on it", below(40), np.r_[TIME, np.nan], other=lambda time: Poisson(time))
    refused(
        "No element of `ill` could ever be 0",
        lambda rate, ill: Censored(Exponential(rate=rate * ill), upper=35),
        ill=lambda: gibbs.Bernoulli(0.5, size=12),
    )


@pytest.mark.parametrize(("lower", "upper"), [(0, 2), (3, np.inf), (20, 21), (0, 1e-5)])
def test_a_truncated_weibull(lower, upper):
    law = Truncated(Weibull(shape=1.7, scale=2.5), lower=lower, upper=upper, size=2000)
    hazards = (np.array([lower, upper]) / 2.5) ** 1.7
    hazard = (law.draw(np.random.default_rng(1)) / 2.5) ** 1.7
    assert stats.kstest(hazard - hazards[0], stats.truncexpon(np.ptp(hazards)).cdf).pvalue > 1e-4


def test_many_lifetimes_beyond_a_limit_are_drawn_directly():
    joint = Joint(t=lambda: Weibull(shape=2, scale=3, size=40), beyond=lambda t: gibbs.Bernoulli(t > 4))
    posterior = on_both_paths(model_of(joint, beyond=np.ones(40, int)), draws=500)
    assert posterior.updates["t"] == "derived Truncated"
    assert stats.kstest((posterior["t"].ravel() ** 2 - 16) / 9, "expon").pvalue > 1e-4
