"""Predictions at new cases, against what the same draws give by hand; and from the prior alone."""

import numpy as np
import pandas as pd
import pytest
from gibbs_models import (
    Growth,
    Hierarchical,
    Lasso,
    LocalLevel,
    Logistic,
    Midge,
    Mixture,
    Probit,
    Pumps,
    Regression,
    Schools,
)
from helpers import assert_means, model_of, one_chain
from scipy import special, stats

import gibbs
from gibbs import Gamma, GibbsError, Joint, MultivariateNormal, Normal, Slice

pytestmark = pytest.mark.filterwarnings("ignore::gibbs.errors.ConvergenceWarning")
RNG = np.random.default_rng(0)
X = RNG.normal([50, 3], [10, 1], (40, 2))
Y = X @ [0.3, -2] + RNG.normal(size=40)


def assert_standard_normal(z):
    z = z.reshape(-1, z.shape[-1])
    assert_means(np.hstack([z, z**2 - 1]), 0, len(z) / 2)


@pytest.mark.parametrize("count", [1, 3, 40])
def test_a_regression_predicts_any_number_of_cases(count):
    run, new = one_chain(Regression(y=Y, x=X), 600), np.ones((count, 2)) * np.arange(1, count + 1)[:, None]
    found = run.predictive("y", data={"x": new})
    assert found.shape == (1, 600, count)
    assert_standard_normal((found - run["beta"][..., :1] - run["beta"][..., 1:] @ new.T) / run["sigma"][..., None])


def test_new_rows_are_standardised_as_the_data_were():
    run, new = one_chain(Lasso(y=Y, x=X), 20), np.array([[90.0, 0], [10, 9]])
    expected = run["mu"][..., None] + run["beta"] @ (new - X.mean(axis=0)).T
    np.testing.assert_allclose(run.predictive("fit", data={"x": new}), expected)


def line(**entries):
    joint = Joint(b=lambda: Normal(mean=0, sd=1), y=lambda fit: Normal(mean=fit, sd=1), **entries)
    fields = {"n": 40} if "n" in entries["fit"].__code__.co_varnames else {}
    return one_chain(model_of(joint, [Slice("b")], y=Y, x=X[:, 0], **fields), 10, burn=5)


@pytest.mark.parametrize(
    "entries",
    [
        {"fit": lambda b, x: b * (x - np.mean(x))},
        {"fit": lambda b, x, middle: b * (x - middle), "middle": lambda x: x.mean()},
        {"fit": lambda b, x, n: b * (x - x.mean()) + np.zeros(n)},
    ],
)
def test_so_they_are_wherever_the_mean_is_taken(entries):
    run = line(**entries)
    np.testing.assert_allclose(
        run.predictive("fit", data={"x": [0, 7]}), run["b"][..., None] * ([0, 7] - X[:, 0].mean())
    )


def test_a_model_that_new_rows_would_change_is_refused():
    with pytest.raises(GibbsError, match="change what the model says about the old"):
        line(fit=lambda b, x: b * stats.rankdata(x)).predictive("y", data={"x": [0, 7]})


def test_known_groups_keep_their_effects_and_new_ones_share_a_draw():
    run = one_chain(Hierarchical(y=Y, group=["oak", "elm", "ash", "yew"] * 10), 1500)
    found = run.predictive("y", data={"group": ["oak", "fir", "fir", "box"]})
    within, between = run["tau_within"] ** -0.5, run["tau_between"] ** -0.5
    z = [
        (found[..., 0] - run["theta[oak]"]) / within,
        (found[..., 1] - run["mu"]) / np.hypot(within, between),
        (found[..., 1] - found[..., 2]) / within / np.sqrt(2),
        (found[..., 1] - found[..., 3]) / np.hypot(within, between) / np.sqrt(2),
    ]
    assert_standard_normal(np.stack(z, axis=-1))


def test_a_group_with_a_vector_of_effects():
    run = one_chain(Growth(), 10, keep=["lines", "mu", "cov", "tau"])
    found = run.predictive("fit", data={"group": ["M03", "new"], "time": 16})
    np.testing.assert_allclose(found[..., 0], run["lines[M03, 0]"] + 5 * run["lines[M03, 1]"])


