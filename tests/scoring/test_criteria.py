"""LOO, WAIC, DIC, their comparison, and power scaling."""

import tracemalloc

import numpy as np
import pytest
from arviz_stats.base import array_stats
from gibbs_models import Midge, Mixture
from helpers import model_of
from scipy import special, stats

import gibbs
from gibbs import Conditional, ConvergenceWarning, GibbsError, Joint, Normal
from gibbs.scoring import criteria
from gibbs.scoring.observations import Observations, Source

Y = np.random.default_rng(3).normal(1, 1, 30)


def normal_mean(y=Y, mu0=0.0, sd0=10.0, sd=1.0, draws=2000):
    """A run, and the exact posterior's mean and variance."""
    variance = 1 / (1 / sd0**2 + len(y) / sd**2)
    mean = variance * (mu0 / sd0**2 + np.sum(y) / sd**2)
    joint = Joint(mu=lambda: Normal(mean=mu0, sd=sd0), y=lambda mu: Normal(mean=mu, sd=sd))
    model = model_of(joint, [Conditional("mu", lambda: Normal(mean=mean, var=variance))], y=y)
    return gibbs.sample(model, draws=draws, burn=0, rng=1, compile=False), mean, variance


@pytest.fixture(scope="module")
def fitted():
    return normal_mean()


def test_loo_is_leaving_each_observation_out(fitted):
    variance = 1 / (1 / 100 + 29)
    exact = stats.norm(variance * (Y.sum() - Y), np.sqrt(1 + variance)).logpdf(Y)
    loo = fitted[0].loo()
    error = np.sqrt(np.var(fitted[0].log_likelihood(), axis=(0, 1)) / 8000)
    assert np.all(np.abs(loo.pointwise - exact) < 4.5 * error + 1e-4)
    assert loo.se == pytest.approx(np.sqrt(30) * exact.std(ddof=1), rel=0.01) and not loo.unreliable


def test_waic_and_dic_match_their_closed_forms(fitted):
    run, mean, variance = fitted
    penalty = np.sum(variance * (Y - mean) ** 2 + variance**2 / 2)
    waic, dic = run.waic(), run.dic()
    assert waic.effective_parameters == pytest.approx(penalty, rel=4.5 * np.sqrt(2 / 8000))
    assert waic.value + waic.effective_parameters == pytest.approx(
        stats.norm(mean, np.sqrt(1 + variance)).logpdf(Y).sum(), abs=0.05
    )
    assert dic.effective_parameters == pytest.approx(30 * variance, rel=4.5 * np.sqrt(2 / 8000))
    assert dic.value - 2 * dic.effective_parameters == pytest.approx(-2 * stats.norm(mean).logpdf(Y).sum(), abs=0.01)


def columns(n):
    return Observations([Source("y", (n,), np.arange(n))], "", "", False)


