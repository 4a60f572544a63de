"""The edges of floating point, and posteriors that have no finite total."""

import numpy as np
import pytest
from gibbs_models import Schools
from helpers import assert_near, grid_means, model_of, on_both_paths
from scipy import special, stats

import gibbs
from gibbs import (
    Auto,
    Bernoulli,
    Beta,
    Binomial,
    Conditional,
    Dirichlet,
    Exponential,
    Factor,
    Flat,
    Gamma,
    InverseGamma,
    Joint,
    LogNormal,
    Metropolis,
    Normal,
    Poisson,
    Reciprocal,
    Slice,
)
from gibbs.model.building import graph_of

Y = np.array([10] * 14 + [0] * 14 + [3, 7])


@pytest.mark.slow
@pytest.mark.parametrize("step", [Auto, Slice])
def test_probabilities_that_round_to_one(step):
    def log_density(u, v):
        a, b = np.exp(u), np.exp(v)
        return u + v - a - b + stats.betabinom.logpmf(Y, 10, a[..., None], b[..., None]).sum(axis=-1)

    mean = grid_means(log_density, u=np.linspace(-9, 1, 80), v=np.linspace(-9, 1, 80))
    joint = Joint(
        a=lambda: Exponential(rate=1),
        b=lambda: Exponential(rate=1),
        p=lambda a, b: Beta(a, b, size=30),
        y=lambda p: Binomial(10, p),
    )
    posterior = on_both_paths(model_of(joint, [Slice(("a", "b")), step("p")], y=Y), keep=["a", "b"])
    assert_near(posterior.mean("a"), mean(lambda u, v: np.exp(u)))
    assert_near(posterior.mean("b"), mean(lambda u, v: np.exp(v)))


def test_a_shape_keeps_its_prior_when_its_children_are_clamped():
    """With no data, each parent's marginal is its prior, whose mean is 0.002."""
    parents = dict.fromkeys("abcd", lambda: Gamma(shape=20, rate=1e4))
    joint = Joint(
        **parents,
        w=lambda a: Gamma(shape=a, rate=1, size=3),
        x=lambda b: InverseGamma(shape=b, scale=1, size=3),
        y=lambda c: Dirichlet(c * np.ones(3)),
        z=lambda d: LogNormal(meanlog=0, sdlog=1 / d, size=3),
    )
    steps = [Slice(tuple(parents)), *(Conditional(name, joint.entries[name]) for name in "wxyz")]
    posterior = on_both_paths(model_of(joint, steps), keep=list(parents))
    for name in parents:
        assert_near(posterior.mean(name), 0.002)


@pytest.mark.parametrize("General", [Slice, Metropolis])
def test_general_steps_visit_the_tail_beyond_the_edge(General):
    joint = Joint(rate=lambda: Gamma(shape=0.001, rate=0.001), y=lambda rate: Poisson(rate))
    posterior = on_both_paths(model_of(joint, [General("rate")], y=[0, 0, 0]))
    for bound in (1e-290, 1e-10):
        assert_near(posterior.probability(lambda rate, x=bound: rate < x), special.gammainc(0.001, 3.001 * bound))


def test_a_closed_form_that_misreads_the_edge_is_not_chosen_and_is_reported():
    joint = Joint(alpha=lambda: Gamma(shape=5, rate=100), v=lambda alpha: Beta(1, alpha, size=5))
    assert_near(on_both_paths(model_of(joint)).mean("alpha"), 0.05)
    on_paper = Conditional("alpha", lambda v: Gamma(shape=10, rate=100 - np.log1p(-v).sum()))
    posterior = gibbs.sample(model_of(joint, [on_paper, Auto("v")]), draws=1000, rng=1)
    assert "edge of floating point" in posterior.problems()[-1]


def test_a_scipy_entry_scores_the_tail_too():
    model = model_of(Joint(b=lambda: Exponential(rate=1), p=lambda b: stats.beta(2, b)))
    log_density, given = gibbs.conditional_density(graph_of(model), "b")
    assert given == ("p",)
    edge = 2.0**-53  # P(1 - p < edge) is (b + 1) edge^b
    expected = np.diff([-b + np.log(b + 1) + b * np.log(edge) for b in (0.05, 0.2)])
    assert np.diff([log_density(b, (1 - edge,)) for b in (0.05, 0.2)]) == pytest.approx(expected)


