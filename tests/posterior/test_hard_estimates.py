"""Skewed, heavy-tailed and many-moded posteriors: each figure is right to within its error, or is refused."""

import math
import re

import numpy as np
import pytest
from gibbs_models import Ising, Schools
from gibbs_models.ising import agreements
from helpers import Z, assert_near, grid_means, model_of, posterior_of
from scipy import stats

import gibbs
from gibbs import ConvergenceWarning, Draw, GibbsError, HalfCauchy, Joint
from gibbs.decision.tails import fit_pareto


def draws_of(distribution, seed):
    return posterior_of(x=distribution.rvs((4, 10_000), random_state=seed))


def test_conditions_add_up_as_they_do_for_one_draw():
    for seed in range(6):
        a, b = np.random.default_rng(seed).normal(size=(2, 4, 10_000))
        both = posterior_of(a=a, b=b).probability(lambda a, b: (a > 1.28) + (b > 1.28) == 2)
        assert both.value == np.mean((a > 1.28) & (b > 1.28))


def test_so_they_do_in_a_loss():
    def loss(value, decision):
        return (value - decision) ** 2 * (1 + 50 * ((value > 2.5) + (value < 2.8) == 2))

    posterior = draws_of(stats.norm(), 0)
    x = posterior["x"]
    assert posterior.estimate("x", loss).value == pytest.approx(np.average(x, weights=1 + 50 * ((x > 2.5) & (x < 2.8))))


def test_an_event_that_never_happened_has_an_error():
    assert_near(draws_of(stats.norm(), 0).probability(lambda x: x > 5), stats.norm.sf(5))


@pytest.mark.parametrize(
    ("distribution", "mode"),
    [
        (stats.lognorm(1.5), math.exp(-2.25)),
        (stats.invgamma(2), 1 / 3),
        (stats.expon(), 0),
        (stats.beta(9, 1.5), 8 / 8.5),
    ],
)
def test_the_mode_of_a_skewed_posterior(distribution, mode):
    for seed in range(10):
        estimate = draws_of(distribution, seed).estimate("x", "zero_one")
        assert_near(estimate, mode)
        assert 0 < estimate.mcse < 0.2 * distribution.median()


def test_the_mode_of_very_large_and_very_small_numbers():
    assert_near(draws_of(stats.norm(1e17, 1e15), 0).estimate("x", "zero_one"), 1e17)
    assert_near(draws_of(stats.gamma(0.05), 0).estimate("x", "zero_one"), 0)


def test_a_point_mass_is_the_mode():
    rng = np.random.default_rng(0)
    assert (
        posterior_of(x=rng.normal(3, 1, (4, 1000)) * (rng.random((4, 1000)) < 0.8)).estimate("x", "zero_one").value == 0
    )


@pytest.mark.parametrize("k", [-0.3, 0.2, 1.0])
def test_the_pareto_fit(k):
    found, scale = fit_pareto(np.sort(stats.genpareto(k, scale=3).rvs(10_000, random_state=0)))
    assert abs(found - k) < Z * (1 + k) / 100 and abs(scale / 3 - 1) < Z * math.sqrt(2 * (1 + k)) / 100


@pytest.mark.parametrize("a", [-0.5, -1.0, -1.2, -1.5])
def test_weights_with_a_heavy_tail_give_the_right_answer_or_none(a):
    shown = 0
    for seed in range(20):
        try:
            assert_near(
                draws_of(stats.gamma(4, scale=0.5), seed).estimate("x", "linex", a=a), 4 * math.log1p(a / 2) / a
            )
            shown += 1
        except GibbsError:
            pass
    assert shown == 20 or a < -0.5