def test_each_new_case_gets_its_own_latent_value():
    run, new = one_chain(Probit(), 800), np.array([[0.0] * 7, [0.5] * 7])
    p = special.ndtr(run["beta"][0, :, :1] + run["beta"][0, :, 1:] @ new.T)
    assert_means(run.predictive("y", data={"x": new})[0] - p, 0, 400)
    pumps = one_chain(Pumps(), 800)
    none = (pumps["beta"] / (pumps["beta"] + 5)) ** pumps["alpha"]
    assert_means((pumps.predictive("failures", data={"time": [5]})[0, :, 0] == 0) - none[0], 0, 400)


def test_a_sequence_goes_on_from_its_end():
    run = one_chain(LocalLevel(y=Y), 300, burn=30)
    spread = np.sqrt(run["sd_noise"][..., None] ** 2 + run["sd_step"][..., None] ** 2 * [1, 2, 3])
    assert_standard_normal((run.predictive("y", data={"y": [None] * 3}) - run["level"][..., -1:]) / spread)


def test_a_mixture_can_be_replicated_with_its_usual_keep():
    assert_means(one_chain(Mixture(), 300).predictive("y")[0].mean(axis=1), Mixture().y.mean(), 100)


def test_predictions_are_targets_and_make_a_table():
    run, new = one_chain(Regression(y=Y, x=pd.DataFrame(X, columns=["age", "dose"])), 1000), {"dose": [1, 2], "age": 60}
    found, table = run.predictive("y", data=new), run.predict("y", pd.DataFrame(new | {"other": "text"}), 0.8)
    np.testing.assert_array_equal(found, run.predictive("y", data={"x": [[60, 1], [60, 2]]}))
    np.testing.assert_allclose(table[["lower", "upper"]].T, run.interval(found, 0.8))
    np.testing.assert_allclose(table["mean"], found.mean(axis=(0, 1)))
    exact = -special.logsumexp(-0.5 * found[0], axis=0, b=1e-3) / 0.5
    np.testing.assert_allclose(run.estimate(found, "linex", a=0.5).value, exact)


@pytest.fixture(scope="module")
def seeds():
    return one_chain(Logistic(), 2, burn=0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [[0, 0, 0]], "trials": [9]}, "need `group` too"),
        ({"x": [[0, 0, 0]], "group": [1]}, "need `trials` too"),
        ({"x": [[0, 0]], "group": [1], "trials": [9]}, r"Each row of `x` has shape \(3,\)"),
        ({"x": [[0, 0, None]], "group": [1], "trials": [9]}, r"`x\[0, 2\]` is missing"),
        ({"x": [[0, 0, 0]] * 2, "group": [1, 2, 3], "trials": [9]}, "same number of rows"),
        ({"x": [[0, 0, 0]] * 2, "group": [1], "trials": [9, -1]}, "negative, but row 2 has -1"),
        ({"trails": [9]}, "Did you mean `trials`"),
    ],
)
def test_bad_cases_are_explained(seeds, data, message):
    with pytest.raises(GibbsError, match=message):
        seeds.predictive("successes", data=data)


def test_effects_that_are_one_vector_cannot_grow():
    joint = Joint(
        u=lambda x: MultivariateNormal(mean=0 * x, cov=np.exp(-np.abs(x - x[:, None]))),
        y=lambda u: Normal(mean=u, sd=1),
    )
    with pytest.raises(GibbsError, match="not just gain rows"):
        one_chain(model_of(joint, [Slice("u")], x=X[:3, 1], y=Y[:3]), 2, burn=0).predictive("y", data={"x": [1]})


def test_the_prior_predictive_needs_no_run():
    joint = Joint(tau=lambda: Gamma(shape=3, rate=6), y=lambda tau: Normal(mean=5, precision=tau))
    found = gibbs.prior_predictive(model_of(joint, y=np.zeros(3)), "y", draws=3000, rng=1)
    assert found.shape == (3000, 3) and stats.kstest(found[:, 2], stats.t(6, 5, np.sqrt(2)).cdf).pvalue > 1e-5
    np.testing.assert_array_equal(*(gibbs.prior_predictive(Midge(), "y", draws=5, rng=2) for _ in range(2)))
    with pytest.raises(GibbsError, match=r"improper|also weighs"):
        gibbs.prior_predictive(Schools(), "y")


def test_a_prior_that_overflows_is_pointed_out():
    joint = Joint(b=lambda: Normal(mean=0, sd=np.log(1e18)), y=lambda b: gibbs.Poisson(np.exp(b)))
    with pytest.warns(UserWarning, match=r"1[3-8]\.\d% of the prior's draws"):  # one sd above the mean
        assert gibbs.prior_predictive(model_of(joint, y=[1, 2]), "y", draws=3000, rng=1).shape == (3000, 2)