def test_a_factor_at_the_edge_is_reported():
    joint = Joint(p=lambda: Flat(0, 1), prior=lambda p: Factor(-0.95 * np.log1p(-p)))
    posterior = gibbs.sample(model_of(joint, [Conditional("p", lambda: Beta(1, 0.05))]), draws=500, rng=1)
    assert "The factor `prior` takes each draw of p as exact" in posterior.problems()[-1]


X, GROUP = np.array([-2.0, -1, 1, 2]), np.array([0, 0, 1, 1, 2, 2])
IMPROPER = {
    "zero counts": (Joint(rate=lambda: Reciprocal(), y=lambda rate: Poisson(rate)), {"y": [0, 0, 0]}),
    "one observation": (
        Joint(mu=lambda: Normal(mean=0, sd=10), s=lambda: Flat(lower=0), y=lambda mu, s: Normal(mean=mu, sd=s)),
        {"y": 1.0},
    ),
    "two, with a flat mean": (
        Joint(mu=lambda: Flat(), s=lambda: Flat(lower=0), y=lambda mu, s: Normal(mean=mu, sd=s)),
        {"y": [1.0, 2.0]},
    ),
    "separation": (
        Joint(b=lambda: Flat(size=2), y=lambda b, x: Bernoulli(special.expit(b[0] + b[1] * x))),
        {"y": [0, 0, 1, 1], "x": X + 3},
    ),
    "Haldane's prior": (
        Joint(p=lambda: Flat(0, 1), prior=lambda p: Factor(-np.log(p) - np.log1p(-p)), y=lambda p: Binomial(5, p)),
        {"y": 5},
    ),
    "1 / variance for random effects": (
        Joint(
            v=lambda: Reciprocal(),
            u=lambda v: Normal(mean=0, var=v, size=3),
            y=lambda u, group: Normal(mean=u[group], sd=1),
        ),
        {"y": [-3.0, -2, 0, 1, 4, 3], "group": GROUP},
    ),
    "a flat log sd for random effects": (
        Joint(
            s=lambda: Flat(),
            u=lambda s: Normal(mean=0, sd=np.exp(s), size=3),
            y=lambda u, group: Normal(mean=u[group], sd=1),
        ),
        {"y": [-3.0, -2, 0, 1, 4, 3], "group": GROUP},
    ),
    "a baseline group with no events": (
        Joint(b=lambda: Flat(size=2), y=lambda b, x: Poisson(np.exp(b[0] + b[1] * x))),
        {"y": [0, 0, 3, 5], "x": [0, 0, 1, 1]},
    ),
    "flat means in a mixture": (
        Joint(mu=lambda: Flat(size=2), z=lambda: Bernoulli(0.5, size=4), y=lambda mu, z: Normal(mean=mu[z], sd=1)),
        {"y": [0.0, 1, 20, 21]},
    ),
    "two schools": (Schools.joint, {"y": [28.0, 8], "se": [15.0, 10]}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", IMPROPER)
def test_an_improper_posterior_is_an_error(name, compile):
    joint, data = IMPROPER[name]
    for seed in range(3):
        with pytest.raises(gibbs.GibbsError, match="The posterior is improper"):
            gibbs.sample(model_of(joint, **data), rng=seed, compile=compile)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("zero counts", [0, 0, 1]),
        ("one observation", [1.0, 2]),
        ("two, with a flat mean", [1.0, 2, 4]),
        ("separation", [0, 1, 0, 1]),
        ("Haldane's prior", 4),
        ("a baseline group with no events", [0, 1, 3, 5]),
        ("two schools", [28.0, 8, -3]),
    ],
)
def test_one_more_observation_makes_it_proper(name, y, unit):
    joint, data = IMPROPER[name]
    data = data | {"y": y} | ({"se": [15.0, 10, 16]} if "se" in data else {})
    data = {key: np.multiply(x, unit) if np.asarray(x).dtype == float else x for key, x in data.items()}
    assert gibbs.sample(model_of(joint, **data), draws=10, burn=10, rng=1, compile=False).settings.draws == 10


def test_a_runaway_that_no_path_finds_is_an_error_too():
    joint = Joint(a=lambda: Reciprocal(), b=lambda: Reciprocal(), y=lambda a, b: Normal(mean=np.log(a * b), sd=1))
    with pytest.raises(gibbs.GibbsError, match="improper: `a` wanders"):
        gibbs.sample(model_of(joint, [Slice(("a", "b"))], y=0.0), rng=1, compile=True)
