"""Each shipped model passes the check, and matches an answer that it did not produce."""

import itertools

import gibbs_models as gallery
import numpy as np
import pydantic
import pytest
from helpers import Z, assert_near, grid_means, on_both_paths
from scipy import special, stats

import gibbs
import gibbs.testing
from gibbs.cli.loading import registered

pytestmark = pytest.mark.slow

SMALL = {"Ising": {"image": np.eye(3)}}


@pytest.mark.parametrize("name", gallery.__all__)
def test_every_model_passes_the_check_across_inputs(name):
    gibbs.testing.assert_correct(getattr(gallery, name)(**SMALL.get(name, {})), examples=6)


def test_every_model_is_registered():
    assert set(gallery.__all__) <= {point.load().__name__ for point in registered().values()}


def test_bivariate():
    posterior = gibbs.sample(gallery.BivariateNormal(rho=-0.6), rng=1)
    assert_near(posterior.mean(lambda x, y: x * y), -0.6)


def test_beta_binomial():
    posterior = gibbs.sample(gallery.BetaBinomial(), rng=1)
    assert_near(posterior.probability(lambda x: x == np.arange(17)), stats.betabinom(16, 2, 4).pmf(np.arange(17)))


def test_midge():
    posterior = gibbs.sample(gallery.Midge(), rng=1)
    assert_near(posterior.mean("mu"), 1.80469)
    assert_near(posterior.mean("tau"), 62.077)
    assert_near(posterior.estimate("mu", "quantile", q=0.025), 1.7092, slack=5e-5)


def test_regression():
    """Given τ, y is normal with covariance I / τ + sd0² XX', and E[β] is known."""
    x, y = np.array([[0.5], [1.5], [2], [4], [5]]), np.array([1.0, 2.5, 2.4, 5.5, 5.9])
    design, tau = np.column_stack([np.ones(5), x]), np.linspace(0.005, 25, 1500)
    logs = [stats.multivariate_normal(cov=np.eye(5) / t + 100 * design @ design.T).logpdf(y) - t for t in tau]
    means = [np.linalg.solve(t * design.T @ design + np.eye(2) / 100, t * design.T @ y) for t in tau]
    posterior = on_both_paths(gallery.Regression(x=x, y=y, sd0=10, b=1))
    assert_near(posterior.mean("beta"), special.softmax(logs) @ means)
    assert_near(posterior.mean("tau"), special.softmax(logs) @ tau)


def test_probit():
    """The means that JAGS, NIMBLE, MCMCpack and three Hamiltonian samplers agree on, to three decimals."""
    expected = [-0.575, 0.203, 0.630, -0.036, -0.012, 0.317, 0.340, 0.286]
    assert_near(on_both_paths(gallery.Probit(), draws=3000).mean("beta"), expected, slack=0.001)


def test_schools():
    posterior = on_both_paths(gallery.Schools(), thin=10)
    assert_near(posterior.mean("mu"), 7.932)
    assert_near(posterior.estimate("tau", "absolute"), 5.24, slack=0.005)
    assert_near(posterior.mean("theta[0]"), 11.40, slack=0.005)


def test_hierarchical():
    y, group = np.array([1.0, 2.0, 6.0, 4.5, 5.0, 3.0]), np.array(["b", "b", "a", "a", "a", "c"])
    same = group[:, None] == group

    def log_density(u, v):  # of the log precisions, with the means integrated out
        cov = 100**2 + same * np.exp(-u)[..., None, None] + np.eye(6) * np.exp(-v)[..., None, None]
        return u + v - np.exp(u) - np.exp(v) - (np.linalg.slogdet(cov)[1] + np.linalg.inv(cov) @ y @ y) / 2

    mean = grid_means(log_density, u=np.linspace(-10, 3, 80), v=np.linspace(-7, 3, 80))
    posterior = on_both_paths(gallery.Hierarchical(y=y, group=group, mu0=0, sd0=100, b=1))
    assert_near(posterior.mean("tau_between"), mean(lambda u, v: np.exp(u)))
    assert_near(posterior.mean("tau_within"), mean(lambda u, v: np.exp(v)))


def test_pumps():
    posterior = on_both_paths(gallery.Pumps())
    for name, mean in {"alpha": 0.69717, "beta": 0.92681, "theta[0]": 0.05982, "theta[9]": 1.98983}.items():
        assert_near(posterior.mean(name), mean)


def test_changepoint():
    posterior = on_both_paths(gallery.ChangePoint())
    for name, mean in {"k": 40.0108, "early": 3.09182, "late": 0.92247}.items():
        assert_near(posterior.mean(name), mean)