@pytest.mark.parametrize("block", [1, 37, 1000])
def test_a_few_draws_at_a_time_give_what_arviz_gives_from_all(block, monkeypatch):
    monkeypatch.setattr(criteria, "SLAB", 300)
    logs = -np.random.default_rng(0).exponential(np.linspace(0.1, 1.3, 25), (1000, 25)) - 1e4
    weights, k = array_stats.psislw(logs.T)
    loo, waic = (f(np.array_split(logs, 1000 // block), columns(25), 1000) for f in (criteria.loo, criteria.waic))
    np.testing.assert_allclose(loo.pointwise, special.logsumexp(weights + logs.T, axis=1), rtol=0, atol=1e-8)
    np.testing.assert_allclose(loo.pareto_k, k, atol=1e-7)
    np.testing.assert_allclose(waic.pointwise, special.logsumexp(logs, 0, 1e-3) - logs.var(axis=0, ddof=1), 0, 1e-8)


def test_equal_weights_and_ties_need_no_smoothing():
    logs = np.column_stack([np.full(400, -1.0), np.where(np.arange(400) < 4, -2.0, -1.0)])
    loo = criteria.loo([logs], columns(2), 400)
    np.testing.assert_allclose(loo.pointwise, -np.log(np.exp(-logs).mean(axis=0)))
    assert not loo.unreliable


@pytest.mark.slow
def test_loo_never_holds_every_draw_of_every_observation():
    run = normal_mean(np.random.default_rng(0).normal(size=10_000), draws=1000)[0]
    tracemalloc.start()
    run.loo()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 10_000 * 8 / 4


def test_an_outlier_is_named_by_its_row_despite_a_gap():
    run = gibbs.sample(Midge(y=[1.7, None, 1.72, 1.74, 9.0, 1.8, 1.75], b=0.005), draws=500, rng=1, compile=False)
    with pytest.warns(ConvergenceWarning, match=r"unreliable for y\[4\] \(row 5\):"):
        assert run.loo().unreliable == ["y[4]"]


@pytest.mark.filterwarnings("ignore::gibbs.errors.ConvergenceWarning")
def test_dic_does_not_plug_in_the_mean_of_switched_labels():
    start = [{"mu": mu, "z": ((Mixture().y > 68) ^ (mu[0] > 60)) * 1} for mu in ([55, 80], [80, 55])]
    dic = gibbs.sample(Mixture(), start=start, draws=400, burn=50, rng=1, compile=False).dic()
    assert 3.5 < dic.effective_parameters < 6.5 and "variance" in dic.remark


def test_compare_gives_differences_and_bayes_factors(fitted):
    wide = normal_mean(sd=2.0)[0]
    table = gibbs.compare({"wide": wide, "right": fitted[0]})
    assert (
        list(table.index) == ["right", "wide"] == list(gibbs.compare({"wide": wide, "right": fitted[0]}, "dic").index)
    )
    gaps = wide.loo().pointwise - fitted[0].loo().pointwise
    np.testing.assert_allclose(
        table[["difference", "difference_se"]], [[0, 0], [gaps.sum(), np.sqrt(30 * gaps.var(ddof=1))]]
    )
    exact = [stats.multivariate_normal(0 * Y, 100 + sd**2 * np.eye(30)).logpdf(Y) for sd in (1, 2)]
    np.testing.assert_allclose(table["bayes_factor"], [1, np.exp(exact[1] - exact[0])])


@pytest.mark.parametrize("other", [Y[::-1], Y[1:], 10 * Y])
def test_runs_on_different_observations_are_refused(fitted, other):
    with pytest.raises(GibbsError, match="different observations"):
        gibbs.compare({"a": fitted[0], "b": normal_mean(other, draws=50)[0]})


def test_power_scaling_matches_arviz_and_the_exact_shift():
    run, mean, variance = normal_mean(mu0=2.5, sd0=0.3)
    mu, row = run["mu"], run.prior_sensitivity().loc["mu"]
    for side, logs in (("prior", stats.norm(2.5, 0.3).logpdf(mu)), ("likelihood", run.log_likelihood().sum(axis=2))):
        weights = [special.softmax((power - 1) * logs) for power in (1 / 1.01, 1.01)]
        assert row[side] == pytest.approx(array_stats.power_scale_sense(mu, *weights, 1 / 1.01, 1.01), rel=1e-3)
    slope = (2.5 - mean) * variance / 0.3**2  # of the mean, against the prior's power
    assert row["prior_shift"] == pytest.approx(np.log(2) * slope, rel=4.5 * np.sqrt(2 / 8000))
    assert "conflict about mu" in run.conflicts()[0]


def test_chains_that_disagree_show_no_conflict():
    joint = Joint(mu=lambda: Normal(mean=2.5, sd=0.3), y=lambda mu: Normal(mean=mu, sd=0.3))
    model = model_of(joint, [gibbs.Draw("mu", lambda mu, rng: mu + 1e-3 * rng.standard_normal())], y=0.0)
    run = gibbs.sample(model, draws=200, burn=0, start=[{"mu": mu} for mu in (0.8, 1.1, 1.4, 1.7)], rng=1)
    assert run.prior_sensitivity().loc["mu", "diagnosis"] == "prior-data conflict" and not run.conflicts()


@pytest.mark.parametrize(
    ("mu0", "sd0", "diagnosis"),
    [
        (0, 10, ""),
        (1.35, 0.2, "informative prior"),
        (3, 0.3, "prior-data conflict"),
        (1, 0.005, "strong prior, weak likelihood"),
    ],
)
def test_only_a_prior_that_disagrees_is_a_conflict(mu0, sd0, diagnosis):
    run = normal_mean(mu0=mu0, sd0=sd0, draws=500)[0]
    assert list(run.prior_sensitivity("mu", lambda mu: 2 * mu)["diagnosis"]) == [diagnosis] * 2
    assert len(run.conflicts()) == ("conflict" in diagnosis)


def test_each_rows_own_scale_is_no_part_of_the_prior():
    joint = Joint(
        s=lambda: gibbs.Uniform(0, 1000),
        w=lambda: gibbs.Gamma(shape=2, rate=2, size=30),
        y=lambda s, w: Normal(mean=1, sd=s / np.sqrt(w)),
    )
    run = gibbs.sample(
        model_of(joint, [gibbs.Slice("s"), gibbs.Slice("w")], y=Y), draws=100, burn=20, chains=1, rng=1, compile=False
    )
    assert run.prior_sensitivity("s").loc["s", "prior"] < 1e-5