@pytest.mark.parametrize(
    "ask",
    [
        lambda p: p.mean("x"),
        lambda p: p.estimate("x"),
        lambda p: p.variance("x"),
        lambda p: p.estimate("x", lambda value, decision: (value - decision) ** 2),
    ],
)
def test_a_moment_that_does_not_exist_is_refused_and_the_median_offered(ask):
    for seed in range(5):
        with pytest.raises(GibbsError, match=r"tails are too heavy.*The median, (0\.9|1)"):
            ask(draws_of(stats.halfcauchy(), seed))


def test_a_summary_keeps_its_quantiles_where_there_is_no_mean(compile):
    posterior = gibbs.sample(model_of(Joint(x=lambda: HalfCauchy(1))), rng=1, compile=compile)
    with pytest.warns(ConvergenceWarning, match="Use the median: x"):
        row = posterior.summary().loc["x"]
    assert np.isnan(row[["mean", "sd", "mcse"]]).all()
    shares = stats.halfcauchy.cdf(row[["lower", "median", "upper"]])
    assert shares == pytest.approx([0.025, 0.5, 0.975], abs=Z * 0.5 / 200)
    median = posterior.estimate("x", "absolute")
    assert_near(median, 1)
    assert "risk" not in repr(median)


@pytest.mark.filterwarnings("ignore::gibbs.ConvergenceWarning")
def test_three_schools_have_no_mean_spread_and_six_have_a_mean_variance():
    y, se = Schools().y, Schools().se

    def log_density(u):  # of log tau
        var = se[:6] ** 2 + np.exp(2 * u)[:, None]
        mu = (y[:6] / var).sum(axis=1, keepdims=True) / (1 / var).sum(axis=1, keepdims=True)
        return u - (np.log((1 / var).sum(axis=1)) + (np.log(var) + (y[:6] - mu) ** 2 / var).sum(axis=1)) / 2

    exact = grid_means(log_density, u=np.linspace(-12, 20, 2000))(lambda u: np.exp(2 * u))
    for seed in range(10):
        with pytest.raises(GibbsError, match="The mean can't be estimated for tau"):
            gibbs.sample(Schools(y=y[:3], se=se[:3]), rng=seed, compile=True).mean("tau")
        assert_near(gibbs.sample(Schools(y=y[:6], se=se[:6]), rng=seed, compile=True).mean(lambda tau: tau**2), exact)


def test_a_replicate_never_leaves_out_a_factor():
    posterior = gibbs.sample(Ising(image=np.eye(3)), draws=20, burn=0, keep=["flipped"], rng=1, compile=False)
    with pytest.raises(GibbsError, match=r"`smoothness` also weighs it. Add `x` to keep="):
        posterior.p_value("image", agreements)


@pytest.mark.parametrize("size", [25, 26, 300])
def test_an_estimate_warns_about_an_array_of_any_length(size, compile):
    def step(x, rng):
        new = rng.standard_normal(len(x))
        new[7] = x[7] + 0.01 * new[7]
        return new

    steps = [Draw("x", step), Draw("g", lambda x: x[7] > 50)]
    posterior = gibbs.sample(steps, start={"x": np.zeros(size)}, draws=1000, burn=0, rng=1, compile=compile)
    with pytest.warns(ConvergenceWarning) as caught:
        posterior.mean("g")
    assert any("disagree about x[7]" in str(warning.message) for warning in caught)


def test_the_hdi_of_two_modes_gives_both_pieces(recwarn):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 5000))
    for one_mode in (x, np.exp(2 * x), rng.random(x.shape), rng.poisson(2, x.shape), 1 * (x > 0)):
        posterior_of(x=one_mode).interval("x", kind="hdi")
    assert not recwarn
    with pytest.warns(UserWarning, match="several modes") as caught:
        posterior_of(x=x + 20 * (rng.random(x.shape) < 0.5)).interval("x", kind="hdi")
    ends = np.ravel(re.findall(r"(-?[\d.]+) to (-?\d+\.\d+)", str(caught[0].message))).astype(float)
    assert ends == pytest.approx([-1.96, 1.96, 18.04, 21.96], abs=0.25)  # it is found in blocks about this wide