def test_mixture_reports_ordered_means_while_the_labels_switch():
    starts = [{"mu": mu, "tau": 0.03} for mu in ([55, 80], [80, 55])]
    posterior = on_both_paths(gallery.Mixture(), start=starts, keep=["mu", "means", "weights"], draws=3000)
    assert posterior.problems(["means", "weights"]) == [] and "swapped labels" in posterior.problems(["mu"])[0]
    with pytest.warns(gibbs.ConvergenceWarning):
        assert_near(posterior.mean("means"), [54.64, 80.07], slack=0.01)  # as other samplers agree
        assert_near(posterior.mean("weights[0]"), 0.362, slack=0.0005)


def test_an_empty_component_draws_from_its_prior():
    model = gallery.Mixture(y=[50, 55, 80, 85], components=5, mu0=70, sd0=20)
    posterior = on_both_paths(model, keep=["mu", "counts"], draws=2000)
    empty = posterior["mu"][posterior["counts"] == 0]
    assert abs(empty.mean() - 70) < Z * 20 / np.sqrt(empty.size) and empty.size >= 8000


@pytest.mark.parametrize("censored", [gallery.Lifetimes().censored, np.zeros(21)])
def test_lifetimes(censored):
    model = gallery.Lifetimes(censored=censored, b=0.1)

    def log_density(rate):
        life = stats.gamma(1.5, scale=1 / rate[:, None])
        terms = np.where(censored, life.logsf(model.time), life.logpdf(model.time))
        return stats.gamma.logpdf(rate, 0.1, scale=10) + terms.sum(axis=1)

    mean = grid_means(log_density, rate=np.linspace(1e-4, 0.3, 2000))
    assert_near(on_both_paths(model).mean("rate"), mean(lambda rate: rate))


def test_multivariate():
    """With gaps in one column, the posterior factors into x's marginal and the regression of y on x."""
    crop, wormy = gallery.Multivariate().y.T
    x, y = crop[:12] - crop[:12].mean(), wormy[:12] - 45
    expected = 45 + x @ y / (x @ x + 1) * (crop.mean() - crop[:12].mean())
    assert_near(on_both_paths(gallery.Multivariate()).mean("mu"), [crop.mean(), expected])


def test_logistic():
    successes, trials = [2, 9, 5], [12, 14, 8]
    z, weights = special.roots_hermitenorm(80)

    def log_density(beta, log_tau):
        p = special.expit(beta[..., None] + np.exp(-log_tau / 2)[..., None] * z)
        terms = sum(np.log(stats.binom.pmf(k, n, p) @ weights) for k, n in zip(successes, trials, strict=True))
        return terms - beta**2 / 200 + log_tau - 0.1 * np.exp(log_tau)

    mean = grid_means(log_density, beta=np.linspace(-8, 8, 161), log_tau=np.linspace(-5, 6, 56))
    model = gallery.Logistic(successes=successes, trials=trials, x=np.ones((3, 1)), group=["p", "q", "r"], sd0=10)
    posterior = on_both_paths(model)
    assert_near(posterior.mean("beta[0]"), mean(lambda beta, log_tau: beta))
    assert_near(posterior.mean(lambda sigma: -2 * np.log(sigma)), mean(lambda beta, log_tau: log_tau))


def test_ising_by_enumeration():
    image = np.array([[1, 0, 1], [1, 1, 0]])
    states = np.array(list(itertools.product([0, 1], repeat=6))).reshape(-1, 2, 3)
    unequal = np.abs(np.diff(states, axis=1)).sum(axis=(1, 2)) + np.abs(np.diff(states, axis=2)).sum(axis=(1, 2))
    weights = special.softmax(-unequal + (states != image).sum(axis=(1, 2)) * np.log(0.15 / 0.85))
    assert_near(on_both_paths(gallery.Ising(image=image)).mean("x"), np.tensordot(weights, states, 1))


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("Regression", {"y": [1, 2]}, "y has 2, x has 1000"),
        ("Probit", {"y": [0, 2], "x": [[1], [2]]}, "0 or 1"),
        ("Schools", {"y": [1, 2], "se": [1, 1]}, "improper"),
        ("Pumps", {"failures": [1], "time": [0]}, "positive"),
        ("Logistic", {"trials": 1}, "no fewer than the successes"),
        ("Hierarchical", {"y": [1, 2], "group": ["a", None]}, "needs a group label"),
        ("ChangePoint", {"y": [1]}, "at least 2"),
        ("Midge", {"y": []}, "at least one"),
    ],
)
def test_unusable_data_is_refused(name, fields, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        getattr(gallery, name)(**fields)
