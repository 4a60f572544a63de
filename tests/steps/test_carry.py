import numpy as np
import pytest
from helpers import assert_means, assert_same_when_compiled, assert_tuning_stops, model_of, one_chain
from scipy import special, stats

from gibbs import Binomial, Carry, Exponential, Gamma, GibbsError, Joint, Newton, Normal, Slice

Y, SE = np.array([2.8, 0.8, -0.3, 0.7, -0.1, 0.1, 1.8, 1.2]), np.array([1.5, 1.0, 1.6, 1.1, 0.9, 1.1, 1.0, 1.8])
SUCCESSES = np.array([1, 5, 2, 8, 4, 3, 0, 6])
TAU, Z = np.arange(0.01, 8, 0.02), np.linspace(-7, 7, 281)


def hierarchy(centred, likelihood, y, steps):
    """theta ~ N(0, tau²), written one way or the other. `u` is the unknown in both."""
    if centred:
        effects = {"u": lambda tau: Normal(mean=0, sd=tau, size=8), "theta": lambda u: u}
    else:
        effects = {"u": lambda: Normal(mean=0, sd=1, size=8), "theta": lambda tau, u: tau * u}
    return model_of(Joint(tau=lambda: Exponential(rate=1), **effects, y=likelihood), steps, y=y)


def binomial(centred=True):
    steps = [Carry("tau", effects="u"), Newton("u")]
    return hierarchy(centred, lambda theta: Binomial(10, special.expit(theta)), SUCCESSES, steps)


def assert_matches_quadrature(posterior, likelihood, least_ess):
    """`likelihood` has shape (groups, tau, z), where theta is tau × z.

    The moments are those of tanh, since a short run understates the Monte Carlo error of a heavy-tailed square.
    """
    each = likelihood * stats.norm.pdf(Z)
    weights = each.sum(axis=2).prod(axis=0) * np.exp(-TAU)
    for power in (1, 2):
        given_tau = np.sum(each * np.tanh(TAU[:, None] * Z) ** power, axis=2) / each.sum(axis=2)
        assert_means(
            np.tanh(posterior["tau"][0]) ** power, np.average(np.tanh(TAU) ** power, weights=weights), least_ess
        )
        assert_means(np.tanh(posterior["theta"][0]) ** power, np.average(given_tau, 1, weights), least_ess)


both_ways = pytest.mark.parametrize("centred", [True, False], ids=["centred", "non-centred"])


@both_ways
def test_normal_effects_need_no_other_step(centred):
    model = hierarchy(centred, lambda theta: Normal(mean=theta, sd=SE), Y, [Carry("tau", effects="u")])
    likelihood = stats.norm.pdf(Y[:, None, None], TAU[:, None] * Z, SE[:, None, None])
    assert_matches_quadrature(one_chain(model, 800, burn=100), likelihood, 200)


@both_ways
def test_binomial_effects(centred):
    likelihood = stats.binom.pmf(SUCCESSES[:, None, None], 10, special.expit(TAU[:, None] * Z))
    assert_matches_quadrature(one_chain(binomial(centred), 800, burn=100), likelihood, 120)


@pytest.mark.slow
def test_effects_that_enter_a_curve():
    steps = [Carry("tau", effects="u"), Slice("u")]
    model = hierarchy(True, lambda theta: Normal(mean=np.arctan(theta), sd=SE), Y, steps)
    likelihood = stats.norm.pdf(Y[:, None, None], np.arctan(TAU[:, None] * Z), SE[:, None, None])
    assert_matches_quadrature(one_chain(model, 600, burn=100), likelihood, 100)


@pytest.mark.slow
def test_effects_whose_likelihood_has_no_linear_model():
    steps = [Carry("tau", effects="u"), Slice("u")]
    model = hierarchy(True, lambda theta: Normal(mean=0, sd=1 + np.abs(theta)), Y, steps)
    likelihood = stats.norm.pdf(Y[:, None, None], 0, 1 + np.abs(TAU[:, None] * Z))
    assert_matches_quadrature(one_chain(model, 600, burn=100), likelihood, 100)


@pytest.mark.slow
def test_a_wrong_normal_approximation_costs_only_speed(monkeypatch):
    monkeypatch.setattr("gibbs.steps.carry.usable", lambda w: w * np.where(np.arange(len(w)) < 4, 4, 1))
    likelihood = stats.binom.pmf(SUCCESSES[:, None, None], 10, special.expit(TAU[:, None] * Z))
    assert_matches_quadrature(one_chain(binomial(), 800, burn=100), likelihood, 50)


@pytest.mark.slow
def test_two_spreads_with_a_fixed_effect_in_tow():
    group = np.array([0, 0, 0, 1, 1, 2, 3, 3, 4, 5, 5, 5])  # the seventh group is empty
    y = 10 + np.random.default_rng(0).normal(size=12) + np.array([1, -1, 0, 2, 0, -1])[group]
    joint = Joint(
        tau=lambda: Exponential(rate=1),
        sigma=lambda: Gamma(shape=4, rate=4),
        mu=lambda: Normal(mean=0, sd=20),
        u=lambda mu, tau: Normal(mean=mu, sd=tau, size=7),
        y=lambda u, sigma, group: Normal(mean=u[group], sd=sigma),
    )
    tau, sigma = (grid.ravel() for grid in np.meshgrid(np.arange(0.05, 8, 0.1), np.arange(0.2, 4, 0.05)))
    cov = 400 + np.multiply.outer(tau**2, group[:, None] == group) + np.multiply.outer(sigma**2, np.eye(12))
    solved = np.linalg.solve(cov, y)
    logs = -(np.linalg.slogdet(cov)[1] + solved @ y) / 2 - tau + stats.gamma.logpdf(sigma, 4, scale=1 / 4)
    posterior = one_chain(model_of(joint, [Carry(("tau", "sigma"), effects=("mu", "u"))], y=y, group=group), 2400, 100)
    for name, values in {"tau": tau, "sigma": sigma, "mu": 400 * solved.sum(axis=1)}.items():
        assert_means(posterior[name][0], special.softmax(logs) @ values, 450)


@pytest.mark.slow
def test_tuning_stops_with_the_burn_in():
    assert_tuning_stops(binomial())


@pytest.mark.parametrize(
    ("leaders", "effects", "message"),
    [
        ("tau", ("u", "v"), "can't carry crossed effects together"),
        ("u", "tau", "can't carry these effects, since one of them is bounded"),
        ("tau", "uu", "`uu`.*`u`"),
        ("tau", (), "needs names to move and effects to carry"),
        ("tau", ("tau", "u"), "different names"),
    ],
)
def test_misuse_is_refused(leaders, effects, message):
    joint = Joint(
        tau=lambda: Exponential(rate=1),
        u=lambda tau: Normal(mean=0, sd=tau, size=6),
        v=lambda tau: Normal(mean=0, sd=tau, size=7),
        y=lambda u, v: Normal(mean=u[:, None] + v, sd=1),
    )
    with pytest.raises(GibbsError, match=message):
        one_chain(model_of(joint, [Carry(leaders, effects=effects), Slice(("u", "v"))], y=np.ones((6, 7))), 5)


@pytest.mark.slow
def test_the_same_draws_when_compiled():
    assert_same_when_compiled(binomial(centred=False))
