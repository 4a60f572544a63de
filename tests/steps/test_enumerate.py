import itertools

import numpy as np
import pytest
from helpers import assert_near, model_of, on_both_paths
from scipy import stats

import gibbs
from gibbs import Bernoulli, Binomial, Enumerate, Factor, Joint, Normal, Poisson
from gibbs.planning.sweep import make_plan
from gibbs.steps import indicators

rng = np.random.default_rng(0)
X = rng.normal(size=(8, 1)) + rng.normal(size=(8, 3))
Y = X @ [0.7, 0, -0.5] + rng.normal(size=8)
SD, CHANCE = np.linspace(0.7, 1.5, 8), np.array([0.2, 0.5, 0.7])


def means(log_weight, values, size):
    every = np.array(list(itertools.product(values, repeat=size)))
    return np.average(every, axis=0, weights=np.exp([log_weight(one) for one in every]))


def selection(unit=1.0, steps=None, sd=SD, **entries):
    joint = Joint(
        g=lambda: Bernoulli(CHANCE),
        b=lambda unit: Normal(mean=0, sd=unit, size=3),
        y=lambda x, g, b, sd: Normal(mean=x @ (g * b), sd=sd),
        **entries,
    )
    return model_of(joint, steps, x=X, y=Y * unit, unit=unit, sd=sd * unit)


def is_quick(model):
    return make_plan(model, None, {}).updates[0].function is indicators.switch


@pytest.mark.parametrize(("unit", "sd", "most"), [(1e-6, SD, 3), (1e6, 0.8, 3), (1.0, SD, 1)])
def test_inclusion_probabilities(unit, sd, most):
    limit = {"few": lambda g: Factor(np.where(g.sum() <= 1, 0.0, -np.inf))} if most == 1 else {}
    model = selection(unit, sd=sd, **limit)

    def log_weight(g):
        evidence = stats.multivariate_normal.logpdf(Y, cov=(X * g) @ X.T + sd**2 * np.eye(8))
        return evidence + stats.bernoulli.logpmf(g, CHANCE).sum() if g.sum() <= most else -np.inf

    posterior = on_both_paths(model)
    assert is_quick(model) == (not limit)
    assert posterior.updates == {"g": "Enumerate", "b": "derived MultivariateNormal"}
    assert_near(posterior.mean("g"), means(log_weight, (0, 1), 3))


def test_a_matrix_of_counts_with_their_own_limits():
    n = np.array([[1, 2], [3, 2]])
    joint = Joint(k=lambda: Binomial(n, 0.4), y=lambda k: Poisson(0.1 + k.sum() * k[0, 0]))
    posterior = gibbs.sample(model_of(joint, [Enumerate("k")], y=4), draws=400, burn=20, rng=1, compile=False)

    def log_weight(k):
        return stats.binom.logpmf(k, n.ravel(), 0.4).sum() + stats.poisson.logpmf(4, 0.1 + k.sum() * k[0])

    assert_near(posterior.mean("k"), means(log_weight, range(4), 4).reshape(2, 2))


def test_only_the_gaps_in_data_are_drawn():
    joint = Joint(g=lambda: Bernoulli(0.3), y=lambda g: Normal(mean=g.sum(), sd=1))
    model = model_of(joint, g=[1, None, 0, None], y=2.5)
    posterior = gibbs.sample(model, draws=400, burn=20, rng=1, compile=False)
    expected = means(lambda g: stats.bernoulli.logpmf(g, 0.3).sum() - (1.5 - g.sum()) ** 2 / 2, (0, 1), 2)
    assert posterior.updates["g"] == "Enumerate"
    assert_near(posterior.mean("g"), [1, expected[0], 0, expected[1]])


def test_the_check_passes_it_and_would_catch_a_slip(monkeypatch):
    model, right = selection(steps=[Enumerate("g"), gibbs.Auto("b")]), indicators.switch
    assert gibbs.check(model, rng=1, effort=0.2).ok
    monkeypatch.setattr(indicators, "switch", lambda rng, g, odds, *rest: right(rng, g, -odds, *rest))
    assert not gibbs.check(model, rng=1, effort=0.2).ok


def test_a_shortcut_that_differs_from_the_joint_is_not_taken():
    # The symbolic density of a truncated child lacks its normalising constant.
    model = selection(
        w=lambda g: gibbs.Truncated(Normal(mean=g, sd=1), lower=0), steps=[Enumerate("g"), gibbs.Auto(("b", "w"))]
    )
    assert not is_quick(model)


@pytest.mark.parametrize("prior", [Poisson(1, size=2), Normal(mean=0, sd=1, size=2), Bernoulli(0.5)])
def test_it_needs_a_finite_discrete_array(prior):
    with pytest.raises(gibbs.GibbsError, match="finitely many values"):
        gibbs.sample(model_of(Joint(k=lambda: prior), [Enumerate("k")]))


def test_rows_that_are_chains_move_a_column_at_a_time():
    """Each animal is alive until it dies, and is seen by chance while it is."""
    seen = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]])
    joint = Joint(
        alive=lambda: Bernoulli(0.6, size=(5, 3)),
        stays_dead=lambda alive: Factor(np.where(alive[:, 1:] > alive[:, :-1], -np.inf, 0.0)),
        seen=lambda alive: Bernoulli(0.4 * alive),
    )
    model = model_of(joint, [Enumerate("alive")], seen=seen)
    assert len(make_plan(model, None, {}).updates[0].colouring.owners) == 2

    def log_weight(row, y):
        valid = np.all(np.diff(row) <= 0)
        return (stats.bernoulli.logpmf(row, 0.6) + stats.bernoulli.logpmf(y, 0.4 * row)).sum() if valid else -np.inf

    expected = [means(lambda row, y=y: log_weight(row, y), (0, 1), 3) for y in seen]
    posterior = on_both_paths(model, start={"alive": np.ones((5, 3), int)})
    assert_near(posterior.mean("alive"), expected, slack=1e-12)


def test_independent_labels_with_gaps_are_weighed_together():
    y, centres, p = np.array([0.2, 1.4, 2.9, 2.1, 0.9]), np.array([0, 1.5, 3]), np.array([0.5, 0.2, 0.3])
    joint = Joint(z=lambda: gibbs.Categorical(p=p), y=lambda z: Normal(mean=centres[z], sd=1))
    weights = p * stats.norm.pdf(y[1:, None], centres)
    posterior = on_both_paths(model_of(joint, [Enumerate("z")], y=y, z=np.array([0, *[np.nan] * 4])))
    draws = posterior["z"].reshape(-1, posterior["z"].shape[-1])[:, -4:]
    for k in range(3):
        expected = weights[:, k] / weights.sum(axis=1)
        assert np.all(np.abs((draws == k).mean(axis=0) - expected) < 4.5 * np.sqrt(expected / len(draws)))
